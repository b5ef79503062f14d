"""The smallest delay of B that a listener detects."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ....data.tasks.delay import TRACK
from ....data.trials import Data
from ....data.trials.data import SITTING
from ....stimuli.tasks import DELAY
from ...plots.colours import GREY
from ...plots.labels import axis_label, condition_label
from ...plots.style import legend, literal, panels
from .. import figures, staircases
from .base import Cells, Plot, Rise, Shown, Tables, TaskSummary

THRESHOLD, BY_REVERSALS = "threshold_s", "reversals_threshold_s"
TRACK_COLUMNS = "sitting", TRACK, "step", "delay_s", "correct", "reversal", "in_mean"
MAX_LISTENERS_DRAWN = 24


def _draw_tracks(tables: Tables, varying: list[str], ax: Axes | None) -> Figure | None:
    if (tracks := tables.get("delay_tracks")) is None:
        return None
    lines = tracks.groupby(["study", *varying], dropna=False)
    if lines.ngroups > figures.N_SOLID_LINES:
        return None
    listeners = list(tracks.assign(line=lines.ngroup()).groupby("participant"))
    listeners = listeners[: 1 if ax else MAX_LISTENERS_DRAWN]
    grid = [ax] if ax else panels(len(listeners), 3, (3.4, 2.2), share=True)[1]
    colours = figures.line_colours(tracks, varying)
    for axes, (participant, own) in zip(grid, listeners, strict=True):
        for _, track in own.groupby(["line", "sitting", TRACK]):
            tint = colours[label := literal(condition_label(varying, track.iloc[0][varying]))]
            axes.plot(track.step, 1000 * track.delay_s, color=tint, lw=0.9, label=label or None)
            used = track[track.in_mean]
            axes.plot(used.step, 1000 * used.delay_s, "o", color=tint, markersize=2.5)
        _in_milliseconds(axes, tracks.delay_s)
        axes.set_title(literal(str(participant)))
    figure = grid[0].get_figure(root=True)
    assert figure is not None
    for axes in grid[-3:]:
        axes.set_xlabel("Trial of the track")
    (ax.set_ylabel if ax else figure.supylabel)("Delay (ms)")
    legend(ax or figure)
    return figure


class DelayThresholds(TaskSummary):
    task, name, title = DELAY, "delay_thresholds", "Delay detection"
    caption = (
        "The delay that is judged rightly in 70.7% of trials, from a psychometric function of all "
        "of a listener's trials. Thin lines are listeners. Dots are their geometric mean, with "
        "its standard error."
    )
    columns = "n_trials", THRESHOLD, "lower", "upper", BY_REVERSALS, "n_reversals", "beyond_range"
    shown = (Shown("Delay threshold (s)", THRESHOLD),)
    further_plots = (
        Plot(
            "delay_tracks",
            "Staircases",
            f"Each listener's tracks, for the first {MAX_LISTENERS_DRAWN} listeners. Dots are the "
            f"reversals whose geometric mean is {BY_REVERSALS}.",
            _draw_tracks,
            "The trials have no track column, or there are too many conditions to draw.",
        ),
    )
    digits = 4
    spans = "different", "delay_s"

    @property
    def result_columns(self) -> tuple[str, ...]:
        return *self.columns, *TRACK_COLUMNS

    def measure(self, data: Data, cells: pd.Series, interval: float) -> pd.DataFrame:
        n, delay_s = data.trials.n_trials, _delays_s(data)
        counts = pd.DataFrame({"right": n * _correct(data), "n": n}).groupby([cells, delay_s]).sum()
        estimates = {
            cell: staircases.psychometric_threshold(
                own.index.get_level_values(1).to_numpy(float),
                own.right.to_numpy(float),
                own.n.to_numpy(float),
                interval,
            )
            for cell, own in counts.groupby(level=0)
        }
        table = pd.DataFrame.from_dict(estimates, "index", columns=self.columns[1:4])
        tracks, played = _tracks(data, cells), delay_s[delay_s > 0].groupby(cells)
        logs = np.log(tracks.delay_s[tracks.in_mean]).groupby(cells)
        return table.assign(
            n_trials=n.groupby(cells).sum(),
            **{BY_REVERSALS: np.exp(logs.mean())},
            n_reversals=logs.size().reindex(table.index, fill_value=0),
            beyond_range=~table[THRESHOLD].between(
                played.min().reindex(table.index), played.max().reindex(table.index)
            ),
        )

    def further_tables(
        self, data: Data, cells: Cells, table: pd.DataFrame, interval: float
    ) -> dict[str, pd.DataFrame]:
        tracks = _tracks(data, cells.of_trial)
        labels = cells.labels.iloc[cells.of_trial[tracks.index]].set_axis(tracks.index)
        return {"delay_tracks": labels.join(tracks).reset_index(drop=True)}

    def scores(self, data: Data) -> dict[str, pd.Series]:
        return {"the share of “second”": (data.trials.response == "second").astype(float)}

    def rise(self, data: Data) -> Rise:
        return Rise(_is_second(data).astype(float), [])

    def cautions(self, table: pd.DataFrame) -> list[str]:
        text = (
            f"{table.beyond_range.sum()} of {len(table)} thresholds lie beyond the delays that "
            "were played. They are extrapolated, and marked as beyond_range."
        )
        return [text] if table.beyond_range.any() else []

    def figure(self, table: pd.DataFrame, varying: list[str], ax: Axes | None) -> Figure | None:
        numbers = [n for n in varying if table[n].dtype.kind in "if" and table[n].notna().all()]
        if not numbers or table[THRESHOLD].isna().all():
            return figures.bars(table, varying, THRESHOLD, self.shown[0].heading, ax)
        x = max(numbers, key=lambda name: table[name].nunique())
        others = [name for name in varying if name != x]
        lines = table.groupby(["study", *others], dropna=False)
        if lines.ngroups > figures.N_SOLID_LINES:
            return None
        axes = ax or panels(1, 1, (3.4, 2.3))[1][0]
        colours = figures.line_colours(table, others)
        for key, own in lines:
            shade = colours[label := literal(condition_label(others, key[1:]))]
            for _, listener in own.sort_values(x).groupby("participant"):
                tint = shade if others else GREY
                axes.plot(listener[x], 1000 * listener[THRESHOLD], color=tint, lw=0.6, alpha=0.5)
            logs = np.log(1000 * own[THRESHOLD]).groupby(own[x])
            mean, factor = np.exp(logs.mean()), np.exp(logs.sem().fillna(0))
            errors = [mean - mean / factor, mean * factor - mean]
            axes.errorbar(
                mean.index, mean, errors, fmt="o-", color=shade, lw=1.2, ms=3, label=label
            )
        _in_milliseconds(axes, table[THRESHOLD])
        axes.set(xlabel=literal(axis_label(x)), ylabel="Delay threshold (ms)")
        legend(ax or axes.figure)
        return axes.get_figure(root=True)


def _in_milliseconds(axes: Axes, times_s: pd.Series) -> None:
    axes.set(yscale="log", ylim=(1000 * times_s.min() / 1.3, 1000 * times_s.max() * 1.3))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())


def _is_second(data: Data) -> pd.Series:
    return data.trials.stimulus.map(pd.Series([trial.different for trial in data.stimuli]))


def _correct(data: Data) -> pd.Series:
    return (data.trials.response == "second") == _is_second(data)


def _delays_s(data: Data) -> pd.Series:
    return data.trials.stimulus.map(pd.Series([trial.lag_s for trial in data.stimuli]))


def _tracks(data: Data, cells: pd.Series) -> pd.DataFrame:
    """The trials that belong to a track, in the order heard."""
    trials = data.trials
    sitting = trials.groupby(SITTING, sort=False).ngroup()
    rows = pd.DataFrame(
        {
            "sitting": sitting.groupby(trials.participant).rank("dense").astype(int),
            TRACK: trials.get(TRACK, np.nan),
            "delay_s": _delays_s(data),
            "correct": _correct(data),
        }
    )
    rows = rows[rows[TRACK].notna() & ~trials.counted].assign(reversal=False, in_mean=False)
    by_track = rows.groupby([cells[rows.index], "sitting", TRACK])
    rows["step"] = by_track.cumcount() + 1
    for _, own in by_track:
        turned = staircases.reversals(own.delay_s.to_numpy(), own.correct.to_numpy())
        rows.loc[own.index, "reversal"] = turned
        rows.loc[own.index, "in_mean"] = staircases.counted(turned)
    return rows[list(TRACK_COLUMNS)]


SUMMARY = DelayThresholds()
