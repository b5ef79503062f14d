"""The one trial loop, for every task and for people and model listeners alike."""

import platform
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version

import numpy as np

from ..data.bids.recorder import Recorder
from ..data.bids.records import Outcome, Phase, Status, TrialRecord
from ..data.study import describe
from ..errors import InputError
from ..stimuli.paradigms import Bregman1978Adjust
from ..stimuli.tasks import ADJUST, HELD_KEYS
from ..stimuli.trials import Trial
from .responder import Package, Responder, Turn
from .schedule import Schedule, Step
from .screens import Screen, Screens

MAX_DROPOUTS_IN_A_ROW = 5
MISSES_BEFORE_A_PAUSE = 3
MAX_PACKAGES = 100


@dataclass(frozen=True)
class Summary:
    """Where a sitting stands. The counts cover all of its runs."""

    finished: bool
    n_main_trials: int
    n_dropouts: int
    failed_practice: bool


class _QuitError(Exception):
    pass


def run_sitting(recorder: Recorder, responder: Responder) -> Summary:
    """Run or resume a sitting, until it ends or the listener quits."""
    return _Loop(recorder, responder).run()


@cache
def _software() -> dict[str, str]:
    packages = {name: version(name) for name in ("unbraid", "numpy")}
    return packages | {"python": platform.python_version(), "system": platform.platform()}


class _Loop:
    def __init__(self, recorder: Recorder, responder: Responder) -> None:
        self.recorder, self.responder, self.study = recorder, responder, recorder.study
        self.schedule = Schedule(self.study, recorder.sitting)
        for record in recorder.earlier:
            self.schedule.add(record)
        self.n_dropouts = sum(each.outcome.status is Status.DROPOUT for each in recorder.earlier)
        self.dropouts_in_a_row = self.misses_in_a_row = 0
        swapped = recorder.begin({"software": _software(), **responder.about()})
        self.screens = Screens(self.study, swapped)

    def run(self) -> Summary:
        finished = False
        with suppress(_QuitError):
            self._welcome()
            introduced = None
            while step := self.schedule.next_step():
                if introduced != (step.phase, step.number):  # and not again before a repeat
                    self._introduce(step, opening=introduced is None)
                    introduced = step.phase, step.number
                record = self._play(step)
                self.recorder.add(record)
                self.schedule.add(record)
                self._follow_up(record)
            self.recorder.finish()
            finished = True
            self.responder.read(self.screens.finished())
        n_main = len(self.schedule.finished[Phase.MAIN])
        failed_practice = n_main > 0 and not self.schedule.passed_practice
        return Summary(finished, n_main, self.n_dropouts, failed_practice)

    def _welcome(self) -> None:
        self._read(self.screens.instructions(resumed=bool(self.recorder.earlier)))
        if not self.schedule.n_done:
            self._examples()

    def _examples(self) -> None:
        for second, condition in enumerate(self.study.easy if self.study.sitting.examples else ()):
            self._read(self.screens.example(condition.trial(bool(second)), bool(second)))

    def _introduce(self, step: Step, opening: bool) -> None:
        schedule, every = self.schedule, self.study.sitting.break_every_trials
        if step.phase is Phase.PRACTICE:
            if opening:
                self._read(self.screens.practice())
            elif (step.number - 1) % schedule.round_size == 0:
                self._read(
                    self.screens.practice_again(schedule.last_round_score, schedule.round_size)
                )
                self._examples()
        elif opening or not schedule.n_done:
            self._read(self.screens.start(with_keys=self.study.task is not ADJUST))
        elif every and schedule.n_done % every == 0:
            self._read(self.screens.rest(schedule.progress))

    def _play(self, step: Step) -> TrialRecord:
        progress = None if step.phase is Phase.PRACTICE else self.schedule.progress
        turn = Turn(step.trial, self.screens, progress, step.seed)
        if isinstance(step.condition, Bregman1978Adjust):
            played, outcome = self._adjust(step.condition, turn)
        else:
            played = self.recorder.store(step.trial)
            take = self.responder.hold if step.trial.task is HELD_KEYS else self.responder.answer
            outcome = take(turn)
        condition = describe(step.condition)
        return TrialRecord(step.phase, step.number, condition, played, step.expected, outcome)

    def _adjust(
        self, condition: Bregman1978Adjust, turn: Turn
    ) -> tuple[dict[str, object], Outcome]:
        """Play packages until the listener accepts a speed."""
        soas_s, fastest = condition.soas_s, condition.n_speeds - 1
        # The start varies over the slowest quarter, so that counting presses is of no use.
        speed = int(np.random.default_rng(turn.seed).integers(fastest // 4 + 1))
        heard: list[float] = []
        outcomes: list[Outcome] = []
        while True:
            trial = Trial(ADJUST, (condition.package(soas_s[speed]).as_pattern().tones(),))
            stored = self.recorder.store(trial)
            package = Package(not heard, fastest - speed, speed, condition.silence_s)
            move = self.responder.adjust(
                replace(turn, trial=trial, seed=turn.seed + len(heard)), package
            )
            if move.heard:
                heard.append(soas_s[speed])
                outcomes.append(move.outcome)
                played = stored
            last = outcomes[-1]
            if move.accepted or last.status is not Status.OK or len(heard) == MAX_PACKAGES:
                break
            speed = min(max(speed + move.steps, 0), fastest)
        onset, end = outcomes[0].onset, (last.onset or 0) + (last.duration or 0)
        return played, replace(
            last,
            onset=onset,
            duration=None if onset is None or last.onset is None else round(end - onset, 6),
            late_s=outcomes[0].late_s,
            threshold_soa_s=heard[-1] if move.accepted else None,
            heard_soas_s=tuple(heard),
        )

    def _follow_up(self, record: TrialRecord) -> None:
        outcome = record.outcome
        if outcome.status is Status.INTERRUPTED:
            self._pause()
        elif outcome.status is Status.DROPOUT:
            self.n_dropouts += 1
            self.dropouts_in_a_row += 1
            if self.dropouts_in_a_row == MAX_DROPOUTS_IN_A_ROW:
                raise InputError(
                    f"the sound dropped out in {MAX_DROPOUTS_IN_A_ROW} trials in a row. Close "
                    "other programs or raise --latency, try `unbraid check`, and then run the "
                    "same command to go on."
                )
        else:
            missed = not (outcome.response or outcome.threshold_soa_s or outcome.report_states)
            self.dropouts_in_a_row = 0
            self.misses_in_a_row = self.misses_in_a_row + 1 if missed else 0
            if missed or record.phase is Phase.PRACTICE:
                self.responder.flash(self.screens.feedback(outcome.response, record.expected or ""))
            if self.misses_in_a_row == MISSES_BEFORE_A_PAUSE:  # perhaps nobody is there
                self.misses_in_a_row = 0
                self._pause()

    def _read(self, screen: Screen) -> None:
        while not self.responder.read(screen):
            self._pause()

    def _pause(self) -> None:
        if not self.responder.read(self.screens.paused()):
            raise _QuitError
