"""The distribution of the data given the listeners' parameters: for the sampler and for NumPy."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..._support.arrays import Floats, Ints
from ...errors import InputError
from ...model.cues import PITCH
from ...model.observers.base import Observer, Values
from ...model.parameters import logistic
from ...model.population.structure import Population
from ...model.readings import Readings
from ...model.table import PredictionTable, flat_table, misses, tabulate
from ...model.table.coordinates import Coordinates
from ...model.table.exact import without_unheard
from ...model.tasks import get_rule
from ...model.tasks.base import AsData, TaskLikelihood, Trials
from ...model.tasks.distributions import Binomial, Distribution

MAX_QUESTIONS = 50_000
N_SPOT_CHECKS = 30


class Arrays:
    """Evaluates a likelihood in NumPy. The PyMC model has a counterpart that builds its graph."""

    def __init__(self, others: Values | None = None) -> None:
        self.others = others or {}

    def data(self, values: Any) -> Any:
        return values

    def log_odds(self, table: PredictionTable, question: Ints, coordinates: Any) -> Any:
        return table.log_odds(question, coordinates)[0]


class Predictor(ABC):
    """An observer or a baseline, facing some data.

    Attributes
    ----------
    methods
        What a report's methods paragraph should say of it.
    parts
        The data of each task. Their cells are numbered in this order.
    other_variables
        Names of any random variables that `add_variables` puts in the model.
    """

    name: str
    methods: str = ""
    population: Population
    conditions: pd.DataFrame
    parts: list[TaskLikelihood]
    other_variables: tuple[str, ...] = ()

    @abstractmethod
    def distributions(self, unconstrained: Any, backend: Arrays) -> list[Distribution]:
        """One for each part, from values by (listener, parameter)."""

    def add_variables(self) -> None:  # noqa: B027
        """Add unknowns that belong to no listener to the open PyMC model."""

    @property
    def cells(self) -> pd.DataFrame:
        """Each cell's `listener`, `condition` and `n_trials`."""
        columns = ["listener", "condition", "n_trials"]
        return pd.concat([part.cells[columns] for part in self.parts], ignore_index=True)

    def at(self, unconstrained: Floats, others: Values | None = None) -> list[Distribution]:
        return self.distributions(unconstrained, Arrays(others))

    def log_probability(self, distributions: Sequence[Distribution]) -> Floats:
        """Of each cell's data."""
        pairs = zip(distributions, self.parts, strict=True)
        return np.concatenate([each.log_probability(part.observed) for each, part in pairs])

    def log_likelihood(self, posterior: xr.Dataset) -> Floats:
        """By (chain, draw, cell)."""
        shape = posterior.sizes["chain"], posterior.sizes["draw"]
        by_draw = [self.log_probability(self.at(*each)) for each in self.draws_in(posterior)]
        return np.reshape(by_draw, (*shape, -1))

    def draws_in(self, posterior: xr.Dataset) -> list[tuple[Floats, Values]]:
        """The arguments of `at` for every draw."""
        names = "unconstrained", *self.other_variables
        joined = [np.concatenate(posterior[name].data) for name in names]
        return [
            (first, dict(zip(names[1:], rest, strict=True)))
            for first, *rest in zip(*joined, strict=True)
        ]

    def without(self, left_out: NDArray[np.bool_]) -> Self:
        """The same model and cells, with no data in the cells that are `left_out`."""
        other, ends = copy.copy(self), np.cumsum([len(part.cells) for part in self.parts])
        pairs = zip(self.parts, np.split(left_out, ends[:-1]), strict=True)
        other.parts = [part.without(own) for part, own in pairs]
        return other

    def values(self, unconstrained: Any) -> Values:
        """Each parameter in its own unit, by listener."""
        parameters = enumerate(self.population.parameters)
        return {each.name: each.constrain(unconstrained[:, at]) for at, each in parameters}


