"""A guided sound-meter measurement."""

import datetime
from collections.abc import Callable
from contextlib import closing, suppress

import numpy as np

from ..data.calibrations import Calibration, save_calibration, store_path
from ..errors import InputError
from ..stimuli.synthesis import Sound, SoundSettings, synthesise
from ..stimuli.tones import ToneSequence
from .level import UNCALIBRATED_CEILING_DBFS, OutputLevel
from .rig_settings import Rig

FREQUENCY_HZ, TONE_S, RAMP_S = 1000.0, 30.0, 0.5
TONE_DBFS, STEP_DB = UNCALIBRATED_CEILING_DBFS, 10.0
LOWEST_READING_DB_SPL, HIGHEST_READING_DB_SPL = 30.0, 120.0
MAX_STEP_ERROR_DB, MAX_EAR_DIFFERENCE_DB = 2.0, 6.0
EARS = "left", "right"


def one_ear_tone(ear: str, level_dbfs: float, duration_s: float, rate_hz: int) -> Sound:
    settings = SoundSettings(
        sample_rate_hz=rate_hz, ramp_s=min(RAMP_S, duration_s / 10), level_dbfs=level_dbfs
    )
    samples = synthesise(ToneSequence.of([0], duration_s, FREQUENCY_HZ), settings).samples
    return Sound(samples * np.array([each == ear for each in EARS], np.float32), rate_hz)


def full_scale_from(
    left_db_spl: float, right_db_spl: float, softer_db_spl: float
) -> tuple[float, float]:
    """Each ear's level at full scale, from the tone's readings and one 10 dB down on the right."""
    if abs(left_db_spl - right_db_spl) > MAX_EAR_DIFFERENCE_DB:
        raise InputError(
            f"the ears differ by {abs(left_db_spl - right_db_spl):.1f} dB. Check the balance, the "
            "cable and the seal on the coupler, and measure again. Nothing was saved."
        )
    if abs((drop_db := right_db_spl - softer_db_spl) - STEP_DB) > MAX_STEP_ERROR_DB:
        raise InputError(
            f"a step of {STEP_DB:g} dB measured {drop_db:.1f} dB. Turn off sound enhancements, or "
            "raise the volume above the room's noise, and measure again. Nothing was saved."
        )
    return left_db_spl - TONE_DBFS, right_db_spl - TONE_DBFS


def calibrate(
    rig: Rig,
    sample_rate_hz: int = 48_000,
    ask: Callable[[str], str] = input,
    say: Callable[[str], None] = print,
) -> Calibration:
    """Play a tone into each ear, `ask` for the meter's readings, and store the result."""
    from .rig.audio import Player, find_device

    headphones = (rig.headphones or "").strip()
    if not (rig.device and headphones):
        raise InputError(
            "give the sound device with --device (`unbraid check` lists them), and a name for "
            "this pair of headphones with --headphones."
        )
    device = find_device(rig.device)
    say(
        "Nobody may wear the headphones: until they are measured, the level is unknown.\n"
        "Turn off sound enhancements, and set every volume control to a place you can find again.\n"
        "Set the meter to Z or C weighting, slow."
    )
    volume = ""
    while not volume:
        volume = ask("Describe the volume settings (such as 'system 100%, amplifier 3'): ").strip()
    readings = []
    with closing(Player(device, sample_rate_hz, rig.latency_s, OutputLevel())) as player:
        for ear, level_dbfs in (
            ("left", TONE_DBFS),
            ("right", TONE_DBFS),
            ("right", TONE_DBFS - STEP_DB),
        ):
            if level_dbfs == TONE_DBFS:
                ask(f"Put the {ear.upper()} earphone on the meter's coupler, and press Enter: ")
            else:
                say(f"Leave it there. The next tone is {STEP_DB:g} dB softer.")
            tone = one_ear_tone(ear, level_dbfs, TONE_S, sample_rate_hz)
            player.play(tone)
            while (reading := _reading(ask, say)) is None:
                if not player.busy:
                    player.play(tone)
            readings.append(reading)
            player.fade_out()
    calibration = Calibration(
        device=device.name,
        headphones=headphones,
        date=datetime.date.today(),
        full_scale_db_spl=full_scale_from(*readings),
        volume_setting=volume,
    )
    save_calibration(calibration)
    left, right = calibration.full_scale_db_spl
    say(f"Full scale is {left:.1f} dB SPL left and {right:.1f} right. Saved in {store_path()}.")
    return calibration


def _reading(ask: Callable[[str], str], say: Callable[[str], None]) -> float | None:
    text = ask("The meter reads, in dB SPL: ").lower().partition("db")[0]
    with suppress(ValueError):
        reading = float(text.replace(",", "."))
        if LOWEST_READING_DB_SPL <= reading <= HIGHEST_READING_DB_SPL:
            return reading
    say(
        f"Type a number from {LOWEST_READING_DB_SPL:g} to {HIGHEST_READING_DB_SPL:g}. "
        "If the tone has ended, Enter alone plays it again."
    )
    return None
