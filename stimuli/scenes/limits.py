"""The sounds that can be analysed."""

import numpy as np

from ...errors import InputError
from ..synthesis import MAX_SOUND_S, Sound

MIN_SOUND_S = 0.1
MIN_RATE_HZ, MAX_RATE_HZ = 8000, 192_000
MAX_FRAMES = round(MAX_SOUND_S * 96_000)
MAX_SAMPLE = 100.0


def check_shape(
    n_frames: int, n_channels: int, sample_rate_hz: int, min_s: float = MIN_SOUND_S
) -> None:
    if n_channels not in (1, 2):
        raise InputError(
            f"the sound has {n_channels} channels, but only mono and stereo can be analysed. "
            "Export one or two of them."
        )
    if not MIN_RATE_HZ <= sample_rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"the sample rate is {sample_rate_hz:,} Hz. "
            f"Resample it to between {MIN_RATE_HZ:,} and {MAX_RATE_HZ:,} Hz."
        )
    duration_s, limit_s = n_frames / sample_rate_hz, min(MAX_SOUND_S, MAX_FRAMES / sample_rate_hz)
    if duration_s < min_s:
        raise InputError(
            f"the sound lasts {duration_s:.3f} s, which is too short to analyse. "
            f"Give at least {min_s:g} s."
        )
    if duration_s > limit_s:
        raise InputError(
            f"the sound is too long: it lasts {duration_s:,.1f} s, and the limit is "
            f"{limit_s:,.0f} s. Cut it into parts."
        )


def check_sound(sound: Sound, min_s: float = MIN_SOUND_S) -> None:
    samples = sound.samples
    if samples.ndim != 2:
        raise InputError("the samples need the shape (frames, channels). For mono, add [:, None].")
    check_shape(len(samples), samples.shape[1], sound.sample_rate_hz, min_s)
    if not np.isfinite(size := peak(sound)):
        time_s = np.isfinite(samples).all(axis=1).argmin() / sound.sample_rate_hz
        raise InputError(
            f"the sample at {time_s:.3f} s is NaN or infinite. Repair it, or export it again."
        )
    if size > MAX_SAMPLE:
        raise InputError(f"the samples reach {size:.3g}, but full scale is 1. Scale them down.")


def peak(sound: Sound) -> float:
    return float(np.maximum(sound.samples.max(), -sound.samples.min()))
