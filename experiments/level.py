"""From tones to samples at a level in dB SPL, and the check that every buffer must pass."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from ..data.calibrations import Calibration
from ..errors import InputError
from ..stimuli.synthesis import Sound, SoundSettings, synthesise
from ..stimuli.tones import ToneSequence

DEFAULT_CEILING_DB_SPL, MAX_CEILING_DB_SPL = 85.0, 100.0
UNCALIBRATED_TONE_DBFS, UNCALIBRATED_CEILING_DBFS = -45.0, -30.0
WINDOW_S = 0.01


@dataclass(frozen=True)
class OutputLevel:
    """Without a calibration, tones have a low fixed level whatever the study asks for."""

    calibration: Calibration | None = None
    ceiling_db_spl: float = DEFAULT_CEILING_DB_SPL

    def __post_init__(self) -> None:
        if not 0 < self.ceiling_db_spl <= MAX_CEILING_DB_SPL:
            raise InputError(
                f"the ceiling is {self.ceiling_db_spl:g} dB SPL, but must be above 0 and at most "
                f"{MAX_CEILING_DB_SPL:g}."
            )

    def render(
        self,
        sequences: tuple[ToneSequence, ...],
        settings: SoundSettings,
        level_db_spl: float,
        between_s: float = 0.0,
    ) -> Sound:
        """The sequences in turn, with the loudest tone of each at `level_db_spl` in both ears."""
        tone_dbfs = np.full(2, UNCALIBRATED_TONE_DBFS)
        if self.calibration:
            tone_dbfs = level_db_spl - np.array(self.calibration.full_scale_db_spl)
        # Rendered with ample headroom, so that only `check` judges the level.
        quiet = settings.model_copy(update={"level_dbfs": -60.0})
        gap = np.zeros((round(between_s * settings.sample_rate_hz), 2), np.float32)
        parts = [part for tones in sequences for part in (gap, synthesise(tones, quiet).samples)]
        samples = np.concatenate(parts[1:])
        samples *= (10 ** ((tone_dbfs - quiet.level_dbfs) / 20)).astype(np.float32)
        return Sound(samples, settings.sample_rate_hz)

    def check(self, sound: Sound) -> None:
        """Refuse NaN, clipping, and any 10 ms in either ear above the ceiling."""
        samples = sound.samples
        if samples.ndim != 2 or samples.shape[1] != 2 or not len(samples):
            raise InputError(f"the sound has the shape {samples.shape}, and not (frames, 2).")
        if not np.isfinite(samples).all():
            raise InputError("the sound holds NaN or infinity, and was not played.")
        level_dbfs = _loudest_dbfs(samples, round(WINDOW_S * sound.sample_rate_hz))
        if self.calibration:
            level_db_spl = np.max(level_dbfs + self.calibration.full_scale_db_spl)
            if level_db_spl > self.ceiling_db_spl + 1e-3:
                raise InputError(
                    f"the sound would reach {level_db_spl:.1f} dB SPL, above the ceiling of "
                    f"{self.ceiling_db_spl:g}, and was not played. Lower level_db_spl."
                )
        elif level_dbfs.max() > UNCALIBRATED_CEILING_DBFS + 1e-3:
            raise InputError(
                f"the sound would reach {level_dbfs.max():.1f} dB re full scale, which is too much "
                "for an uncalibrated rig, and was not played. Run `unbraid calibrate`."
            )
        if max(samples.max(), -samples.min()) >= 1:
            raise InputError(
                "the sound would clip, and was not played. Lower level_db_spl, or turn the "
                "amplifier up and calibrate again."
            )


def _loudest_dbfs(samples: NDArray[np.float32], window: int) -> NDArray[np.float64]:
    """Each ear's highest running RMS, against that of a full-scale sine."""
    power = [
        uniform_filter1d(np.square(ear, dtype=np.float64), window, mode="constant").max()
        for ear in samples.T
    ]
    return np.asarray(10 * np.log10(2 * np.maximum(power, 1e-30)))
