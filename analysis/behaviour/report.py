"""An analysis as tables, figures and a page."""

import html
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ...data.bids import task_label
from ...data.io.results import Provenance, result_folder
from ...data.io.tables import write_table
from ..plots.style import data_uri, save
from ..reports.pages import write_page
from . import figures, quality
from .measures import Section

MAX_ROWS_SHOWN = 200
SIMULATED = "Simulated listeners"


def write(
    folder: Path | str,
    tables: Mapping[str, pd.DataFrame],
    sections: Sequence[Section],
    analysis: Any,
    provenance: Provenance,
) -> None:
    with result_folder(folder, provenance) as scratch:
        for name, table in tables.items():
            write_table(table, scratch / f"{name}.csv")
        drawn = [_figure(section, analysis.data.simulated) for section in sections]
        for name, figure in zip(_figure_names(sections), drawn, strict=True):
            if figure:
                save(figure, scratch / f"{name}.png")
        write_page(
            "analysis.html",
            scratch / "report.html",
            analysis=analysis,
            sections=list(zip(sections, drawn, strict=True)),
            limits=quality,
            max_rows=MAX_ROWS_SHOWN,
            shown=figures.shown,
            provenance=provenance,
        )


def for_notebook(sections: Sequence[Section], analysis: Any) -> str:
    parts = [f"<p>{html.escape(line.strip('<>'))}</p>" for line in repr(analysis).splitlines()]
    for section in sections:
        title = html.escape(f"{section.summary.title} {section.study}")
        if figure := _figure(section, analysis.data.simulated):
            parts.append(f'<h4>{title}</h4><img src="{data_uri(figure)}" alt="{title}">')
    return "".join(parts)


def _figure(section: Section, simulated: bool) -> Figure | None:
    if (figure := section.figure()) and simulated:
        figure.supxlabel(SIMULATED, x=0.99, ha="right", fontsize=9)
    return figure


def _figure_names(sections: Sequence[Section]) -> list[str]:
    """Studies whose names are alike in a file's name are numbered."""
    names = [f"{s.summary.name}-{task_label(s.study) if s.study else 'table'}" for s in sections]
    folded = [name.lower() for name in names]
    return [
        f"{name}-{folded[: at + 1].count(name.lower())}" if folded.count(name.lower()) > 1 else name
        for at, name in enumerate(names)
    ]
