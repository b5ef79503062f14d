"""The plainest task, from which the others derive: hear a trial, then press one answer's key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...data.bids.records import Outcome
from ...data.study import Study
from ...stimuli.paradigms import Paradigm
from ...stimuli.trials import Trial
from ..procedure import FixedOrder, Procedure
from ..responder import Responder, Turn
from ..screens import Picture, Screen, Screens

type Columns = dict[str, Any]


@dataclass(frozen=True)
class Context:
    """What a task has at hand while it runs a trial.

    Attributes
    ----------
    store
        Saves a trial's tones, and returns the events columns that name them. Call it before
        they are played.
    progress
        The share of the sitting that is done, or None in the practice.
    seed
        For whatever is left to chance once the trial has begun.
    earlier
        The answers to the main trials so far.
    """

    responder: Responder
    screens: Screens
    store: Callable[[Trial], Columns]
    progress: float | None
    seed: int
    earlier: Sequence[str] = ()


class Choice:
    """One choice among `task.answers`. A task overrides only the steps in which it differs.

    Examples
    --------
    >>> class Staircased(Choice):
    ...     def procedure(self, study, seed):
    ...         return MyStaircase(study, seed)
    """

    def procedure(self, study: Study, seed: int) -> Procedure:
        """What chooses the main trials."""
        return FixedOrder(study, seed)

    def expected(self, trial: Trial) -> str | None:
        """A main trial's right answer, if it has one."""
        return trial.task.answers[trial.different] if trial.task.compares else None

    def picture(self, trial: Trial, answer: str) -> Picture:
        """What is drawn beside the example of `answer`."""
        return Picture(trial, n_streams=1)

    def start_screen(self, screens: Screens) -> Screen:
        """The last page before the main trials."""
        return screens.start(with_keys=True)

    def run(self, condition: Paradigm, trial: Trial, context: Context) -> tuple[Columns, Outcome]:
        """Present one trial. Returns the columns of what was played, and what happened."""
        return context.store(trial), context.responder.answer(self.turn(trial, context))

    def turn(self, trial: Trial, context: Context) -> Turn:
        """The trial with its screens. Where it has several sequences, the one playing is marked."""
        screens, progress = context.screens, context.progress
        return Turn(
            trial,
            context.seed,
            screens.answer_of,
            screens.listen(progress, len(trial.sequences)),
            screens.question(progress),
            context.earlier,
        )

    def is_missed(self, outcome: Outcome) -> bool:
        """Whether the listener gave nothing."""
        return outcome.response is None
