"""A person at the rig.

Each sound is scheduled for the end of the silence before it. Saving the last trial and making the
next both happen within that silence, so neither delays it.
"""

import hashlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from importlib.metadata import version
from typing import Any

from ...data.bids.records import Outcome, Status
from ...data.continuous.keys import changes_of_report, prevailing
from ...data.study import Study
from ...data.study.sitting import CONTINUE_KEY, FASTER_KEY, PAUSE_KEY, REPLAY_KEY, SLOWER_KEY
from ...stimuli.trials import Trial
from .. import triggers
from ..responder import Move, Package, Turn
from ..rig_settings import Rig, RigFault
from ..screens import Screen
from .audio import Player, now_s
from .desk import FOCUS_LOST, Desk
from .keys import KeyEvent
from .markers import Markers
from .trigger_box import TriggerBox

FEEDBACK_S, EXAMPLE_DELAY_S = 1.0, 0.6
KEY_DELIVERY_S = 0.05  # by then a press in a sound's last moment has arrived
PACKAGE_LEAD_S = 0.25  # to make the next package in
STEPS = {FASTER_KEY: 1, SLOWER_KEY: -1}
STEP_CODES = {FASTER_KEY: triggers.FASTER, SLOWER_KEY: triggers.SLOWER}
FAULT = "fault"  # the name of an event that no key has


