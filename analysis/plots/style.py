"""What all figures share. Reports use no pyplot, so a notebook's own settings are left alone."""

import base64
import io
import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from .fonts import drawable, families

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31"]
GREY = "#999999"
DPI = 120


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def literal(text: str) -> str:
    """A user's text, kept from being read as mathematics or drawn as empty boxes."""
    return drawable(text).replace("$", r"\$")


def tidy(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def new_axes() -> Axes:
    """For a plot that was given none. They come from pyplot, so that a notebook shows them."""
    from matplotlib import pyplot

    return tidy(pyplot.subplots(layout="constrained")[1])


def panels(
    n_panels: int, max_columns: int, size_in: tuple[float, float], share: bool = False
) -> tuple[Figure, list[Axes]]:
    """A grid of equal panels, each `size_in` wide and high."""
    n_rows = math.ceil(n_panels / max_columns)
    n_columns = math.ceil(n_panels / n_rows)
    size = max(size_in[0] * n_columns, 6.0), size_in[1] * n_rows + 0.6
    figure = Figure(figsize=size, layout="constrained")
    grid = [tidy(figure.add_subplot(n_rows, n_columns, at + 1)) for at in range(n_panels)]
    for at, axes in enumerate(grid):
        if share and at % n_columns:
            axes.tick_params(labelleft=False)
    return figure, grid


def save(figure: Figure, path: Path) -> None:
    _with_fonts(figure).savefig(path, dpi=DPI)


def data_uri(figure: Figure) -> str:
    buffer = io.BytesIO()
    _with_fonts(figure).savefig(buffer, format="png", dpi=DPI)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _with_fonts(figure: Figure) -> Figure:
    for text in figure.findobj(Text):
        text.set_fontfamily(families())
    return figure
