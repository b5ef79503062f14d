"""Continuous reports: the build-up of "two streams", and how percepts alternate."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ....data.continuous.phases import count_reporting
from ....data.trials import Data
from ....stimuli.tasks import HELD_KEYS
from .. import durations
from .base import Cells, Listing, Plot, Rise, Shown, TaskSummary
from .stream_report import splitting_rise

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

STEP_S = 0.25
# The curve is drawn where at least this share of the trials has a report.
MIN_SHARE_DRAWN = 0.2

_TOO_FEW = "There are too few complete phases to draw."
_BY_CONDITION = {
    "n_listeners": "Listeners",
    "share_two": "Share of time “two”",
    "first_one_s": "First phase if “one”, median (s)",
    "mean_one_s": "Later “one”, mean (s)",
    "mean_two_s": "Later “two”, mean (s)",
    "switches_per_min": "Switches a minute",
}


def _phase_plots() -> tuple[Plot, ...]:
    from .. import phase_figures

    return (
        Plot(
            "percepts",
            "Each trial's percepts",
            "A row is one trial, in order of condition. Censored phases are paler, and white is no "
            "report.",
            phase_figures.percepts,
        ),
        Plot(
            "distributions",
            "Distributions of durations",
            "Later phases, each over its listener's mean for that percept and condition. Steps are "
            "the Kaplan-Meier density, and curves are maximum-likelihood fits. Both count censored "
            "phases as censored.",
            phase_figures.distributions,
            _TOO_FEW,
        ),
        Plot(
            "first-phases",
            "First against later phases",
            "The median over listeners of each one's Kaplan-Meier median, with quartiles. A point "
            "is left out where most phases outlasted the sound.",
            phase_figures.first_and_later,
            "There are too few complete phases, or too many conditions, to draw.",
        ),
        Plot(
            "levelt",
            "Levelt's curves",
            "Predominance, the mean duration of later complete phases, and the rate of switching. "
            "Mean and standard error over listeners.",
            phase_figures.levelt,
            "These need from 2 to 40 conditions, and later phases that are complete.",
        ),
        Plot(
            "successive",
            "Successive durations",
            "The correlation of log durations, within listener and condition, in unbroken runs of "
            "later complete phases. Mean and standard error over listeners.",
            phase_figures.successive,
            _TOO_FEW,
        ),
    )


class BuildUp(TaskSummary):
    task, name, title = HELD_KEYS, "buildup", "Build-up"
    caption = (
        "The share of trials in which “two” was reported, among those that had a report at that "
        "time. Mean and standard error over listeners, wherever a fifth of the trials had one."
    )
    columns = "time_s", "n_trials", "n_held", "share_two"
    shown = (Shown("Share of “two”", "share_two"),)
    listings = (Listing("durations_group", "Phases by condition", _BY_CONDITION),)
    is_tabled = False

    @property
    def result_columns(self) -> tuple[str, ...]:
        return *self.columns, *durations.COLUMNS

    def measure(self, data: Data, cells: pd.Series, interval: float) -> pd.DataFrame:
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

    def further_tables(
        self, data: Data, cells: Cells, table: pd.DataFrame, interval: float
    ) -> dict[str, pd.DataFrame]:
        return durations.tables(data, cells.labels, cells.of_trial)

    def scores(self, data: Data) -> dict[str, pd.Series]:
        phases = durations.in_test(durations.timed(data))
        held_s = phases.duration_s
        two_s = (held_s * (phases.percept == "two")).groupby(phases.trial).sum()
        share = two_s / held_s.groupby(phases.trial).sum()
        return {"the share of time with “two”": share.reindex(data.trials.index, fill_value=0.0)}

    def rise(self, data: Data) -> Rise:
        return splitting_rise(data)

    def further_plots(self) -> tuple[Plot, ...]:
        return _phase_plots()

    def figure(self, table: pd.DataFrame, varying: list[str], ax: Axes | None) -> Figure | None:
        from .. import figures

        sums = table.groupby([*varying, "time_s"], dropna=False)[["n_held", "n_trials"]].transform(
            "sum"
        )
        shares = table.share_two.where(sums.n_held >= MIN_SHARE_DRAWN * sums.n_trials)
        return figures.shares(
            table.assign(share_two=shares),
            varying,
            "share_two",
            self.shown[0].heading,
            ax,
            over_time=True,
        )


SUMMARY = BuildUp()
