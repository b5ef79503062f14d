"""An analysis as tables, figures and a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ...data.bids import task_label
from ...data.io.results import result_folder
from ...data.io.tables import write_table
from ..plots.style import save
from ..reports.pages import write_page
from . import figures, quality
from .measures import Measure
from .summary import Analysis

MAX_ROWS_SHOWN = 200


@dataclass(frozen=True, eq=False)
class Section:
    """One study's measure. `group` has each condition's mean and SD over listeners."""

    kind: str
    study: str
    figure: Figure | None
    varying: list[str]
    group: pd.DataFrame
    listeners: pd.DataFrame


def write_analysis(analysis: Analysis, folder: Path | str) -> None:
    measures = {
        "dprime": (analysis.d_primes, "d_prime"),
        "reports": (analysis.reports, "share_two"),
        "buildup": (analysis.build_up, "share_two"),
        "thresholds": (analysis.thresholds, "threshold_soa_s"),
    }
    with result_folder(folder, analysis.provenance) as scratch:
        sections: list[Section] = []
        for kind, (measure, column) in measures.items():
            write_table(_marked(measure.table, analysis), scratch / f"{kind}.csv")
            sections += _sections(kind, measure, column)
        write_table(_marked(analysis.quality, analysis), scratch / "quality.csv")
        for section in sections:
            if section.figure:
                if analysis.simulated:
                    section.figure.suptitle("Simulated listeners", x=0.99, ha="right", fontsize=9)
                name = task_label(section.study) if section.study else "table"
                save(section.figure, scratch / f"{section.kind}-{name}.png")
        write_page(
            "analysis.html",
            scratch / "report.html",
            analysis=analysis,
            sections=sections,
            limits=quality,
            max_rows=MAX_ROWS_SHOWN,
            shown=figures.shown,
            provenance=analysis.provenance,
        )


def _marked(table: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    return table.assign(simulated=True) if analysis.simulated else table


def _sections(kind: str, measure: Measure, column: str) -> Iterator[Section]:
    for study, table in measure.table.groupby("study"):
        varying = [name for name in measure.conditions if table[name].nunique(dropna=False) > 1]
        if kind == "dprime":
            figure = figures.bars(table, varying, column, "d′")
        elif kind == "thresholds":
            figure = figures.bars(table, varying, column, "Onset interval at splitting (s)")
        else:
            figure = figures.shares(table, varying, "time_s" if kind == "buildup" else None)
        cells = table.groupby(varying or "study", dropna=False)[column]
        group = cells.agg(n="count", mean="mean", sd="std").reset_index()
        yield Section(kind, study, figure, varying, group, table)
