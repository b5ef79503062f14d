"""Posterior predictions, beside the answers that they predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._support.arrays import Floats, Ints
from ..._support.parallel import track
from ...stimuli.tasks import Task
from .information import indicator
from .intervals import DEFAULT_INTERVAL, central
from .likelihood import Predictor

N_DRAWS, MAX_VALUES_AT_ONCE = 1000, 2_000_000
MAX_NAMED_CONDITIONS, MAX_PANELS, MAX_LINES = 60, 12, 8
BIN, TIME, SINCE = "predicted_share", "time_s", "sounding_since_s"


class Pooled(NamedTuple):
    """Shares of the second answer by group. The arrays are (draws, groups)."""

    frame: pd.DataFrame
    expected: Floats
    replicated: Floats


@dataclass(frozen=True)
class Layout:
    """How one task's conditions are told apart: along `x`, by `panel`, and by `others`."""

    x: list[str]
    panel: list[str]
    others: list[str]
    is_curve: bool

    @property
    def columns(self) -> list[str]:
        return [*self.panel, *self.others, *self.x]


@dataclass(frozen=True, eq=False)
class Predictive:
    """`frame` has a row for each listener and condition. The counts are (draws, rows).

    Its `participant` is the listener's name, and `listener` their row of `listeners`. Groups that
    a formula names count among the `condition_columns`. `interval` is the width of all intervals.
    """

    frame: pd.DataFrame
    condition_columns: list[str]
    listeners: pd.DataFrame
    tasks: list[Task]
    expected_counts: NDArray[np.float32]
    replicated_counts: NDArray[np.float32]
    interval: float = DEFAULT_INTERVAL

    def pooled(self, by: Sequence[str], task: str | None = None) -> Pooled:
        """Sum over all rows that agree on the columns `by`, and summarise."""
        rows = np.flatnonzero(self.frame.task == task) if task else np.arange(len(self.frame))
        groups = self.frame.iloc[rows].groupby(list(by), dropna=False)
        frame = groups[["n_trials", "n_yes"]].sum().reset_index()
        if TIME in by and SINCE in self.frame:
            frame[SINCE] = groups[SINCE].min().to_numpy()
        members, n_trials = indicator(groups.ngroup().to_numpy()), frame.n_trials.to_numpy()
        expected = self.expected_counts[:, rows] @ members / n_trials
        replicated = self.replicated_counts[:, rows] @ members / n_trials
        frame["observed"] = frame.pop("n_yes") / n_trials
        frame["predicted"] = expected.mean(axis=0)
        frame["lower"], frame["upper"] = central(expected, self.interval)
        frame["replicate_lower"], frame["replicate_upper"] = central(replicated, self.interval)
        return Pooled(frame, expected, replicated)

    def table(self) -> pd.DataFrame:
        """The content of predictions.csv."""
        own = [name for name in self.condition_columns if name not in self.listeners]
        frame = self.pooled(["listener", "task", *own]).frame.drop(columns=SINCE, errors="ignore")
        listeners = self.listeners.drop(columns="task", errors="ignore")  # there with --by task
        return listeners.iloc[frame.pop("listener")].reset_index(drop=True).join(frame)

    def layout(self, task: Task) -> Layout:
        own = self.frame.loc[self.frame.task == task, self.condition_columns].drop_duplicates()
        varying = _telling_apart(own)
        numeric = [
            name for name in varying if own[name].dtype.kind in "if" and own[name].notna().all()
        ]
        if TIME in varying:
            rest = [name for name in varying if name != TIME]
            return Layout([TIME], rest[:1], rest[1:], is_curve=True)
        if numeric and not task.compares:
            builds_up = "n_cycles" in numeric and own.n_cycles.nunique() > 2
            x = "n_cycles" if builds_up else max(numeric, key=lambda name: own[name].nunique())
            rest = sorted(set(varying) - {x}, key=lambda name: (-own[name].nunique(), name))
            n_lines = len(own[rest[1:]].drop_duplicates()) if rest[1:] else 1
            few_panels = not rest or own[rest[0]].nunique() <= MAX_PANELS
            if few_panels and n_lines <= MAX_LINES and own[x].nunique() <= MAX_NAMED_CONDITIONS:
                return Layout([x], rest[:1], rest[1:], is_curve=True)
        if len(own) > MAX_NAMED_CONDITIONS:
            return Layout([BIN], [], [], is_curve=True)
        others = [name for name in varying if name == "different"]
        x_names = [name for name in varying if name not in others]
        return Layout(x_names or ["task"], [], others, is_curve=False)


def _telling_apart(conditions: pd.DataFrame) -> list[str]:
    """The varying columns, less those that the others imply, as where several studies meet."""
    kept = [name for name in conditions if conditions[name].nunique(dropna=False) > 1]
    for name in kept[::-1]:
        others = [other for other in kept if other != name]
        if others and name != TIME and not conditions.duplicated(others).any():
            kept = others
    return kept


def evenly_spaced(n_draws: int, most: int = N_DRAWS) -> Ints:
    """The indices of some draws, from the first to the last. Predictions are made from these."""
    return np.linspace(0, n_draws - 1, min(most, n_draws)).astype(np.int64)


def predict_answers(
    predictor: Predictor,
    draws: Sequence[tuple[Floats, Mapping[str, Any]]],
    rng: np.random.Generator,
    interval: float = DEFAULT_INTERVAL,
) -> Predictive:
    """Predict from up to 1,000 of the `draws`, each of which holds the arguments of `at`."""
    chosen = evenly_spaced(len(draws))
    n_batches = 1 + len(chosen) * len(predictor.cells) // MAX_VALUES_AT_ONCE
    batches = []
    for batch in track(np.array_split(chosen, min(n_batches, len(chosen))), "Predicting"):
        by_part = zip(*(predictor.at(*draws[at]) for at in batch), strict=True)
        counts = [
            part.replicate(own, rng) for part, own in zip(predictor.parts, by_part, strict=True)
        ]
        batches.append(np.concatenate(counts, axis=2, dtype=np.float32))
    expected, replicated = np.concatenate(batches, axis=1)
    return from_counts(predictor, expected, replicated, interval)


def from_counts(
    predictor: Predictor,
    expected: NDArray[np.float32],
    replicated: NDArray[np.float32],
    interval: float = DEFAULT_INTERVAL,
) -> Predictive:
    """Label counts shaped (draws, rows of the parts' `shares`)."""
    population = predictor.population
    shares = pd.concat([part.shares for part in predictor.parts], ignore_index=True)
    frame = predictor.conditions.iloc[shares.pop("condition")].reset_index(drop=True)
    for column in population.group_columns:
        frame[column] = population.listeners[column].to_numpy()[shares.listener]
    columns = [name for name in frame if name != "task"] + [TIME] * (TIME in shares)
    frame = frame.assign(**shares, participant=np.array(population.names)[shares.listener])
    tenths = (expected.mean(axis=0) / frame.n_trials * 10).clip(0, 9.99).astype(int)
    frame[BIN] = (tenths + 0.5) / 10
    tasks = [part.task for part in predictor.parts]
    return Predictive(frame, columns, population.listeners, tasks, expected, replicated, interval)