class Participant:
    """A fault of the rig interrupts the trial, which is saved as such, and is raised after it."""

    def __init__(
        self, study: Study, rig: Rig, player: Player, desk: Desk, box: TriggerBox | None
    ) -> None:
        self._study, self._settings, self._rig = study, study.sitting, rig
        self._player, self._desk, self._markers = player, desk, Markers(rig, player, box)
        self.columns = self._markers.columns
        self._zero_s = self._quiet_since_s = now_s()
        self._started = datetime.now().astimezone()
        self._shown: Screen | None = None
        self._fault: RigFault | None = None
        self._planned_s = self._duration_s = self._next_package_s = 0.0
        self._spans: tuple[tuple[int, int], ...] = ()
        self._sha256 = ""

    def about(self) -> Mapping[str, Any]:
        player, calibration = self._player, self._player.level.calibration
        lines = {name: value for name, value in asdict(self._rig).items() if "trigger" in name}
        return {
            "started": self._started.isoformat(timespec="seconds"),
            "psychopy": version("psychopy"),
            "psychtoolbox": version("psychtoolbox"),
            "device": player.device.name,
            "sample_rate_hz": player.rate_hz,
            "latency_s": player.latency_s,
            "calibration": calibration.model_dump(mode="json") if calibration else None,
            "system_volume": player.volume,
            "level_db_spl": self._settings.level_db_spl if calibration else None,
            "ceiling_db_spl": player.level.ceiling_db_spl,
            **(lines if self._rig.sends_triggers else {}),
        }

    def read(self, screen: Screen) -> bool:
        if self._fault and screen.name != "finished":
            raise self._fault
        self._desk.keys.discard()  # a key pressed earlier must not turn this page
        if screen.picture:
            self._start(screen.picture.trial, now_s() + EXAMPLE_DELAY_S, marked=False)
        heard = not screen.picture
        for event in self._events():
            focused = self._desk.display.has_focus
            if screen.can_pause and (not focused or (event and event.name in (FOCUS_LOST, FAULT))):
                return self._leave_page(go_on=False)
            if event is None:
                heard = heard or self._is_over()
                self._show(self._page(screen, heard, focused))
            elif not event.is_down:
                continue
            elif event.name == PAUSE_KEY or (event.name == CONTINUE_KEY and heard):
                return self._leave_page(go_on=event.name == CONTINUE_KEY)
            elif event.name == REPLAY_KEY and screen.picture and heard:
                self._start(screen.picture.trial, now_s() + EXAMPLE_DELAY_S, marked=False)
        raise AssertionError("the events never end")

    def flash(self, screen: Screen) -> None:
        self._show(screen)
        time.sleep(FEEDBACK_S)
        self._quiet_since_s = now_s()

    def answer(self, turn: Turn) -> Outcome:
        self._show(turn.listen)
        self._start(turn.trial, self._quiet_since_s + self._settings.pause_s)
        early, answer = 0, None
        for event in self._events():
            end_s = self._onset_s() + self._duration_s
            if event is None:
                if not self._is_over():
                    self._show(replace(turn.listen, lit=self._playing()))
                    continue
                self._show(turn.question)
                if now_s() > end_s + self._settings.answer_within_s:
                    break
            elif _interrupts(event):
                return self._outcome(Status.INTERRUPTED)
            elif event.is_down and event.name in turn.answer_of:
                if event.time_s >= end_s:
                    answer = event
                    self._markers.key(_answer_code(turn, [event.name]), event.time_s)
                    break
                early += event.time_s >= self._planned_s
        self._quiet_since_s = now_s()
        outcome = replace(self._outcome(self._verdict()), early_presses=early)
        self._show(turn.listen)
        if answer is None:
            return outcome
        return replace(
            outcome,
            response=turn.answer_of[answer.name],
            response_time=round(answer.time_s - self._onset_s(), 4),
            key=answer.name,
        )

    def hold(self, turn: Turn) -> Outcome:
        held = self._desk.keys.held
        presses = [KeyEvent(since_s, name, True) for name, since_s in held.items()]
        self._show(replace(turn.question, lit=frozenset(held)))
        self._start(turn.trial, self._quiet_since_s + self._settings.pause_s)
        for event in self._events():
            if event is None:
                if self._is_over(after_s=KEY_DELIVERY_S):
                    break
                self._show(replace(turn.question, lit=frozenset(held)))
            elif _interrupts(event):
                return self._outcome(Status.INTERRUPTED)
            elif event.name in turn.answer_of:
                presses.append(event)
                self._markers.key(_answer_code(turn, list(held)), event.time_s)
        self._quiet_since_s = now_s()
        times_s, states = changes_of_report(
            [
                (at_s - self._onset_s(), turn.answer_of[key], is_down)
                for at_s, key, is_down in presses
                if key in turn.answer_of
            ],
            self._duration_s,
        )
        return replace(
            self._outcome(self._verdict()),
            response=prevailing(times_s, states, self._duration_s),
            report_times_s=times_s,
            report_states=states,
        )

    def adjust(self, turn: Turn, package: Package) -> Move:
        self._show(turn.question)
        after_pause_s = self._quiet_since_s + self._settings.pause_s
        self._start(turn.trial, after_pause_s if package.first else self._next_package_s)
        steps, accepted, heard = 0, False, True
        lead_s = PACKAGE_LEAD_S + self._player.latency_s
        for event in self._events():
            if event is None:
                restart = steps and not package.silence_s and now_s() > self._onset_s()
                if restart or self._is_over(after_s=max(package.silence_s - lead_s, 0)):
                    break
            elif _interrupts(event):
                return Move(self._outcome(Status.INTERRUPTED))
            elif event.is_down and event.name == CONTINUE_KEY:
                heard = event.time_s > self._onset_s()
                if accepted := heard or not package.first:
                    self._markers.key(triggers.ACCEPT, event.time_s)
                    break
            elif event.name in STEPS:
                if event.is_down:
                    steps += STEPS[event.name]
                    self._markers.key(STEP_CODES[event.name], event.time_s)
                self._show(replace(turn.question, lit=frozenset(self._desk.keys.held)))
        end_s = self._onset_s() + self._duration_s
        self._next_package_s = end_s + package.silence_s if package.silence_s else 0.0
        status = Status.DROPOUT if self._player.clock.dropouts else Status.OK
        ends = accepted or status is Status.DROPOUT
        # An unending run plays on until the next is ready, unless its triggers must be counted.
        outcome = self._outcome(status, stop=ends or self._rig.sends_triggers)
        if ends:
            self._show(turn.listen)
        self._quiet_since_s = now_s()
        return Move(outcome, steps, accepted, heard or not accepted)

    def _page(self, screen: Screen, heard: bool, focused: bool) -> Screen:
        """`screen` as it is to be shown now. An example offers no keys until it has been heard."""
        if not focused:
            return replace(screen, footer=self._study.instructions.focus_lost)
        if not heard:
            screen = replace(screen, name="example-playing", footer="")
        return replace(screen, lit=self._playing()) if screen.picture else screen

    def _leave_page(self, go_on: bool) -> bool:
        self._player.fade_out()
        self._quiet_since_s = now_s()
        return go_on

    def _events(self) -> Iterator[KeyEvent | None]:
        """Events without end, and None whenever all so far have been given."""
        while True:
            yield from self._desk.events()
            yield None
            try:
                self._player.idle()
                self._markers.follow(now_s())
            except RigFault as fault:
                self._fault = fault
                yield KeyEvent(now_s(), FAULT, is_down=True)

    def _start(self, trial: Trial, when_s: float, marked: bool = True) -> None:
        if self._fault:
            raise self._fault
        settings = self._settings
        sound = self._player.level.render(
            trial.sequences, self._study.sound, settings.level_db_spl, settings.between_sequences_s
        )
        pulses = self._markers.begin(trial.sequences, sound) if marked else None
        self._sha256 = hashlib.sha256(sound.samples.data).hexdigest()
        self._player.play(sound, when_s, pulses)
        self._planned_s, self._duration_s, self._spans = when_s, sound.duration_s, sound.spans

    def _onset_s(self) -> float:
        """Infinite until the driver has the sound's first sample."""
        return self._player.onset_s or float("inf")

    def _is_over(self, after_s: float = 0.0) -> bool:
        return not self._player.busy and now_s() >= self._onset_s() + self._duration_s + after_s

    def _playing(self) -> frozenset[str]:
        """The number of the sequence being heard, as a screen's `lit`, if the trial has several."""
        frame = (now_s() - self._onset_s()) * self._player.rate_hz
        spans = self._spans if len(self._spans) > 1 else ()
        return frozenset(str(n) for n, (start, end) in enumerate(spans, 1) if start <= frame < end)

    def _verdict(self) -> Status:
        """On a sound that has been played to its end."""
        try:
            self._player.settle()
        except RigFault as fault:
            self._fault = fault
            return Status.INTERRUPTED
        return Status.DROPOUT if self._player.clock.dropouts else Status.OK

    def _outcome(self, status: Status, stop: bool = True) -> Outcome:
        """What is known of the sound itself. With `stop`, whatever is left of it fades out."""
        n_frames_played = self._player.fade_out() if stop else 0
        onset_s = self._player.onset_s
        return Outcome(
            onset=None if onset_s is None else round(onset_s - self._zero_s, 6),
            duration=round(min(max(now_s() - self._onset_s(), 0), self._duration_s), 6),
            status=status,
            dropouts=self._player.clock.dropouts,
            late_s=None if onset_s is None else round(onset_s - self._planned_s, 4) + 0.0,
            sound_sha256=self._sha256,
            extra=self._markers.finish(n_frames_played),
        )

    def _show(self, screen: Screen) -> None:
        if screen != self._shown:
            self._desk.display.show(screen)
            self._shown = screen


def _interrupts(event: KeyEvent) -> bool:
    return event.is_down and event.name in (PAUSE_KEY, FOCUS_LOST, FAULT)


def _answer_code(turn: Turn, keys: list[str]) -> int:
    """The trigger code for these keys being down."""
    answers = [turn.answer_of[key] for key in keys if key in turn.answer_of]
    if len(answers) != 1:
        return triggers.NO_ANSWER
    return triggers.FIRST_ANSWER + turn.trial.task.answers.index(answers[0])
