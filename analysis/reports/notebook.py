"""How a result shows in a notebook."""

import html
from collections.abc import Iterable, Mapping

import pandas as pd
from matplotlib.figure import Figure

from ..plots.style import data_uri, stamp

MAX_ROWS = 30


def notebook_html(
    lines: Iterable[object],
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Figure],
    caveat: str = "",
) -> str:
    """Paragraphs, and then tables and figures by their titles. Empty tables are left out."""
    parts = [f"<p>{html.escape(str(line))}</p>" for line in lines]
    for title, table in tables.items():
        if len(table):
            shown = table.to_html(index=False, max_rows=MAX_ROWS, float_format=_number, na_rep="–")
            parts.append(f"<h4>{html.escape(title)}</h4>{shown}")
    for title, figure in figures.items():
        name = html.escape(title)
        parts.append(f'<h4>{name}</h4><img src="{data_uri(stamp(figure, caveat))}" alt="{name}">')
    return "".join(parts)


def _number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 100 else f"{value:,.1f}"
