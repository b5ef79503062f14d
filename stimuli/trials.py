"""A trial: what is played, and what is asked about it."""

from dataclasses import dataclass

from .tasks import Task
from .tones import ToneSequence

type Condition = dict[str, float | int | str]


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

    @property
    def test_start_s(self) -> float:
        """When the part that is asked about begins: after any context or pause."""
        return self.sequences[0].test_start_s
