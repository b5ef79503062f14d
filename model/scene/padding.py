"""The silence before and after a sound, which must not be taken for its background's level."""

import numpy as np

from ...stimuli.scenes.limits import peak
from ...stimuli.synthesis import Sound
from .spectra import Reals

# Samples this far under the peak, before the first louder one and after the last, are padding.
PADDING_DB = -60.0
# A shorter sound is analysed together with the silence around it.
MIN_SPAN_S = 0.5


def sounding_span(sound: Sound) -> slice:
    """The sound without its padding."""
    least, samples = peak(sound) * 10 ** (PADDING_DB / 20), sound.samples
    start, stop = _n_quiet(samples, least), len(samples) - _n_quiet(samples[::-1], least)
    is_brief = stop - start < MIN_SPAN_S * sound.sample_rate_hz
    return slice(0, len(samples)) if is_brief else slice(start, stop)


def _n_quiet(samples: Reals, least: float, at_once: int = 2**14) -> int:
    for start in range(0, len(samples), at_once):
        is_loud = (np.abs(samples[start : start + at_once]) > least).any(axis=1)
        if is_loud.any():
            return start + int(is_loud.argmax())
    return len(samples)
