"""Testing a rig: left and right, the rate, dropouts and keys."""

import random
import time
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from ...data.calibrations import current_calibrations, find_calibration
from ...data.study.sitting import CONTINUE_KEY, PAUSE_KEY, SittingSettings
from ...errors import InputError
from ...stimuli.synthesis import Sound
from ..calibrate import EARS, one_ear_tone
from ..level import UNCALIBRATED_TONE_DBFS, OutputLevel
from ..rig_settings import Rig
from ..screens import Screen
from .audio import Player, find_device, now_s, output_devices
from .hardware import Desk, open_desk
from .keys import KeyEvent

TONE_DB_SPL, TONE_S = 60.0, 1.0
MAX_RATE_ERROR = 0.02  # well under the 8% between 44.1 and 48 kHz
KEY_WAIT_S = 60.0


@dataclass(frozen=True)
class Result:
    test: str
    passed: bool
    detail: str


def describe_devices() -> list[str]:
    """A line for each stereo output, with its calibrations."""
    lines = []
    for device in output_devices():
        own = [each for each in current_calibrations() if each.device == device.name]
        state = "; ".join(f"calibrated for {c.headphones} on {c.date}" for c in own)
        lines.append(
            f'"{device.name}"  {device.default_rate_hz:.0f} Hz, {state or "not calibrated"}'
        )
    return lines


def check(
    rig: Rig, sample_rate_hz: int = 48_000, duration_s: float = 10.0, listen: bool = True
) -> list[Result]:
    """Test the device. With `listen`, someone at the rig also tests the ears and the keys."""
    device = find_device(rig.device or "")
    calibration = find_calibration(device.name, rig.headphones)
    level = OutputLevel(calibration, rig.ceiling_db_spl)
    with closing(Player(device, sample_rate_hz, rig.latency_s, level)) as player:
        results = _rate_and_dropouts(player, duration_s)
        if listen:
            with open_desk(player, SittingSettings(), rig.full_screen, rig.screen) as desk:
                results += _ears_and_keys(player, desk)
    return results


def _rate_and_dropouts(player: Player, duration_s: float) -> list[Result]:
    """Time the card's progress through a silence against the computer's own clock."""
    rate_hz = player.rate_hz
    player.play(Sound(np.zeros((round(duration_s * rate_hz), 2), np.float32), rate_hz))
    progress = []
    while player.busy:
        if taken := player.frames_taken:
            progress.append((now_s(), taken))
        player.idle()
    times_s, frames = np.array(progress).T
    measured_hz = np.polyfit(times_s - times_s[0], frames, 1)[0]
    return [
        Result(
            "rate",
            abs(measured_hz / rate_hz - 1) < MAX_RATE_ERROR,
            f"asked for {rate_hz} Hz, measured {measured_hz:.0f} Hz",
        ),
        Result(
            "dropouts",
            not player.dropouts,
            f"{player.dropouts} in {duration_s:g} s, at a latency of {player.latency_s:.3f} s",
        ),
    ]


def _ears_and_keys(player: Player, desk: Desk) -> list[Result]:
    ear_of = dict(zip(SittingSettings().keys, EARS, strict=True))
    text = "Put the headphones on. You will hear a soft tone in one ear at a time."
    desk.display.show(Screen("check", "Checking the rig", text, "SPACE: continue"))
    _wait(desk, [CONTINUE_KEY], is_down=True)
    results, holds_s = [], []
    for ear in random.sample(EARS, 2):  # in an order that cannot be guessed
        level_dbfs = UNCALIBRATED_TONE_DBFS
        if calibration := player.level.calibration:
            level_dbfs = TONE_DB_SPL - calibration.full_scale_db_spl[EARS.index(ear)]
        player.play(one_ear_tone(ear, level_dbfs, TONE_S, player.rate_hz), now_s() + 0.5)
        choices = tuple((key, side.capitalize()) for key, side in ear_of.items())
        footer = "SPACE: both ears, or neither"
        desk.display.show(Screen("check-ear", "Which ear?", "", footer, choices))
        press = _wait(desk, [*ear_of, CONTINUE_KEY], is_down=True)
        holds_s.append(_wait(desk, [press.name], is_down=False).time_s - press.time_s)
        heard = ear_of.get(press.name)
        where = f"on the {heard}" if heard else "in both ears, or neither"
        results.append(Result(ear, heard == ear, f"the {ear} channel was heard {where}"))
    detail = f"presses and releases are timed (held {holds_s[0]:.3f} and {holds_s[1]:.3f} s)"
    return [*sorted(results, key=lambda each: each.test), Result("keys", min(holds_s) > 0, detail)]


def _wait(desk: Desk, names: Collection[str], is_down: bool) -> KeyEvent:
    give_up_s = now_s() + KEY_WAIT_S
    while now_s() < give_up_s:
        while event := desk.keys.next():
            if event.name == PAUSE_KEY:
                raise InputError("the check was stopped.")
            if event.name in names and event.is_down == is_down:
                return event
        desk.display.keep_alive()
        time.sleep(0.005)
    raise InputError(f"no key was {'pressed' if is_down else 'released'} in {KEY_WAIT_S:g} s.")
