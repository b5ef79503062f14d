"""A recovery study's files."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.stats import binom

from ...data.ids import GROUP
from ...data.io.results import result_folder
from ...data.io.tables import write_table
from ..plots.parameters import recovery_figure
from ..plots.power import power_figure
from ..plots.style import GREY, colour, panels
from ..reports.pages import write_page
from .result import AIMS, NAMES, RecoveryResult

N_RANK_BINS = 10


def write_recovery(recovery: RecoveryResult, folder: Path | str) -> None:
    """Write recovery.csv, coverage.csv, precision.csv and report.html."""
    main = recovery.main
    logs = {name: np.log(main[main.parameter == name][["value", "median"]]) for name in NAMES}
    with result_folder(folder, recovery.provenance) as scratch:
        write_table(recovery.rows, scratch / "recovery.csv")
        for name in "coverage", "precision", "power":
            if len(table := getattr(recovery, name)):
                write_table(table, scratch / f"{name}.csv")
        write_page(
            "recover.html",
            scratch / "report.html",
            recovery=recovery,
            provenance=recovery.provenance,
            r={name: own.corr().iloc[0, 1] for name, own in logs.items()},
            recovered=recovery_figure(
                main, [p for p in recovery.population.free if p.shapes_clustering]
            ),
            power=power_figure(recovery.forecasts) if recovery.forecasts else None,
            precision=_precision_figure(recovery),
            ranks=_rank_figure(recovery) if any(recovery.rows.population == "prior") else None,
        )


def _precision_figure(recovery: RecoveryResult) -> Figure:
    figure, grid = panels(4, 2, (4.8, 2.7))
    size, table = recovery.main.iloc[0], recovery.precision
    views = [
        ("A listener's", "n_trials", "Trials a listener", table.n_listeners == size.n_listeners),
        ("The group's", "n_listeners", "Listeners", table.n_trials == size.n_trials),
    ]
    for row, (whose, x, x_name, chosen) in enumerate(views):
        for axes, name, symbol in zip(grid[2 * row :], NAMES, "σα", strict=False):
            own = table[chosen & (table.parameter == name) & ((table.of == GROUP) == bool(row))]
            axes.semilogx(own[x], own.factor, "o-", color=colour(0))
            if not row:
                axes.axhline(AIMS[name], color=GREY, linestyle=":")
            axes.set(
                title=f"{whose} {symbol}",
                xlabel=x_name,
                ylabel="Within a factor of",
                ylim=(1, None),
            )
            axes.set_xticks(own[x], own[x].astype(str))
            axes.xaxis.set_minor_locator(NullLocator())
    return figure


def _rank_figure(recovery: RecoveryResult) -> Figure:
    parameters = recovery.population.free
    figure, grid = panels(len(parameters), 3, (3.4, 2.4))
    rows = recovery.rows[
        (recovery.rows.population == "prior") & (recovery.rows.participant != GROUP)
    ]
    for axes, parameter in zip(grid, parameters, strict=True):
        ranks = rows["rank"][rows.parameter == parameter.name]
        axes.axhspan(*binom.interval(0.95, len(ranks), 1 / N_RANK_BINS), color=GREY, alpha=0.3)
        axes.hist(ranks, N_RANK_BINS, range=(0, 1), color=colour(0), alpha=0.8, edgecolor="white")
        axes.set(title=parameter.symbol, xlabel="Rank of the truth", ylabel="Listeners")
    return figure
