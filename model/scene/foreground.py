"""The "sources over a background" model: all of a sound's events, apart from its background."""

import gc

import numpy as np

from ...parallel import track
from ...stimuli.scenes.limits import peak
from ...stimuli.synthesis import Sound
from .bands import Bands
from .ears import beam_filter, filtered, point_of
from .floor import Beams
from .masks import event_masks
from .padding import sounding_span
from .spectra import Reals, Spectra, Transform
from .steady import steady_source

BLOCK_S = 8.0
CROSSFADE_S = 1.0
SILENT = 1e-9
# Somewhere, over this long, an event is kept nearly whole and has some share of the energy.
EVENT_S, MIN_KEPT, MIN_SHARE = 1.0, 0.5, 0.01
# Channels that are this alike hold one signal, and so no cue to place.
MONO_COHERENCE = 0.999


def foreground(sound: Sound) -> Sound:
    """The background is estimated afresh about every 8 s, so it may change."""
    rate_hz, span = sound.sample_rate_hz, sounding_span(sound)
    transform = Transform(rate_hz)
    bands, n_faded = Bands(transform.frequency_hz), round(CROSSFADE_S * rate_hz)
    n_blocks = max(1, round((span.stop - span.start) / rate_hz / BLOCK_S))
    starts = np.linspace(span.start, span.stop - n_faded, n_blocks + 1).astype(int)
    fade_in = np.sin(np.linspace(0, np.pi / 2, n_faded, dtype=np.float32))[:, None] ** 2
    events = np.zeros(sound.samples.shape, np.float32)
    for at in track(range(n_blocks), "Finding the foreground"):
        block = slice(starts[at], starts[at + 1] + n_faded)
        samples = sound.samples[block]
        size = peak(Sound(samples, rate_hz))
        if size < SILENT:
            continue
        spectra = _events_in(transform.forward(samples / size), bands)
        part = transform.inverse(spectra, len(samples)) * size
        if at > 0:
            part[:n_faded] *= fade_in
        if at < n_blocks - 1:
            part[-n_faded:] *= 1 - fade_in
        events[block] += part
        if at == 0 and n_blocks > 1:
            gc.collect()  # Compiling a kernel leaves reference cycles that hold its callers' maps.
    return Sound(events, rate_hz)


def holds_events(events: Sound, sound: Sound) -> bool:
    """Whether a foreground is more than the background's own swells, which come out half masked."""
    size = round(EVENT_S * sound.sample_rate_hz)
    for start in range(0, len(sound.samples), size // 2):
        own, whole = (each.samples[start : start + size].ravel() for each in (events, sound))
        if own @ own > max(MIN_KEPT * (own @ whole), MIN_SHARE * (whole @ whole)):
            return True
    return False


def _events_in(spectra: Spectra, bands: Bands) -> Spectra:
    cells = bands.cells(spectra)
    by_band = cells.mean(axis=1)
    whole = by_band @ (1 / np.sqrt(by_band[0] + SILENT))
    if np.linalg.norm(point_of(whole)) > MONO_COHERENCE:
        cells = cells[:1]
    beams, masks, noise = event_masks(spectra, cells, bands.centres_hz)
    events = _masked(spectra, bands, beams, masks)
    events[..., : noise.shape[2]] -= noise
    if beams.points:
        rest = spectra - events
        means = (bands.cells(each[:, ::2]).mean(axis=1) for each in (rest, events))
        if (steady := steady_source(next(means), next(means), bands.centres_hz)) is not None:
            events += filtered(bands.spread(steady)[:, :, None], rest)
    return events


def _masked(spectra: Spectra, bands: Bands, beams: Beams, masks: Reals) -> Spectra:
    if not beams.points:
        return np.asarray(spectra * bands.spread(masks[0]))
    # The second beam is whatever the first leaves.
    matrix = beam_filter(*beams.points) * (masks[0] - masks[1])
    matrix[0, 0] += masks[1]
    matrix[1, 1] += masks[1]
    return filtered(bands.spread(matrix), spectra)
