"""Posterior predictions, beside the answers that they predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..stimuli.tones import Floats
from ..stimuli.trials import Task
from .cells import indicator, interval
from .likelihood import Likelihood

N_DRAWS = 1000
MAX_NAMED_CONDITIONS = 60
BIN = "predicted_share"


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
    """`frame` has a row for each listener and condition. The counts are (draws, rows)."""

    frame: pd.DataFrame
    condition_columns: list[str]
    expected_counts: NDArray[np.float32]
    replicated_counts: NDArray[np.float32]

    @property
    def tasks(self) -> list[Task]:
        return [Task(task) for task in self.frame.task.unique()]

    def pooled(self, by: Sequence[str], task: Task | None = None) -> Pooled:
        """Sum over all rows that agree on the columns `by`, and summarise."""
        rows = np.flatnonzero(self.frame.task == task) if task else np.arange(len(self.frame))
        groups = self.frame.iloc[rows].groupby(list(by), dropna=False)
        frame = groups[["n_trials", "n_yes"]].sum().reset_index()
        members, n_trials = indicator(groups.ngroup().to_numpy()), frame.n_trials.to_numpy()
        expected = self.expected_counts[:, rows] @ members / n_trials
        replicated = self.replicated_counts[:, rows] @ members / n_trials
        frame["observed"] = frame.pop("n_yes") / n_trials
        frame["predicted"] = expected.mean(axis=0)
        frame["lower"], frame["upper"] = interval(expected)
        frame["replicate_lower"], frame["replicate_upper"] = interval(replicated)
        return Pooled(frame, expected, replicated)

    def table(self) -> pd.DataFrame:
        """The content of predictions.csv."""
        return self.pooled(["participant", "task", *self.condition_columns]).frame

    def layout(self, task: Task) -> Layout:
        own = self.frame.loc[self.frame.task == task, self.condition_columns].drop_duplicates()
        varying = [name for name in own if own[name].nunique(dropna=False) > 1]
        numeric = [
            name for name in varying if own[name].dtype.kind in "if" and own[name].notna().all()
        ]
        if task is Task.STREAM_REPORT and numeric:
            x = (
                "n_cycles"
                if "n_cycles" in numeric
                else max(numeric, key=lambda n: own[n].nunique())
            )
            rest = sorted(set(varying) - {x}, key=lambda name: (-own[name].nunique(), name))
            n_lines = len(own[rest[1:]].drop_duplicates()) if rest[1:] else 1
            few_panels = not rest or own[rest[0]].nunique() <= 12
            if few_panels and n_lines <= 8 and own[x].nunique() <= MAX_NAMED_CONDITIONS:
                return Layout([x], rest[:1], rest[1:], is_curve=True)
        if len(own) > MAX_NAMED_CONDITIONS:
            return Layout([BIN], [], [], is_curve=True)
        others = [name for name in varying if name == "different"]
        x_names = [name for name in varying if name not in others]
        return Layout(x_names or ["task"], [], others, is_curve=False)


def predict_answers(likelihood: Likelihood, scaled: Floats, rng: np.random.Generator) -> Predictive:
    """Predict from posterior draws shaped (draws, listeners, parameters)."""
    cells = likelihood.cells
    counts, members = cells.by_listener_and_condition
    n_trials = cells.frame.n_trials.to_numpy()
    chosen = np.linspace(0, len(scaled) - 1, min(N_DRAWS, len(scaled))).astype(int)
    expected, replicated = np.empty((2, len(chosen), len(counts)), np.float32)
    for row, draw in enumerate(chosen):
        p = likelihood.p_answer(scaled[draw])
        expected[row], replicated[row] = [n_trials * p, rng.binomial(n_trials, p)] @ members

    frame = cells.conditions.iloc[counts.condition].reset_index(drop=True)
    frame["participant"] = np.array(cells.participants)[counts.listener]
    frame[["n_trials", "n_yes"]] = counts[["n_trials", "n_yes"]]
    frame[BIN] = (
        (expected.mean(axis=0) / frame.n_trials * 10).clip(0, 9.99).astype(int) + 0.5
    ) / 10
    return Predictive(frame, list(cells.conditions.columns.drop("task")), expected, replicated)


def label(values: pd.Series) -> str:
    """Such as 'df_st 3, n_cycles 2'."""
    shown = values.dropna().items()
    return ", ".join(
        f"{name} {v:g}" if isinstance(v, float) else f"{name} {v}" for name, v in shown
    )
