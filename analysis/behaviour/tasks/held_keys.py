"""Build-up: the share of "two streams" over the course of a sound."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ....data.continuous.phases import count_reporting
from ....data.trials import Data
from ....stimuli.tasks import HELD_KEYS
from .. import figures
from .base import Rise, Shown, TaskSummary
from .stream_report import splitting_rise

STEP_S = 0.25


class BuildUp(TaskSummary):
    task, name, title = HELD_KEYS, "buildup", "Build-up"
    caption = (
        "The share of trials in which “two” was reported, among those that had a report at that "
        "time. Mean and standard error over listeners."
    )
    columns = "time_s", "n_trials", "n_held", "share_two"
    shown = (Shown("Share of “two”", "share_two"),)
    is_tabled = False

    def measure(self, data: Data, cells: pd.Series) -> pd.DataFrame:
        ends_s = pd.Series([trial.sequences[0].end_s for trial in data.stimuli])
        by_cell = data.trials.stimulus.map(ends_s).groupby(cells).agg(["max", "size"])
        curves = []
        for cell, phases in data.phases.groupby(data.phases.trial.map(cells)):
            times_s = np.arange(0, by_cell.at[cell, "max"], STEP_S)
            n_held = count_reporting(phases, times_s)
            n_two = count_reporting(phases[phases.percept == "two"], times_s)
            share = n_two / np.where(n_held, n_held, np.nan)
            curve = zip(
                self.columns, (times_s, by_cell.at[cell, "size"], n_held, share), strict=True
            )
            curves.append(pd.DataFrame(dict(curve), np.full(len(times_s), cell)))
        return pd.concat(curves)

    def scores(self, data: Data) -> dict[str, pd.Series]:
        phases = data.phases
        held_s = phases.offset_s - phases.onset_s
        two_s = (held_s * (phases.percept == "two")).groupby(phases.trial).sum()
        share = two_s / held_s.groupby(phases.trial).sum()
        return {"the share of time with “two”": share.reindex(data.trials.index, fill_value=0.0)}

    def rise(self, data: Data) -> Rise:
        return splitting_rise(data)

    def figure(self, table: pd.DataFrame, varying: list[str], ax: Axes | None) -> Figure | None:
        return figures.shares(
            table, varying, "share_two", self.shown[0].heading, ax, over_time=True
        )


SUMMARY = BuildUp()
