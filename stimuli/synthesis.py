"""Tone sequences as sound."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
import soundfile
from numpy.typing import NDArray
from pydantic import Field

from ..errors import InputError
from .head import ear_delays_s, ear_gains
from .patterns import MAX_CYCLE_TONES
from .quantities import Decibels, Settings, ToneSeconds
from .tones import Floats, ToneSequence

MAX_SOUND_S = 1200.0
# Beyond this many cycles per ramp from the carrier, a ramp's splatter is over 60 dB down.
SPLATTER_CYCLES_PER_RAMP = 4.0


class SoundSettings(Settings):
    """`level_dbfs` is the peak of a sequence's loudest tone when it comes from straight ahead."""

    sample_rate_hz: Annotated[int, Field(ge=8000, le=192_000)] = 48_000
    ramp_s: Annotated[ToneSeconds, Field(ge=0.001)] = 0.01
    level_dbfs: Decibels = -20.0


@dataclass(frozen=True, eq=False)
class Sound:
    """Samples of shape (frames, channels), with full scale at 1."""

    samples: NDArray[np.float32]
    sample_rate_hz: int

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate_hz

    def write(self, path: Path) -> None:
        """Save as 24-bit WAV."""
        soundfile.write(path, self.samples, self.sample_rate_hz, subtype="PCM_24")


def synthesise(tones: ToneSequence, settings: SoundSettings | None = None) -> Sound:
    """Render sine tones with raised-cosine ramps, in stereo.

    Each tone starts at zero phase on sample ``round(onset_s * rate)``, so no rounding error
    accumulates. Its ramps lie within its duration. Clipping and aliasing are refused.
    """
    settings = settings or SoundSettings()
    check_playable(tones, settings)
    rate_hz = settings.sample_rate_hz
    starts = np.rint(tones.onset_s * rate_hz).astype(int)
    durations_s = np.rint(tones.duration_s * rate_hz) / rate_hz
    delays_s = ear_delays_s(tones.azimuth_deg) + 1e-6 * _toward_right(tones, "itd_us")[:, ::-1]
    lengths = np.ceil((durations_s + delays_s.max(axis=1)) * rate_hz - 1e-6).astype(int)
    level_dbfs = settings.level_dbfs + tones.level_db - tones.level_db.max()
    amplitudes = 10 ** (level_dbfs[:, None] / 20) * ear_gains(tones.frequency_hz, tones.azimuth_deg)
    ild_db = _toward_right(tones, "ild_db")
    amplitudes *= 10 ** ((ild_db - ild_db[:, ::-1]) / 40)
    amplitudes *= _toward_right(tones, "ear")[:, ::-1] == 0

    @lru_cache(maxsize=MAX_CYCLE_TONES)  # a pattern repeats a few tones many times
    def unit_tone(frequency_hz: float, duration_s: float, length: int, *delay_s: float) -> Floats:
        time_s = np.arange(length)[:, None] / rate_hz - np.array(delay_s)
        ramp = np.clip(np.minimum(time_s, duration_s - time_s) / settings.ramp_s, 0, 1)
        return np.asarray(np.sin(np.pi / 2 * ramp) ** 2 * np.sin(2 * np.pi * frequency_hz * time_s))

    samples = np.zeros((np.max(starts + lengths), 2), np.float32)
    for tone, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        wave = unit_tone(tones.frequency_hz[tone], durations_s[tone], length, *delays_s[tone])
        samples[start : start + length] += amplitudes[tone] * wave

    peak = max(samples.max(), -samples.min())
    if peak >= 1:
        raise InputError(
            f"the sound would clip: it peaks at {20 * np.log10(peak):+.1f} dB re full scale. "
            "Lower level_dbfs by more than that."
        )
    return Sound(samples, rate_hz)


def _toward_right(tones: ToneSequence, cue: str) -> Floats:
    """How far a cue favours each ear, by (tone, ear)."""
    values = tones.other_cues.get(cue, np.zeros(len(tones)))
    return np.asarray(np.stack([-values, values], axis=1).clip(min=0))


def check_playable(tones: ToneSequence, settings: SoundSettings) -> None:
    """Refuse tones that would alias, that are too short for their ramps, or that last too long."""
    highest_hz = settings.sample_rate_hz / 2 - SPLATTER_CYCLES_PER_RAMP / settings.ramp_s
    if tones.frequency_hz.max() > highest_hz:
        raise InputError(
            f"a tone of {tones.frequency_hz.max():.0f} Hz would alias: at this sample rate and "
            f"ramp the limit is {highest_hz:.0f} Hz. Lower the pitch or raise sample_rate_hz."
        )
    if tones.duration_s.min() < 2 * settings.ramp_s - 1e-9:
        raise InputError(
            f"a tone of {tones.duration_s.min():g} s cannot hold two ramps of "
            f"{settings.ramp_s:g} s. Lengthen the tone or shorten ramp_s."
        )
    if tones.end_s > MAX_SOUND_S:
        raise InputError(f"the sound lasts {tones.end_s:.0f} s; the limit is {MAX_SOUND_S:.0f} s.")
