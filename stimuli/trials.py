"""A trial: what is played, and what is asked about it."""

from dataclasses import dataclass
from enum import StrEnum

from .tones import ToneSequence

type Condition = dict[str, float | int | str]


class Task(StrEnum):
    STREAM_REPORT = "stream-report"
    ORDER = "order"
    HELD_KEYS = "held-keys"
    ADJUST = "adjust"

    @property
    def has_one_answer(self) -> bool:
        """Whether a trial ends in a single choice between the two answers."""
        return self in (Task.STREAM_REPORT, Task.ORDER)

    @property
    def answers(self) -> tuple[str, str]:
        """The two answers. Shares and probabilities always count the second."""
        return ("same", "different") if self is Task.ORDER else ("one", "two")


@dataclass(frozen=True)
class Trial:
    """One sequence to report on, or two whose order is to be compared.

    In an order trial, `different` is the right answer, and order is audible in a sequence when
    the tones with all the labels of any one of `order_groups` share a source.
    """

    task: Task
    sequences: tuple[ToneSequence, ...]
    different: bool = False
    order_groups: tuple[tuple[str, ...], ...] = ()
