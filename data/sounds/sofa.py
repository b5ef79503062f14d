"""Head-related impulse responses from a SOFA file (AES69)."""

from pathlib import Path

import h5py
import numpy as np

from ...errors import InputError, located
from ...stimuli.scenes.limits import MAX_RATE_HZ, MIN_RATE_HZ
from ...stimuli.scenes.space import Head

MAX_ELEVATION_DEG = 5.0
MAX_VALUES = 100_000_000
MAX_DELAY_S = 0.1


def read_sofa(path: Path | str) -> Head:
    """The horizontal plane of a SimpleFreeFieldHRIR file, at its farthest distance."""
    with located(path):
        try:
            with h5py.File(path) as file:
                return _head(file)
        except (OSError, KeyError):
            raise InputError(
                "this is not a readable SOFA file of impulse responses. "
                "Check the path, and that its convention is SimpleFreeFieldHRIR."
            ) from None


def _head(file: h5py.File) -> Head:
    stored, position = file["Data.IR"], file["SourcePosition"]
    if stored.ndim != 3 or stored.shape[1] != 2 or position.shape != (len(stored), 3):
        raise InputError("it needs two ears and one source position for each response.")
    if stored.size > MAX_VALUES:
        raise InputError(f"the responses pass the limit of {MAX_VALUES:,} samples.")
    if np.asarray(position.attrs["Type"]).astype(str) == "cartesian":
        x, y, z = position[:].T
        azimuth_deg, elevation_deg = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        distance_m = np.linalg.norm([x, y, z], axis=0)
    else:
        azimuth_deg, elevation_deg, distance_m = position[:].T
    tilt_deg = np.abs((elevation_deg + 180) % 360 - 180)
    if tilt_deg.min() > MAX_ELEVATION_DEG:
        raise InputError("it has no responses in the horizontal plane. Use another head.")
    chosen = tilt_deg <= tilt_deg.min() + 1
    chosen &= distance_m >= 0.9 * distance_m[chosen].max()

    rate_hz = float(file["Data.SamplingRate"][0])
    responses = stored[np.flatnonzero(chosen)]
    delays = np.broadcast_to(file["Data.Delay"][:], stored.shape[:2])[chosen]
    is_sane = np.isfinite(responses).all() and np.ptp(delays) <= MAX_DELAY_S * rate_hz
    if not (is_sane and MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ):
        raise InputError("its responses, delays or sample rate are damaged. Fetch it again.")
    delays = delays - delays.min()
    n_taps = responses.shape[2] + int(np.ceil(delays.max()))
    shift = np.exp(-2j * np.pi * np.fft.rfftfreq(n_taps) * delays[..., None])
    responses = np.fft.irfft(np.fft.rfft(responses, n_taps) * shift, n_taps)
    # SOFA counts azimuth towards the left.
    return Head(-azimuth_deg[chosen], responses.transpose(0, 2, 1), round(rate_hz))
