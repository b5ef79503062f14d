"""Posteriors of the parameters."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy.ndimage import gaussian_filter
from scipy.stats import norm

from ...model.parameters import ALPHA, SIGMA, Parameter
from ...model.population.fitted import FittedGroup
from ...stimuli.tones import Floats
from .style import GREY, colour, literal, panels

MAX_CONTOURS = 24


def joint_figure(fit: FittedGroup) -> Figure:
    figure, [axes] = panels(1, 1, (8, 5))
    names, sigma, alpha = fit.population.names, fit.draws("sigma"), fit.draws("alpha")
    centres = np.median(sigma, axis=0), np.median(alpha, axis=0)
    if len(names) > MAX_CONTOURS:
        axes.plot(*centres, ".", color=colour(0), label="listeners' medians")
    else:
        for at, name in enumerate(names):
            shade, centre = colour(at % 6), (centres[0][at], centres[1][at])
            _draw_region(axes, sigma[:, at], alpha[:, at], shade, 1)
            axes.plot(*centre, "o", color=shade, markersize=4)
            axes.annotate(
                literal(name), centre, (4, 3), textcoords="offset points", color=shade, size=8
            )
    if fit.population.is_group:
        _draw_region(axes, fit.draws("sigma_group"), fit.draws("alpha_group"), "black", 2.5)
        axes.plot([], [], color="black", linewidth=2.5, label="the group's centre")
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    axes.autoscale()
    _scale(axes, "x", SIGMA)
    _scale(axes, "y", ALPHA)
    return figure


def prior_figure(fit: FittedGroup) -> Figure:
    parameters = fit.population.free
    figure, grid = panels(len(parameters), 4, (3.4, 2.6))
    draws = fit.draws("coefficient")
    for at, (axes, parameter) in enumerate(zip(grid, parameters, strict=True)):
        sd = fit.population.coefficients.prior_sd[at]
        prior = norm(parameter.unconstrain(parameter.centre), sd)
        density, edges = np.histogram(draws[:, at], 30, density=True)
        x = np.linspace(min(prior.ppf(0.003), edges[0]), max(prior.ppf(0.997), edges[-1]), 200)
        axes.fill_between(
            parameter.constrain(x), prior.pdf(x), color=GREY, alpha=0.45, label="prior"
        )
        axes.stairs(
            density,
            parameter.constrain(edges),
            fill=True,
            color=colour(0),
            alpha=0.75,
            label="posterior",
        )
        axes.set(yticks=[], ylim=(0, None))
        _scale(axes, "x", parameter)
    grid[0].legend(frameon=False, fontsize=8)
    return figure


def recovery_figure(recovered: pd.DataFrame, parameters: tuple[Parameter, ...]) -> Figure:
    """`recovered` is a parameter table with the true `value` of each row."""
    figure, grid = panels(len(parameters), 3, (4.2, 3.6))
    for axes, parameter in zip(grid, parameters, strict=True):
        own = recovered[recovered.parameter == parameter.name]
        axes.vlines(own.value, own.lower, own.upper, color=colour(0), alpha=0.4)
        axes.plot(own.value, own["median"], "o", color=colour(0), markersize=4)
        axes.plot(*[own.value.agg(["min", "max"])] * 2, color=GREY, linestyle=":")
        _scale(axes, "x", parameter)
        _scale(axes, "y", parameter)
        axes.set(xlabel=f"True {parameter.label}", ylabel=f"Fitted {parameter.label}")
    return figure


def _draw_region(axes: Axes, sigma: Floats, alpha: Floats, shade: str, width: float) -> None:
    """Outline the densest region that holds 90% of the draws."""
    logs = np.log([sigma, alpha])
    limits = [np.quantile(v, [0.003, 0.997]) + v.std() * np.array([-0.5, 0.5]) for v in logs]
    counts, *edges = np.histogram2d(logs[0], logs[1], 60, limits)
    density = gaussian_filter(counts, 2.2)
    order = np.argsort(density, axis=None)
    level = density.flat[order[np.searchsorted(counts.flat[order].cumsum(), 0.1 * counts.sum())]]
    x, y = (np.exp((edge[:-1] + edge[1:]) / 2) for edge in edges)
    axes.contour(x, y, density.T, [level], colors=shade, linewidths=width)


def _scale(axes: Axes, which: Literal["x", "y"], parameter: Parameter) -> None:
    axes.set(**{f"{which}scale": parameter.scale, f"{which}label": parameter.label})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    if parameter.scale == "log":
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 60 else (1,)))
    elif parameter.scale == "logit":
        axis.set_ticks([p for p in (0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9) if low < p < high])
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
