"""An observer: how a listener weighs the step from one tone to the next, and what they forget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...stimuli.tones import Floats
from ..links import Links
from ..parameters import ALPHA, Parameter
from .adaptation import Adaptation

type Values = Mapping[str, Any]


def _never_fades(gap_s: Floats, values: Values) -> Floats:
    return np.ones_like(gap_s)


@dataclass(frozen=True)
class Observer:
    """A model of the listener.

    `link(change_st, gap_s, values)` weighs a step from a source's latest tone to a new one.
    `fade(gap_s, values)` is the share of a count that is left after a time, falling from 1.
    Both read only `link_parameters`, of which σ comes first.

    With `lingers`, the answer is the latest of the judgements made at random moments during the
    sequence. With an `adaptation`, σ follows the speeds that are heard, in every task. `shared`
    names those of the tasks' parameters that do not differ between this observer's listeners.
    Those in `shared_in_fits` differ between simulated listeners, but a fit shares them unless a
    prior says otherwise.
    """

    name: str
    summary: str
    link: Callable[[Floats, Floats, Values], Floats]
    link_parameters: tuple[Parameter, ...]
    fade: Callable[[Floats, Values], Floats] = _never_fades
    alpha: Parameter = ALPHA
    lingers: bool = False
    adaptation: Adaptation | None = None
    shared: tuple[str, ...] = ()
    shared_in_fits: tuple[str, ...] = ()

    @property
    def table_parameters(self) -> tuple[Parameter, ...]:
        return (*self.link_parameters, self.alpha)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Those that every task depends on."""
        return (*self.table_parameters, *(self.adaptation.parameters if self.adaptation else ()))

    def links(self, intervals: Floats, values: Values) -> Links:
        """The links of tones given as rows of seconds, and then semitones along each cue."""

        def link(change_st: Floats, gap_s: Floats) -> Floats:
            one_cue = change_st.shape[-1] == 1
            step_st = change_st[..., 0] if one_cue else np.linalg.norm(change_st, axis=-1)
            return self.link(step_st, gap_s, values)

        return Links(
            intervals[:, 0], intervals[:, 1:], link, lambda gap_s: self.fade(gap_s, values)
        )
