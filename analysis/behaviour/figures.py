"""Figures of one study's measure. `varying` names the columns that tell its conditions apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..plots.style import GREY, colour, literal, panels

MAX_BARS, MAX_PANELS, MAX_LINES = 40, 12, 8


def shown(value: object) -> str:
    return "–" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)


def bars(table: pd.DataFrame, varying: list[str], measure: str, name: str) -> Figure | None:
    """The layout of the paper's figure 4: means with standard deviations, and each listener."""
    groups = list(_groups(table, varying))
    if len(groups) > MAX_BARS:
        return None
    figure, [axes] = panels(1, 1, (min(2 + 0.9 * len(groups), 11), 3.2))
    for place, (_, own) in enumerate(groups):
        values = own[measure].dropna()
        axes.bar(place, values.mean(), 0.6, color=colour(5), alpha=0.6)
        axes.errorbar(place, values.mean(), values.std(), color="black", capsize=4, zorder=3)
        spread = np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]
        axes.plot(place + spread, values, ".", color=colour(0), markersize=5)
    labels = [literal(", ".join(map(shown, key))) for key, _ in groups]
    axes.set_xticks(range(len(groups)), labels, rotation=0 if len(groups) <= 8 else 90)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel=literal(", ".join(varying)), ylabel=name)
    return figure


def shares(table: pd.DataFrame, varying: list[str], x: str | None = None) -> Figure | None:
    """Mean shares of "two" along `x`, with standard errors over listeners.

    Without `x`, the numeric column with the most values is used. The next one gives the lines.
    """
    ranked = sorted(varying, key=lambda name: -table[name].nunique())
    is_curve = x is not None
    x = x or next((name for name in ranked if pd.api.types.is_numeric_dtype(table[name])), None)
    others = [name for name in ranked if name != x]
    if x is None or (not others and table[x].nunique() <= 2):
        return bars(table, varying, "share_two", "Share of “two”")
    by_panel, lines = (
        list(_groups(table, others[1:])),
        [key for key, _ in _groups(table, others[:1])],
    )
    if len(by_panel) > MAX_PANELS or len(lines) > MAX_LINES:
        return None
    size_in = (7.5, 3.2) if len(by_panel) == 1 else (3.1, 2.8)
    figure, grid = panels(len(by_panel), 3, size_in, share=True)
    handles, names = {}, [_label(others[:1], key) for key in lines]
    for axes, (panel, own) in zip(grid, by_panel, strict=True):
        for line, rows in _groups(own, others[:1]):
            name = _label(others[:1], line)
            handles[name] = _line(axes, rows, x, colour(names.index(name)), is_curve)
        axes.set(ylim=(-0.03, 1.03), xlabel="Time from onset (s)" if is_curve else literal(x))
        axes.set_title(_label(others[1:], panel), fontsize=10)
    figure.supylabel("Share of “two”", fontsize=10)
    if others:
        figure.legend(handles.values(), handles, loc="outside upper center", ncols=4, frameon=False)
    return figure


def _line(axes: Axes, rows: pd.DataFrame, x: str, tint: str, is_curve: bool) -> Any:
    mean, error = rows.groupby(x).share_two.mean(), rows.groupby(x).share_two.sem()
    axes.fill_between(mean.index, mean - error, mean + error, color=tint, alpha=0.2, linewidth=0)
    return axes.plot(mean.index, mean, "-" if is_curve else "o-", color=tint, markersize=4)[0]


def _label(names: list[str], key: tuple[Any, ...]) -> str:
    return literal(", ".join(f"{name} {shown(v)}" for name, v in zip(names, key, strict=True)))


def _groups(table: pd.DataFrame, by: list[str]) -> Iterator[tuple[tuple[Any, ...], pd.DataFrame]]:
    yield from table.groupby(by, dropna=False) if by else [((), table)]
