"""A task's measure, with a row for every listener and condition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...data.trials import Data
from ...data.trials.data import OWN, TRIAL_COLUMNS
from ...errors import InputError
from .tasks.base import TaskSummary

WHO = ["participant", "task", "study"]


@dataclass(frozen=True, eq=False, repr=False)
class Measure:
    """`table` has `participant`, `task` and `study`, then `conditions`, then the measure's own."""

    summary: TaskSummary
    table: pd.DataFrame
    conditions: list[str]

    @classmethod
    def none(cls, summary: TaskSummary) -> "Measure":
        return cls(summary, pd.DataFrame(columns=[*WHO, *summary.columns]), [])

    @classmethod
    def of(cls, summary: TaskSummary, data: Data, by: Sequence[str]) -> "Measure":
        """The measure of the trials in `data`, all of one task, with `by` kept apart too."""
        labels = {name: data.trials[name] for name in WHO}
        for name in map(data.resolve, by):
            if name in TRIAL_COLUMNS[TRIAL_COLUMNS.index("stimulus") :]:
                raise InputError(f"--by {name} would group by the answers or their numbering.")
        groups = {data.resolve(name): data.groups(name) for name in by}
        for name in dict.fromkeys([*data.condition_columns, *groups]):
            if name not in (*WHO, *summary.spans):
                values = data.trials[name] if name in data.condition_columns else groups[name]
                labels[OWN * (name in summary.columns) + name] = values
        by_cell = pd.DataFrame(labels).groupby(list(labels), dropna=False)
        cells = by_cell.size().index.to_frame(index=False)
        table = cells.join(summary.measure(data, by_cell.ngroup())[list(summary.columns)])
        return cls(summary, table.reset_index(drop=True), list(labels)[len(WHO) :])

    def sections(self) -> Iterator["Section"]:
        for study, table in self.table.groupby("study"):
            varying = [name for name in self.conditions if table[name].nunique(dropna=False) > 1]
            yield Section(self.summary, study, varying, table)

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return str(self.table.to_html(max_rows=20))


@dataclass(frozen=True, eq=False)
class Section:
    """One study's rows of a measure. `varying` names the columns that tell its conditions apart."""

    summary: TaskSummary
    study: str
    varying: list[str]
    listeners: pd.DataFrame

    @property
    def group(self) -> list[tuple[tuple[object, ...], int, float, float]]:
        """Each condition's values, with the number of listeners, their mean and their SD."""
        cells = self.listeners.groupby(["study", *self.varying], dropna=False)
        table = cells[self.summary.shown[0].column].agg(["count", "mean", "std"])
        keys = table.index.to_frame().iloc[:, 1:].astype(object).to_numpy().tolist()
        return [
            (tuple(key), *row) for key, row in zip(keys, table.itertuples(index=False), strict=True)
        ]

    def figure(self, ax: Axes | None = None) -> Figure | None:
        """None if there are too many conditions to draw."""
        return self.summary.figure(self.listeners, self.varying, ax)
