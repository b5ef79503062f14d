"""Filters made from a headphone's response: one corrects it, and one bounds the level at the ear.

They act on samples, so they work for any spectrum. Both have zero phase, so they do not change
onsets or interaural delays.
"""

import numpy as np
import scipy  # SciPy loads `signal` at first use, which a simulated sitting never reaches.
from numpy.typing import NDArray

from .._support.arrays import Floats
from ..data.calibrations import Curve

type Samples = NDArray[np.float32]

FILTER_S = 0.2  # resolves about 10 Hz
MAX_BOOST_DB = 25.0  # A deeper notch is not fully corrected, because the headphone would distort.
EDGE_OCTAVES = 1 / 12  # how far beyond its ends a measurement is trusted
CEILING_MARGIN_DB = 1.0  # allows for peaks between the measured frequencies
FRAME_S = 0.05
AUDIBLE_FRAME_DB = 30.0  # below the loudest frame
# Of a frame's power. Broadband noise stays below this, but a tone does not.
MAX_UNKNOWN_SHARE = 0.75


class Equaliser:
    """The filters for one ear.

    Parameters
    ----------
    curve
        Pairs of a frequency in Hz and a level in dB relative to 1 kHz. The response is interpolated
        with a shape-preserving cubic (PCHIP) in log frequency, and is constant beyond the ends.
    rate_hz
        The sample rate.
    """

    def __init__(self, curve: Curve, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        frequencies_hz, levels_db = np.array(curve).T
        self.range_hz = frequencies_hz[0], frequencies_hz[-1]
        self._interpolate = scipy.interpolate.PchipInterpolator(np.log2(frequencies_hz), levels_db)
        grid_hz = np.linspace(0, rate_hz / 2, round(FILTER_S * rate_hz / 2) + 1, dtype=float)
        response_db = self._response_db(grid_hz)
        self._inverse = _zero_phase_taps(np.minimum(-response_db, MAX_BOOST_DB))
        # Outside the measured range, the ceiling check assumes the highest measured response.
        doubt = np.clip(self._octaves_outside(grid_hz) / EDGE_OCTAVES - 1, 0, 1)
        assumed_db = response_db + doubt * (levels_db.max() - response_db)
        # It also ignores dips. A dip may be a mistyped number, a leak on the coupler or a notch
        # that this listener's ear lacks. The boost that corrects it would then be heard in full.
        self._forward = _zero_phase_taps(np.maximum(assumed_db, 0) + CEILING_MARGIN_DB)
        # The most by which a sound's level, as the ceiling check sees it, can vary with frequency.
        self.spread_db = float(np.ptp(levels_db))

    def correct(self, samples: Samples) -> Samples:
        """Return the samples to send so that the ear receives `samples`."""
        return np.asarray(scipy.signal.oaconvolve(samples, self._inverse, mode="same"))

    def at_ear(self, samples: Samples) -> Samples:
        """An upper estimate of what the ear receives when `samples` are sent."""
        return np.asarray(scipy.signal.oaconvolve(samples, self._forward))

    def uncorrectable_hz(self, samples: Samples) -> float | None:
        """The frequency of a tone or band that lies where the response is unknown or too weak."""
        frame = round(FRAME_S * self._rate_hz)
        padded = np.pad(samples, frame)
        bins_hz, _, power = scipy.signal.spectrogram(
            padded, self._rate_hz, "hann", frame, frame // 2
        )
        unknown = self._octaves_outside(bins_hz) > EDGE_OCTAVES
        unknown |= self._response_db(bins_hz) < -MAX_BOOST_DB
        total = power.sum(axis=0)
        audible = total > total.max() * 10 ** (-AUDIBLE_FRAME_DB / 10)
        faulty = audible & (power[unknown].sum(axis=0) > MAX_UNKNOWN_SHARE * total)
        return float(bins_hz[power[:, faulty].sum(axis=1).argmax()]) if faulty.any() else None

    def _response_db(self, frequencies_hz: Floats) -> Floats:
        return np.asarray(self._interpolate(np.log2(np.clip(frequencies_hz, *self.range_hz))))

    def _octaves_outside(self, frequencies_hz: Floats) -> Floats:
        above_zero = np.maximum(frequencies_hz, 1e-3)
        return np.asarray(np.abs(np.log2(above_zero / np.clip(above_zero, *self.range_hz))))


def _zero_phase_taps(gain_db: Floats) -> Samples:
    """A symmetric filter of odd length, from its gain at equal steps from 0 Hz to half the rate."""
    taps = np.fft.fftshift(np.fft.irfft(10 ** (gain_db / 20)))
    return np.asarray(taps * scipy.signal.get_window(("tukey", 0.5), len(taps)), np.float32)[1:]
