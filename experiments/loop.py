"""The one trial loop, for every task and for people and model listeners alike."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from ..data.bids.recorder import Recorder
from ..data.bids.records import Phase, Status, TrialRecord
from ..data.study.conditions import describe
from ..errors import InputError
from .responder import Responder
from .schedule import Schedule, Step, easy_case
from .screens import Screen, Screens
from .tasks import presentation_of
from .tasks.choice import Context

MAX_DROPOUTS_IN_A_ROW = 5
MISSES_BEFORE_A_PAUSE = 3


@dataclass(frozen=True)
class Summary:
    """Where a sitting stands. The counts cover all of its runs."""

    finished: bool
    n_main_trials: int
    n_dropouts: int
    failed_practice: bool


class _QuitError(Exception):
    pass


def run_sitting(
    recorder: Recorder, responder: Responder, columns: Mapping[str, str] | None = None
) -> Summary:
    """Run or resume a sitting, until it ends or the listener quits.

    `columns` names and describes what the responder adds to each outcome's `extra`.
    """
    return _Loop(recorder, responder, columns or {}).run()


@cache
def _software() -> dict[str, str]:
    packages = {name: version(name) for name in ("unbraid", "numpy")}
    return packages | {"python": platform.python_version(), "system": platform.platform()}


class _Loop:
    def __init__(
        self, recorder: Recorder, responder: Responder, columns: Mapping[str, str]
    ) -> None:
        self.recorder, self.responder, self.study = recorder, responder, recorder.study
        self.schedule = Schedule(self.study, recorder.sitting)
        for record in recorder.earlier:
            self.schedule.add(record)
        self.n_dropouts = sum(each.outcome.status is Status.DROPOUT for each in recorder.earlier)
        self.dropouts_in_a_row = self.misses_in_a_row = 0
        swapped = recorder.begin({"software": _software(), **responder.about()}, columns)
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
                self._follow_up(step, record)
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
        for second in (False, True) if self.study.sitting.examples else ():
            condition, answer = easy_case(self.study, second)
            picture = presentation_of(condition.task).picture(condition.trial(second), answer)
            self._read(self.screens.example(picture, answer, second))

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
            self._read(presentation_of(self.study.task).start_screen(self.screens))
        elif every and schedule.n_done % every == 0:
            self._read(self.screens.rest(schedule.progress))

    def _play(self, step: Step) -> TrialRecord:
        progress = None if step.phase is Phase.PRACTICE else self.schedule.progress
        store, earlier = self.recorder.store, self.schedule.main_answers
        context = Context(self.responder, self.screens, store, progress, step.seed, earlier)
        played, outcome = presentation_of(step.trial.task).run(step.condition, step.trial, context)
        condition = describe(step.condition)
        return TrialRecord(step.phase, step.number, condition, played, step.expected, outcome)

    def _follow_up(self, step: Step, record: TrialRecord) -> None:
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
            missed = presentation_of(step.trial.task).is_missed(outcome)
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
