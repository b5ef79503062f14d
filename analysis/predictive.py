"""Posterior predictions, beside the answers that they predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..stimuli.tasks import HELD_KEYS, STREAM_REPORT, Task, get_task
from ..stimuli.tones import Floats
from .cells import Cells, indicator, interval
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
    participant_of: dict[str, str]
    expected_counts: NDArray[np.float32]
    replicated_counts: NDArray[np.float32]

    @property
    def tasks(self) -> list[Task]:
        return [get_task(task) for task in self.frame.task.unique()]

    def pooled(self, by: Sequence[str], task: str | None = None) -> Pooled:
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
        frame = self.pooled(["participant", "task", *self.condition_columns]).frame
        return frame.assign(participant=frame.participant.map(self.participant_of))

    def layout(self, task: str) -> Layout:
        own = self.frame.loc[self.frame.task == task, self.condition_columns].drop_duplicates()
        varying = _telling_apart(own)
        numeric = [
            name for name in varying if own[name].dtype.kind in "if" and own[name].notna().all()
        ]
        if task == HELD_KEYS:
            rest = [name for name in varying if name != "time_s"]
            return Layout(["time_s"], rest[:1], rest[1:], is_curve=True)
        if task == STREAM_REPORT and numeric:
            builds_up = "n_cycles" in numeric and own.n_cycles.nunique() > 2
            x = "n_cycles" if builds_up else max(numeric, key=lambda name: own[name].nunique())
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


def _telling_apart(conditions: pd.DataFrame) -> list[str]:
    """The varying columns, less those that the others imply, as where several studies meet."""
    kept = [name for name in conditions if conditions[name].nunique(dropna=False) > 1]
    for name in kept[::-1]:
        others = [other for other in kept if other != name]
        if others and name != "time_s" and not conditions.duplicated(others).any():
            kept = others
    return kept


def predict_answers(likelihood: Likelihood, scaled: Floats, rng: np.random.Generator) -> Predictive:
    """Predict from posterior draws shaped (draws, listeners, parameters)."""
    cells = likelihood.cells
    counts, members = cells.by_listener_and_condition
    chosen = np.linspace(0, len(scaled) - 1, min(N_DRAWS, len(scaled))).astype(int)
    expected, replicated = np.empty((2, len(chosen), len(counts)), np.float32)
    for batch in np.array_split(np.arange(len(chosen)), 1 + len(chosen) * len(cells) // 2_000_000):
        p = np.array([likelihood.p_answer(draw) for draw in scaled[chosen[batch]]])
        means, draws = _counts(cells.frame, p, rng)
        expected[batch], replicated[batch] = means @ members, draws @ members
    return from_counts(cells, expected, replicated)


def from_counts(
    cells: Cells, expected: NDArray[np.float32], replicated: NDArray[np.float32]
) -> Predictive:
    """Label counts shaped (draws, pairs of a listener and a condition)."""
    counts, _ = cells.by_listener_and_condition
    frame = cells.conditions.iloc[counts.condition].reset_index(drop=True)
    frame["participant"] = np.array(cells.names)[counts.listener]
    frame[["n_trials", "n_yes"]] = counts[["n_trials", "n_yes"]]
    frame[BIN] = (
        (expected.mean(axis=0) / frame.n_trials * 10).clip(0, 9.99).astype(int) + 0.5
    ) / 10
    ids = dict(zip(cells.names, cells.listeners.participant, strict=True))
    return Predictive(frame, list(cells.conditions.columns.drop("task")), ids, expected, replicated)


def _counts(cells: pd.DataFrame, p: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Expected and simulated counts by (draw, cell).

    Held keys are run forward from the start of the trial. Predicting each sample from the observed
    one before it would flatter any model.
    """
    n_trials = cells.n_trials.to_numpy()
    means, draws = n_trials * p, rng.binomial(n_trials, p).astype(float)
    held = cells[cells.task == HELD_KEYS]
    series = held.groupby(["listener", "asks", "series"]).ngroup()
    share, count = np.zeros((2, len(p), series.max() + 1 if len(held) else 0))
    for _, now in held.groupby("time_s"):
        # Every sample has a cell for each previous state, side by side.
        from_one, from_two = now.index[now.previous == 0], now.index[now.previous == 1]
        own, n_now = series[from_one].to_numpy(), n_trials[from_one] + n_trials[from_two]
        share[:, own] += (1 - share[:, own]) * p[:, from_one] - share[:, own] * (1 - p[:, from_two])
        n_two = np.minimum(count[:, own], n_now).astype(int)
        count[:, own] = rng.binomial(n_two, p[:, from_two]) + rng.binomial(
            n_now - n_two, p[:, from_one]
        )
        means[:, from_one], draws[:, from_one] = n_now * share[:, own], count[:, own]
        means[:, from_two] = draws[:, from_two] = 0
    return means, draws


def label(values: pd.Series) -> str:
    """Such as 'df_st 3, n_cycles 2'."""
    shown = values.dropna().items()
    return ", ".join(
        f"{name} {v:g}" if isinstance(v, float) else f"{name} {v}" for name, v in shown
    )