def observed_variables(
    parts: Sequence[TaskLikelihood], distributions: Sequence[Distribution]
) -> dict[str, list[int]]:
    """The parts that each observed variable holds. Those with one number a cell can share one."""
    variables: dict[str, list[int]] = {}
    for at, (part, each) in enumerate(zip(parts, distributions, strict=True)):
        name = each.variable if part.observed.ndim == 1 else f"{each.variable}_{part.task}"
        variables.setdefault(name, []).append(at)
    return variables


def dims_of(variable: str, n_dims: int) -> tuple[str, ...]:
    cell = "cell" if variable == Binomial.variable else f"{variable}_cell"
    return (cell, f"{variable}_outcome")[:n_dims]


def task_parts(trials: Trials, observer: Observer, readings: Readings) -> list[TaskLikelihood]:
    return [
        get_rule(task).likelihood(Trials(own, trials.stimuli, trials.phases), observer, readings)
        for task, own in trials.frame.groupby("task")
    ]


class Likelihood(Predictor):
    """An observer facing some trials. Its prediction table is built, or loaded, at first use."""

    def __init__(
        self, trials: Trials, conditions: pd.DataFrame, population: Population, observer: Observer
    ) -> None:
        self.name, self.observer = observer.name, observer
        self.methods = f"The {observer.name} observer was {observer.summary}."
        self.population, self.conditions = population, conditions
        self.readings, self.n_trials = Readings(observer), int(trials.frame.n_trials.sum())
        self.parts = task_parts(trials, observer, self.readings)
        if len(self.readings.questions) > MAX_QUESTIONS:
            raise InputError(f"the data pass the limit of {MAX_QUESTIONS:,} distinct sounds.")
        cues = [PITCH, *(each.cue for each in population.parameters if each.cue)]
        traces = observer.adaptation.traces_at(self.readings.questions, cues)
        self._traces = traces.map(lambda each: each[self.readings.question])
        # What the table is asked, and the observer as the table sees it.
        self.questions = [*map(observer.remembered, self.readings.questions)]
        self._tabulated = without_unheard(observer, self.questions)
        self._on_table = Coordinates(self.questions, self._tabulated, population.parameters)

    @cached_property
    def table(self) -> PredictionTable:
        return tabulate(self.questions, self._tabulated)

    def with_flat_table(self) -> Self:
        """A stand-in that needs no filter, and whose model compiles to the same code."""
        other = copy.copy(self)
        other.table = flat_table(len(self.questions), len(self._on_table.is_sigma))
        return other

    def distributions(self, unconstrained: Any, backend: Arrays) -> list[Distribution]:
        values, data = self.values(unconstrained), backend.data

        def cluster(shift: Any) -> Any:
            points = self._coordinates(unconstrained, shift, data)
            log_odds = backend.log_odds(self.table, self.readings.question, points)
            return logistic(log_odds)

        own = self._by_reading(values, data)
        p_yes = self.observer.adaptation.p_yes(cluster, self._traces.map(data), own)
        return [part.distribution(p_yes, values, data) for part in self.parts]

    def table_error_at(self, unconstrained: Floats) -> float:
        """The table's largest miss of fresh filter runs, for some of these listeners' readings."""
        chosen = np.random.default_rng(0).permutation(len(self.readings))[:N_SPOT_CHECKS]
        own = self._by_reading(self.values(unconstrained), np.asarray)
        shift = self.observer.adaptation.log_sigma_shift(self._traces, own)
        asked, points = self.readings.question, self._coordinates(unconstrained, shift, np.asarray)
        found = misses(self.table, self.questions, self._tabulated, asked[chosen], points[chosen])
        return float(np.abs(found).max())

    def _by_reading(self, values: Values, data: AsData) -> Values:
        whose = data(self.readings.listener)
        return {name: each[whose] for name, each in values.items()}

    def _coordinates(self, unconstrained: Any, shift: Any, data: AsData) -> Any:
        """Where each reading lies in the table, by (reading, table parameter)."""
        readings = self.readings
        coordinates = self._on_table.at(unconstrained, readings.listener, readings.question, data)
        return coordinates + shift[:, None] * data(self._on_table.is_sigma)
