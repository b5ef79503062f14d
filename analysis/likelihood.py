"""The probability of each cell's answers, for predictions and for the sampler."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import xarray as xr
from scipy.special import expit, gammaln, xlog1py, xlogy

from ..model.listener import ModelListener
from ..model.observers.base import Observer, Values
from ..model.parameters import Parameter
from ..model.table import tabulate
from ..stimuli.tones import Floats
from .answer_rules import Data, Lookups, rule_for
from .cells import Cells

N_SPOT_CHECKS = 30


class Predictor(Protocol):
    """An observer or a baseline, facing some cells."""

    name: str
    cells: Cells
    parameters: tuple[Parameter, ...]

    def p_answer(self, scaled: Floats) -> Floats:
        """Each cell's probability of "two" or "different", from (listeners, parameters)."""

    def p_draws(self, posterior: xr.Dataset) -> Floats:
        """Each cell's probability, by (chain, draw, cell)."""
        return np.array([[*map(self.p_answer, chain)] for chain in posterior["scaled"].data])

    def build_model(self) -> Any:
        """The PyMC model. PyMC takes seconds to load, so it loads only here."""

    def log_likelihood(self, posterior: xr.Dataset) -> Floats:
        """Each cell's log probability, by (chain, draw, cell)."""
        frame, p = self.cells.frame, self.p_draws(posterior)
        n_yes, n_no = frame.n_yes.to_numpy(), (frame.n_trials - frame.n_yes).to_numpy()
        ways = gammaln(n_yes + n_no + 1) - gammaln(n_yes + 1) - gammaln(n_no + 1)
        return np.asarray(ways + xlogy(n_yes, p) + xlog1py(n_no, -p))


class Likelihood(Predictor):
    """An observer facing some cells. Making one builds the prediction table, or loads it.

    The table is read once for each `(listener_asked[i], question_asked[i])`.
    """

    def __init__(self, cells: Cells, observer: Observer) -> None:
        self.cells, self.observer, self.name = cells, observer, observer.name
        lookups = Lookups()
        by_task = dict(iter(cells.frame.groupby("task")))
        self.parameters = observer.parameters(by_task)
        self._rules = [
            (own.listener.to_numpy(), rule_for(task, own, cells.questions, observer, lookups))
            for task, own in by_task.items()
        ]
        self.listener_asked, self.question_asked = np.array(list(lookups.pairs)).T.copy()
        self.questions = lookups.questions
        self.table = tabulate(self.questions, observer)

    def p_answer(self, scaled: Floats) -> Floats:
        on_table = scaled[:, : len(self.observer.table_parameters)][self.listener_asked]
        log_odds, _ = self.table.log_odds(self.question_asked, on_table)
        values = {
            each.name: each.from_scale(scaled[:, at]) for at, each in enumerate(self.parameters)
        }
        return np.asarray(self.through_rules(expit(log_odds), values, np.asarray, np.concatenate))

    def table_error_at(self, scaled: Floats) -> float:
        """The table's largest miss of fresh filter runs, for some of these listeners' questions."""
        parameters, rng = self.observer.table_parameters, np.random.default_rng(0)
        chosen = rng.permutation(len(self.question_asked))[:N_SPOT_CHECKS]
        points = scaled[self.listener_asked[chosen], : len(parameters)]
        points = points.clip(
            *np.transpose([each.to_scale(each.table_range) for each in parameters])
        )
        misses = []
        for index, point in zip(self.question_asked[chosen], points, strict=True):
            values = {p.name: p.from_scale(v) for p, v in zip(parameters, point, strict=True)}
            fresh = ModelListener(self.observer, values, 0.003).p_yes(self.questions[index])
            misses.append(expit(self.table.log_odds(index[None], point[None])[0].item()) - fresh)
        return float(np.abs(misses).max())

    def build_model(self) -> Any:
        from .pymc_model import build_model

        return build_model(self)

    def through_rules(
        self, p_yes: Any, values: Values, data: Data, join: Callable[[list[Any]], Any]
    ) -> Any:
        """From the table's probabilities and the listeners' values, for arrays or tensors."""
        parts = []
        for listener, rule in self._rules:
            whose = data(listener)
            parts.append(rule(p_yes, {name: each[whose] for name, each in values.items()}, data))
        return join(parts)
