"""The probability of each cell's answers, for predictions and for the sampler."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy.special import expit

from ..model.observers import Observer
from ..model.parameters import Parameter
from ..model.table import PredictionTable
from ..stimuli.tones import Floats, Ints
from ..stimuli.trials import Task
from .cells import Cells


@dataclass(frozen=True, eq=False)
class Likelihood:
    cells: Cells
    observer: Observer
    table: PredictionTable

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.observer.parameters(set(self._cells_by_task))

    @cached_property
    def listener_asked(self) -> Ints:
        """Whose parameters each row of `cells.asked` takes."""
        return np.asarray(self.cells.frame.listener.to_numpy()[self.cells.asked[:, 0]])

    def p_answer(self, scaled: Floats) -> Floats:
        """Each cell's probability of "two" or "different", from (listeners, parameters)."""
        on_table = scaled[self.listener_asked, : len(self.observer.table_parameters)]
        log_odds, _ = self.table.log_odds(self._questions, on_table)
        values = {
            each.name: each.from_scale(scaled[:, at]) for at, each in enumerate(self.parameters)
        }
        return np.concatenate(self.p_by_task(expit(log_odds), values))

    def p_by_task(
        self, p_yes: Any, values: Mapping[str, Any], data: Callable[[Ints], Any] = np.asarray
    ) -> list[Any]:
        """From each asked question's probability to the answers', for arrays or tensors."""
        parts = []
        for task, (listener, different, asked) in self._cells_by_task.items():
            p_together = reduce(operator.mul, [p_yes[data(each)] for each in asked])
            whose = data(listener)
            own = {name: value[whose] for name, value in values.items()}
            parts.append(self.observer.p_answer(task, p_together, data(different), own))
        return parts

    @cached_property
    def _questions(self) -> Ints:
        return np.ascontiguousarray(self.cells.asked[:, 1])

    @cached_property
    def _cells_by_task(self) -> dict[Task, tuple[Ints, Ints, Ints]]:
        parts = {}
        for task, own in self.cells.frame.groupby("task"):
            asked = np.flatnonzero(np.isin(self.cells.asked[:, 0], own.index))
            by_position = asked.reshape(len(own), -1).T.copy()
            parts[Task(task)] = own.listener.to_numpy(), own.different.to_numpy(), by_position
        return parts
