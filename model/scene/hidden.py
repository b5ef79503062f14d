"""A second source that never wins a whole frame, and so is missed when directions are counted.

In a room, two sources that sound at once blur each other's cues. Each still rules some octaves at
some times, so here each octave votes apart.
"""

import numpy as np

from ...stimuli.synthesis import Sound
from .bands import blur
from .directions import Directions, heard_bins, on_sphere
from .floor import TINY, diffuse_field
from .padding import sounding_span
from .spectra import Transform, power

EDGES_HZ = 300.0, 550.0, 950.0, 1500.0, 2200.0, 3500.0, 5500.0
MAX_SEARCHED_S = 30
POOLED_FRAMES = 5
MIN_APART_DEG = 40.0
# Keeps a direction's template small where it hardly differs from a diffuse field's point.
TEMPLATE_FLOOR = 0.05
# The second direction must add this much to the first's mean squared agreement, and this share.
MIN_SUPPORT, MIN_RELATIVE_SUPPORT = 0.01, 0.1


def two_directions(sound: Sound) -> list[int] | None:
    """Two places in `Directions.every_kind`, or None if one is enough. The sound is stereo."""
    transform = Transform(sound.sample_rate_hz)
    heard = heard_bins(transform.frequency_hz)
    frequency_hz = transform.frequency_hz[heard]
    directions, field = Directions.every_kind(frequency_hz), diffuse_field(frequency_hz)
    templates = directions.points - field
    templates /= np.sqrt(np.square(templates).sum(axis=1, keepdims=True) + TEMPLATE_FLOOR)

    samples = sound.samples[sounding_span(sound)][: MAX_SEARCHED_S * sound.sample_rate_hz]
    spectra = transform.forward(samples, every=2, bins=heard)
    size = np.sqrt(power(spectra).sum(axis=0))
    surprise = (on_sphere(spectra) - field[:, None]) * size
    by_octave, sizes = [], []
    for bins in np.split(np.arange(len(frequency_hz)), np.searchsorted(frequency_hz, EDGES_HZ)):
        total = np.tensordot(surprise[..., bins], templates[..., bins], ([0, 2], [1, 2]))
        sizes.append(blur(size[:, bins].sum(axis=1, keepdims=True), POOLED_FRAMES) + TINY)
        by_octave.append(blur(total, POOLED_FRAMES) / sizes[-1])
    agreement, weight = np.concatenate(by_octave).clip(0) ** 2, np.concatenate(sizes)[:, 0]

    support = np.average(agreement, 0, weight)
    first = int(support.argmax())
    added = np.average(np.maximum(agreement - agreement[:, [first]], 0), 0, weight)
    added[np.abs(directions.azimuths_deg - directions.azimuths_deg[first]) < MIN_APART_DEG] = 0
    is_second = added.max() > max(MIN_SUPPORT, MIN_RELATIVE_SUPPORT * support[first])
    return [first, int(added.argmax())] if is_second else None
