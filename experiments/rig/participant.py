"""A person at the rig.

Each sound is scheduled for the end of the silence before it. Saving the last trial and making the
next both happen within that silence, so neither delays it.
"""

import hashlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from importlib.metadata import version
from typing import Any

from ...data.bids.records import Outcome, Status
from ...data.study import Study
from ...data.study.sitting import CONTINUE_KEY, FASTER_KEY, PAUSE_KEY, REPLAY_KEY, SLOWER_KEY
from ...data.trials.held_reports import changes_of_report, prevailing
from ...stimuli.trials import Trial
from ..responder import Move, Package, Turn
from ..screens import Screen
from .audio import Player, now_s
from .hardware import Desk
from .keys import KeyEvent

FEEDBACK_S, EXAMPLE_DELAY_S = 1.0, 0.6
PACKAGE_LEAD_S = 0.25
STEPS = {FASTER_KEY: 1, SLOWER_KEY: -1}


class Participant:
    def __init__(self, study: Study, player: Player, desk: Desk) -> None:
        self._study, self._settings, self._player = study, study.sitting, player
        self._display, self._keys = desk
        self._zero_s = self._quiet_since_s = now_s()
        self._started = datetime.now().astimezone()
        self._shown: Screen | None = None
        self._planned_s = self._duration_s = self._next_package_s = 0.0
        self._sha256 = ""

    def about(self) -> Mapping[str, Any]:
        player, calibration = self._player, self._player.level.calibration
        return {
            "started": self._started.isoformat(timespec="seconds"),
            "psychopy": version("psychopy"),
            "psychtoolbox": version("psychtoolbox"),
            "device": player.device.name,
            "sample_rate_hz": player.rate_hz,
            "latency_s": player.latency_s,
            "calibration": calibration.model_dump(mode="json") if calibration else None,
            "level_db_spl": self._settings.level_db_spl if calibration else None,
            "ceiling_db_spl": player.level.ceiling_db_spl,
        }

    def read(self, screen: Screen) -> bool:
        self._keys.discard()  # a key pressed earlier must not turn this page
        self._show(screen)
        if screen.picture:
            self._start(screen.picture.trial, now_s() + EXAMPLE_DELAY_S)
        for event in self._events():
            if not (event and event.is_down):
                continue
            if event.name in (CONTINUE_KEY, PAUSE_KEY):
                self._player.fade_out()
                self._quiet_since_s = now_s()
                return event.name == CONTINUE_KEY
            if event.name == REPLAY_KEY and screen.picture:
                self._start(screen.picture.trial, now_s() + EXAMPLE_DELAY_S)
        raise AssertionError("the events never end")

    def flash(self, screen: Screen) -> None:
        self._show(screen)
        time.sleep(FEEDBACK_S)
        self._quiet_since_s = now_s()

    def answer(self, turn: Turn) -> Outcome:
        listen, answer_of = turn.listen, turn.answer_of
        self._show(listen)
        self._start(turn.trial, self._quiet_since_s + self._settings.pause_s)
        early, answer = 0, None
        for event in self._events():
            end_s = self._end_s()
            if event is None:
                if self._over():
                    self._show(turn.question)
                    if now_s() > end_s + self._settings.answer_within_s:
                        break
            elif _asks_to_pause(event):
                return self._interrupted()
            elif event.is_down and event.name in answer_of:
                if event.time_s >= end_s:
                    answer = event
                    break
                early += event.time_s >= self._planned_s
        self._quiet_since_s = now_s()
        outcome = replace(self._outcome(), early_presses=early)
        self._show(listen)
        if answer is None:
            return outcome
        response_time = round(answer.time_s - (end_s - self._duration_s), 4)
        return replace(
            outcome, response=answer_of[answer.name], response_time=response_time, key=answer.name
        )

    def hold(self, turn: Turn) -> Outcome:
        question, answer_of = turn.question, turn.answer_of
        presses = [KeyEvent(since_s, name, True) for name, since_s in self._keys.held.items()]
        self._show(replace(question, lit=frozenset(self._keys.held)))
        self._start(turn.trial, self._quiet_since_s + self._settings.pause_s)
        for event in self._events():
            if event is None:
                # A little longer, so that a press in the last moment has been delivered.
                if self._over(after_s=0.05):
                    break
            elif _asks_to_pause(event):
                return self._interrupted()
            else:
                presses.append(event)
                self._show(replace(question, lit=frozenset(self._keys.held)))
        self._quiet_since_s = now_s()
        onset_s = self._end_s() - self._duration_s
        times_s, states = changes_of_report(
            [
                (at_s - onset_s, answer_of[key], down)
                for at_s, key, down in presses
                if key in answer_of
            ],
            self._duration_s,
        )
        response = prevailing(times_s, states, self._duration_s)
        outcome = self._outcome()
        return replace(outcome, response=response, report_times_s=times_s, report_states=states)

    def adjust(self, turn: Turn, package: Package) -> Move:
        screen = turn.question
        self._show(screen)
        after_pause_s = self._quiet_since_s + self._settings.pause_s
        self._start(turn.trial, after_pause_s if package.first else self._next_package_s)
        steps, accepted, heard = 0, False, True
        lead_s = PACKAGE_LEAD_S + self._player.latency_s
        for event in self._events():
            onset_s = self._end_s() - self._duration_s
            if event is None:
                restart = steps and not package.silence_s and now_s() > onset_s
                if restart or self._over(after_s=max(package.silence_s - lead_s, 0)):
                    break
            elif _asks_to_pause(event):
                return Move(self._interrupted())
            elif event.is_down and event.name == CONTINUE_KEY:
                heard = event.time_s > onset_s
                if accepted := heard or not package.first:
                    break
            elif event.name in STEPS:
                steps += STEPS[event.name] * event.is_down
                self._show(replace(screen, lit=frozenset(self._keys.held)))
        outcome = self._outcome()
        self._next_package_s = self._end_s() + package.silence_s if package.silence_s else 0.0
        if accepted or outcome.dropouts:  # otherwise it plays on until the next package is ready
            self._player.fade_out()
            self._show(turn.listen)
        self._quiet_since_s = now_s()
        return Move(outcome, steps, accepted, heard or not accepted)

    def _events(self) -> Iterator[KeyEvent | None]:
        """Key events without end, and None whenever all so far have been given."""
        while True:
            while event := self._keys.next():
                yield event
            yield None
            self._display.keep_alive()
            self._player.idle()

    def _start(self, trial: Trial, when_s: float) -> None:
        sound = self._player.level.render(
            trial.sequences,
            self._study.sound,
            self._settings.level_db_spl,
            self._settings.between_sequences_s,
        )
        self._player.play(sound, when_s)
        self._planned_s, self._duration_s = when_s, sound.duration_s
        self._sha256 = hashlib.sha256(sound.samples.data).hexdigest()

    def _end_s(self) -> float:
        return (self._player.onset_s or float("inf")) + self._duration_s

    def _over(self, after_s: float = 0.0) -> bool:
        return not self._player.busy and now_s() >= self._end_s() + after_s

    def _outcome(self) -> Outcome:
        onset_s, dropouts = self._player.onset_s, self._player.dropouts
        return Outcome(
            onset=None if onset_s is None else round(onset_s - self._zero_s, 6),
            duration=round(min(max(now_s() - (onset_s or now_s()), 0), self._duration_s), 6),
            status=Status.DROPOUT if dropouts else Status.OK,
            dropouts=dropouts,
            late_s=None if onset_s is None else round(onset_s - self._planned_s, 4) + 0.0,
            sound_sha256=self._sha256,
        )

    def _interrupted(self) -> Outcome:
        outcome = replace(self._outcome(), status=Status.INTERRUPTED)
        self._player.fade_out()
        return outcome

    def _show(self, screen: Screen) -> None:
        if screen != self._shown:
            self._display.show(screen)
            self._shown = screen


def _asks_to_pause(event: KeyEvent) -> bool:
    return event.is_down and event.name == PAUSE_KEY
