"""An observer: a clustering, and the rules that turn it into answers (all ours).

One definition serves simulation and fitting, so the rules use only arithmetic that NumPy arrays
and PyTensor variables share.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...stimuli.tasks import HELD_KEYS, ORDER, STREAM_REPORT, Task
from ...stimuli.tones import Floats
from ..clustering import Links
from ..parameters import ALPHA, BIAS, HOLD, LAG, LAPSE, Parameter

type Values = Mapping[str, Any]


def _never_fades(gap_s: Floats, values: Values) -> Floats:
    return np.ones_like(gap_s)


@dataclass(frozen=True)
class Observer:
    """A model of the listener.

    `link(change_st, gap_s, values)` weighs a step from a source's latest tone to a new one.
    `fade(gap_s, values)` is the share of a count that is left after a time, falling from 1.
    Both read only `link_parameters`, of which σ comes first.

    `scales_with` promises that stretching "pitch", or shrinking "time", is undone by raising σ
    in proportion, so that such stimuli can share a table. With `lingers`, the answer is the
    latest of the judgements made at random moments during the sequence.
    """

    name: str
    summary: str
    link: Callable[[Floats, Floats, Values], Floats]
    link_parameters: tuple[Parameter, ...]
    fade: Callable[[Floats, Values], Floats] = _never_fades
    alpha: Parameter = ALPHA
    scales_with: tuple[Literal["time", "pitch"], ...] = ()
    lingers: bool = False

    @property
    def table_parameters(self) -> tuple[Parameter, ...]:
        return (*self.link_parameters, self.alpha)

    def parameters(self, tasks: Collection[str]) -> tuple[Parameter, ...]:
        """Those that the answers to `tasks` depend on."""
        needed = {
            HOLD: HELD_KEYS in tasks or (self.lingers and STREAM_REPORT in tasks),
            LAG: HELD_KEYS in tasks,
            BIAS: ORDER in tasks,
        }
        return (*self.table_parameters, LAPSE, *(each for each in needed if needed[each]))

    def links(self, intervals: Floats, values: Values) -> Links:
        """The links of tones given as rows of (seconds, semitones)."""
        return Links(
            intervals[:, 0],
            intervals[:, 1:],
            lambda change, gap_s: self.link(change[..., 0], gap_s, values),
            lambda gap_s: self.fade(gap_s, values),
        )

    def p_answer(self, task: Task, p_together: Any, different: Any, values: Values) -> Any:
        """The probability of the task's second answer: "two", or "different".

        `p_together` is the probability of yes to all of the trial's questions. A lapse is a guess.
        """
        if task is STREAM_REPORT:
            return with_lapses(1 - p_together, values)
        p_heard = (1 - values["lapse"]) * p_together
        return p_heard * different + (1 - p_heard) * values["bias"]


def with_lapses(p_two: Any, values: Values) -> Any:
    return values["lapse"] / 2 + (1 - values["lapse"]) * p_two


def lingering(p_one: Any, ages_s: Any, hold_s: Any) -> Any:
    """The probability that the latest judgement was "one", or that none has been made.

    The last axis runs back through the cycles. Cycle j decides if the latest judgement is between
    `ages_s[j]` and `ages_s[j + 1]` old.
    """
    older = np.exp(-ages_s / hold_s)
    return 1 - ((older[..., :-1] - older[..., 1:]) * (1 - p_one)).sum(axis=-1)
