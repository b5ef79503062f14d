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
from ..plots import labels
from ..plots.style import data_uri, save
from ..reports.pages import write_page
from . import quality
from .measures import Section
from .tasks.base import Plot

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
        drawn = [_figures(section, analysis.data.simulated) for section in sections]
        for label, own in zip(_study_labels(sections), drawn, strict=True):
            for plot, figure in own:
                if figure:
                    save(figure, scratch / f"{plot.name}-{label}.png")
        write_page(
            "analysis.html",
            scratch / "report.html",
            analysis=analysis,
            sections=list(zip(sections, drawn, strict=True)),
            limits=quality,
            max_rows=MAX_ROWS_SHOWN,
            shown=labels.shown,
            cell=_cell,
            provenance=provenance,
        )


def for_notebook(sections: Sequence[Section], analysis: Any) -> str:
    parts = [f"<p>{html.escape(line.strip('<>'))}</p>" for line in repr(analysis).splitlines()]
    for section in sections:
        for plot, figure in _figures(section, analysis.data.simulated):
            title = html.escape(f"{plot.title} {section.study}")
            if figure:
                parts.append(f'<h4>{title}</h4><img src="{data_uri(figure)}" alt="{title}">')
    return "".join(parts)


def _figures(section: Section, simulated: bool) -> list[tuple[Plot, Figure | None]]:
    drawn = [(p, p.draw(section.tables, section.varying, None)) for p in section.summary.plots]
    for _, figure in drawn:
        if figure and simulated:
            figure.supxlabel(SIMULATED, x=0.99, ha="right", fontsize=9)
    return drawn


def _study_labels(sections: Sequence[Section]) -> list[str]:
    """Each section's study in a file's name. Those that would be alike there are numbered."""
    names = [task_label(each.study) if each.study else "table" for each in sections]
    keys = [(each.summary.name, name.lower()) for each, name in zip(sections, names, strict=True)]
    return [
        f"{name}-{keys[: at + 1].count(key)}" if keys.count(key) > 1 else name
        for at, (name, key) in enumerate(zip(names, keys, strict=True))
    ]


def _cell(value: object) -> str:
    """Three significant figures of a result, and words for a column's name."""
    if isinstance(value, float):
        return "–" if pd.isna(value) else f"{value:.3g}" if abs(value) < 999 else f"{value:,.0f}"
    return labels.words(value) if isinstance(value, str) else str(value)
