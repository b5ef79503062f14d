"""A trial: what is played, and what is asked about it."""

from dataclasses import dataclass

from ..errors import InputError
from .tasks import Task
from .tones import ToneSequence

type Condition = dict[str, float | int | str]


@dataclass(frozen=True)
class Trial:
    """One sequence to report on, or two to compare.

    In an order trial, `different` is the right answer, and order is audible in a sequence when
    the tones with all the labels of any one of `order_groups` share a source. In delay detection,
    `different` means that the second sequence is the late one. `track` counts a condition's
    staircases from 1.
    """

    task: Task
    sequences: tuple[ToneSequence, ...]
    different: bool = False
    order_groups: tuple[tuple[str, ...], ...] = ()
    track: int | None = None

    @property
    def test_start_s(self) -> float:
        """When the part that is asked about begins: after any context or pause."""
        return self.sequences[0].test_start_s

    @property
    def lag_s(self) -> float:
        """How far, by design, a tone of one sequence is from the same tone of the other."""
        first_s, second_s = (tones.nominal().onset_s for tones in self.sequences)
        if len(first_s) != len(second_s):
            raise InputError("the two sequences must have the same tones, some of them delayed.")
        return round(float(abs(second_s - first_s).max()), 9)
