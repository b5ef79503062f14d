"""What a listener is asked to do.

Each layer keeps what is particular to a task in a module of that task's own: its response rule in
`model/tasks`, its columns in `data/tasks` and its screens in `experiments/tasks`.
"""

from collections.abc import Mapping
from typing import Any, Self

from ..errors import InputError, suggestion
from . import instructions as words


class Task(str):
    """A task is its name, as it stands in tables and files, with the facts that all layers need.

    Parameters
    ----------
    name
        The `trial_type` of its events files, such as ``"stream-report"``.
    answers
        What the listener can say. Shares and probabilities count the last.
    has_one_answer
        Whether a trial ends in a single choice among `answers`.
    compares
        Whether a trial holds two sequences and has a right answer, which is the last in half of
        the trials. `Trial.different` marks those.
    instructions
        What its participants read, by the keys of a study file's ``[text]``.
    adapts
        Whether its studies may have an ``[adaptive]`` section.

    Examples
    --------
    >>> Task("rating", answers=("fused", "unsure", "split")).answers
    ('fused', 'unsure', 'split')
    """

    answers: tuple[str, ...]
    has_one_answer: bool
    compares: bool
    instructions: Mapping[str, str]
    adapts: bool

    def __new__(
        cls,
        name: str,
        answers: tuple[str, ...] = ("one", "two"),
        has_one_answer: bool = True,
        compares: bool = False,
        instructions: Mapping[str, str] | None = None,
        adapts: bool = False,
    ) -> Self:
        task = super().__new__(cls, name)
        task.answers, task.has_one_answer, task.compares = tuple(answers), has_one_answer, compares
        task.instructions, task.adapts = dict(instructions or {}), adapts
        return task

    def __getnewargs__(self) -> tuple[Any, ...]:
        return str(self), self.answers, self.has_one_answer, self.compares, self.instructions


STREAM_REPORT = Task("stream-report", instructions=words.STREAM_REPORT, adapts=True)
ORDER = Task("order", ("same", "different"), compares=True, instructions=words.ORDER)
# The state of a continuous report while neither key is down.
NO_KEY = "none"
HELD_KEYS = Task("held-keys", has_one_answer=False, instructions=words.HELD_KEYS)
ADJUST = Task("adjust", has_one_answer=False, instructions=words.ADJUST)
DELAY = Task("delay-detection", ("first", "second"), compares=True, instructions=words.DELAY)

TASKS: dict[str, Task] = {task: task for task in (STREAM_REPORT, ORDER, HELD_KEYS, ADJUST, DELAY)}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"there is no task '{name}'. {suggestion(name, TASKS)}")
    return TASKS[name]
