"""An observer: a clustering, and the rules that turn it into answers (all ours).

One definition serves simulation and fitting, so the rules use only arithmetic that NumPy arrays
and PyTensor variables share.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ...stimuli.tones import Floats
from ...stimuli.trials import Task
from ..clustering import Links
from ..parameters import ALPHA, BIAS, HOLD, LAG, LAPSE, Parameter

HELD_KEYS = "held-keys"

type Values = Mapping[str, Any]


@dataclass(frozen=True)
class Observer:
    """`link(change_st, gap_s, values)` weighs a step from a source's latest tone to a new one.

    It reads only `link_parameters`, of which σ comes first. `scale_free` promises that it depends
    on the step only through |change| / (gap × σ), so that scaled stimuli can share a table.
    """

    name: str
    summary: str
    link: Callable[[Floats, Floats, Values], Floats]
    link_parameters: tuple[Parameter, ...]
    scale_free: bool = False

    @property
    def table_parameters(self) -> tuple[Parameter, ...]:
        return (*self.link_parameters, ALPHA)

    def parameters(self, tasks: Collection[str]) -> tuple[Parameter, ...]:
        """Those that the answers to `tasks` depend on."""
        extra = [BIAS] * (Task.ORDER in tasks) + [LAG, HOLD] * (HELD_KEYS in tasks)
        return (*self.table_parameters, LAPSE, *extra)

    def links(self, intervals: Floats, values: Values) -> Links:
        """The links of tones given as rows of (seconds, semitones)."""
        return Links(
            intervals[:, 0],
            intervals[:, 1:],
            lambda change, gap_s: self.link(change[..., 0], gap_s, values),
        )

    def p_answer(self, task: Task, p_together: Any, different: Any, values: Values) -> Any:
        """The probability of the task's second answer: "two", or "different".

        `p_together` is the probability of yes to all of the trial's questions. A lapse is a guess.
        """
        if task is Task.STREAM_REPORT:
            return self.with_lapses(self.p_two(p_together, values), values)
        p_heard = (1 - values["lapse"]) * p_together
        return p_heard * different + (1 - p_heard) * values["bias"]

    def p_two(self, p_one_source: Any, values: Values) -> Any:
        """The probability of judging "two streams", before lapses."""
        return 1 - p_one_source

    def with_lapses(self, p_two: Any, values: Values) -> Any:
        return values["lapse"] / 2 + (1 - values["lapse"]) * p_two
