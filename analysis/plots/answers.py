"""Answers against posterior predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...stimuli.tasks import Task
from ..inference.predictive import Layout, Predictive, label
from .style import colour, literal, panels

AXIS_NAMES = {
    "n_cycles": "Cycles heard",
    "time_s": "Time (s)",
    "df_st": "Separation (semitones)",
    "soa_s": "Onset interval (s)",
    "predicted_share": "Predicted share, in tenths",
}


def by_condition_figure(predictive: Predictive, task: Task) -> Figure:
    layout = predictive.layout(task)
    frame = predictive.pooled(layout.columns, task).frame
    parts = _split(frame, layout.panel)
    size_in = (3.0 if len(parts) > 3 else 3.6, 3.2) if layout.is_curve else (8, 3.6)
    return _figure(frame, parts, layout, layout.others, task, size_in)


def by_listener_figure(predictive: Predictive, task: Task, participants: Sequence[str]) -> Figure:
    layout = predictive.layout(task)
    lines = layout.panel or layout.others
    frame = predictive.pooled(["participant", *lines, *layout.x], task).frame
    parts = {name: frame[frame.participant == name] for name in participants}
    return _figure(frame, parts, layout, lines, task, (3.2, 2.3))


def models_figure(predictions: Mapping[str, Predictive], task: Task) -> Figure:
    """Several models' predictions of the same answers."""
    first = next(iter(predictions.values()))
    layout = first.layout(task)
    by = layout.panel + layout.x
    # All models share the first one's rows, which matters where they are binned by prediction.
    frame = pd.concat(
        replace(each, frame=first.frame).pooled(by, task).frame.assign(model=name)
        for name, each in predictions.items()
    )
    parts = _split(frame, layout.panel)
    return _figure(frame, parts, layout, ["model"], task, (3.6, 3.2), same_answers=True)


def _figure(
    frame: pd.DataFrame,
    parts: dict[str, pd.DataFrame],
    layout: Layout,
    lines: list[str],
    task: Task,
    size_in: tuple[float, float],
    same_answers: bool = False,
) -> Figure:
    figure, grid = panels(len(parts), 4 if len(parts) > 9 else 3, size_in, share=True)
    places = frame[layout.x].drop_duplicates().sort_values(layout.x).reset_index(drop=True)
    places["x"] = places[layout.x[0]] if layout.is_curve else places.index
    line_names = list(_split(frame, lines))
    gap = np.diff(places.x).min() if len(places) > 1 else 1.0
    for axes, (title, part) in zip(grid, parts.items(), strict=True):
        for name, line in _split(part.merge(places), lines).items():
            at = line_names.index(name)
            shift = (at - (len(line_names) - 1) / 2) * gap * (0.06 if layout.is_curve else 0.25)
            line = line if same_answers else line.assign(x=line.x + shift)
            _draw_line(
                axes, line, colour(at), "black" if same_answers else colour(at), layout.is_curve
            )
        axes.set(ylim=(-0.04, 1.04))
        axes.set_title(literal(title), fontsize=10)
        if not layout.is_curve:
            names = [
                literal(
                    ", ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in row.dropna())
                )
                for _, row in places[layout.x].iterrows()
            ]
            crowded = sum(map(len, names)) > 9 * size_in[0]
            axes.set_xticks(places.x, names, rotation=90 * crowded, fontsize=8)
            axes.set_xlim(-0.6, len(places) - 0.4)
        elif len(places) <= 8:
            axes.set_xticks(places.x)
    figure.supxlabel(
        literal(", ".join(AXIS_NAMES.get(name, name) for name in layout.x)), fontsize=10
    )
    figure.supylabel(f"Share of “{task.answers[-1]}”", fontsize=10)
    if lines:
        handles = [Line2D([], [], color=colour(at)) for at in range(len(line_names))]
        labels = list(map(literal, line_names))
        figure.legend(handles, labels, loc="outside upper center", ncols=5, frameon=False)
    return figure


def _draw_line(axes: Axes, line: pd.DataFrame, shade: str, dots: str, is_curve: bool) -> None:
    low, high = line.replicate_lower, line.replicate_upper
    if is_curve and len(line) > 1:
        axes.fill_between(line.x, low, high, color=shade, alpha=0.16, linewidth=0)
        axes.plot(line.x, line.predicted, color=shade)
    else:
        axes.vlines(line.x, low, high, color=shade, alpha=0.25, linewidth=9)
        axes.plot(line.x, line.predicted, "_", color=shade, markersize=11)
    size, edge = (6.5, "white") if len(line) < 16 else (2.5, dots)
    axes.plot(line.x, line.observed, "o", color=dots, markersize=size, markeredgecolor=edge)


def _split(frame: pd.DataFrame, by: list[str]) -> dict[str, pd.DataFrame]:
    if not by:
        return {"": frame}
    return {label(part[by].iloc[0]): part for _, part in frame.groupby(by, dropna=False)}
