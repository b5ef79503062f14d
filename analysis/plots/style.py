"""What all figures share. Reports use no pyplot, so a notebook's own settings are left alone."""

import base64
import copy
import io
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from ...errors import InputError
from .colours import AMBER, BLUE, GREEN, PINK, SKY, VERMILION, one_palette
from .colours import GREY as GREY
from .fonts import drawable, families
from .typeset import (
    COLUMN_IN,
    LABEL_PT,
    PAGE_IN,
    SMALL_PT,
    TALLEST_IN,
    grow,
    rewrite,
    typeset,
    typeset_panel,
    use_fonts,
    wrapped,
)

COLOURS = [BLUE, VERMILION, GREEN, PINK, AMBER, SKY, "#000000", "#8C6D31"]
# A figure that asks for more than this gets both columns.
WIDEST_FOR_A_COLUMN_IN = 5.0
# Text does not shrink with a figure, so its height shrinks by no more than this.
LEAST_HEIGHT_SHARE = 0.7
PRINT_DPI, SCREEN_DPI = 300, 130
LEGEND_CHARACTERS = 44

# Text stays text, and the same figure gives the same bytes.
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "unbraid",
    "savefig.bbox": "standard",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
_METADATA: dict[str, dict[str, None]] = {
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
    ".png": {},
}


def colour(index: int) -> str:
    """For things that are only numbered, such as streams. Named things use `colours_of`."""
    return COLOURS[index % len(COLOURS)]


def literal(text: str) -> str:
    """A user's text, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def tidy(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def new_axes() -> Axes:
    """For a plot that was given none. They come from pyplot, so that a notebook shows them."""
    from matplotlib import pyplot

    return tidy(pyplot.subplots(layout="constrained")[1])


@contextmanager
def plotting_on(ax: Axes | None, caveat: str = "") -> Iterator[Axes]:
    """Yield a user's axes, or new ones above the `caveat`. Their text is fitted afterwards."""
    axes = ax or new_axes()
    with one_palette(axes.get_figure(root=True)):
        yield axes
    with _printing():
        typeset_panel(axes)
    if ax is None and isinstance(axes.figure, Figure):
        stamp(axes.figure, caveat)


def new_figure(width_in: float, height_in: float) -> Figure:
    """A figure of about that shape, one or two columns wide."""
    return Figure(figsize=_print_size(width_in, height_in), layout="constrained")


def panels(
    n_panels: int, max_columns: int, size_in: tuple[float, float], share: bool = False
) -> tuple[Figure, list[Axes]]:
    """A grid of equal panels, each about `size_in` wide and high.

    With `share`, only the first of each row has numbers on its y axis.
    """
    n_rows = math.ceil(n_panels / max_columns)
    n_columns = math.ceil(n_panels / n_rows)
    figure = new_figure(size_in[0] * n_columns, size_in[1] * n_rows + 0.4)
    grid = [tidy(figure.add_subplot(n_rows, n_columns, at + 1)) for at in range(n_panels)]
    for at, axes in enumerate(grid):
        if share and at % n_columns:
            axes.tick_params(labelleft=False)
    return figure, grid


def legend(owner: Figure | SubFigure | Axes, entries: Mapping[str, Any] | None = None) -> None:
    """A key to `entries`, or else to the labelled artists, each label once.

    A figure's stands above its panels, in as many columns as fit. That of a user's axes is inside.
    """
    if entries is None:
        grid = [owner] if isinstance(owner, Axes) else owner.axes
        pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in grid)
        entries = {label: handle for own in pairs for handle, label in own}
    if not entries:
        return
    handles, labels = [*entries.values()], [wrapped(each, LEGEND_CHARACTERS) for each in entries]
    if isinstance(owner, Axes):
        owner.legend(handles, labels, frameon=False, fontsize="small")
        return
    style: dict[str, Any] = {"loc": "outside upper center", "frameon": False, "borderpad": 0.1}
    style |= {"columnspacing": 1.2, "handlelength": 1.6, "handletextpad": 0.5}
    style["prop"] = {"size": SMALL_PT, "family": families("".join(labels))}
    for n_columns in sorted({math.ceil(len(labels) / n) for n in range(1, len(labels) + 1)})[::-1]:
        trial = owner.legend(handles, [*map(drawable, labels)], ncols=n_columns, **style)
        fits = trial.get_window_extent().width < 0.98 * owner.bbox.width
        trial.remove()
        if fits:
            break
    key = owner.legend(handles, labels, ncols=n_columns, **style)
    if isinstance(owner, Figure):
        grow(owner, key.get_window_extent().height)


def stamp(figure: Figure, warning: str) -> Figure:
    """Put words such as "Simulated listeners" under a figure, so that they travel with it."""
    engine = figure.get_layout_engine()
    if warning and isinstance(engine, ConstrainedLayoutEngine):
        strip = 1.5 * SMALL_PT / 72 / figure.get_figheight()
        bottom = strip
        # A label of all the x axes would stay at the figure's edge, so it is placed by hand.
        for text in figure.texts:
            if text.get_text() == figure.get_supxlabel():
                text.set(y=strip, in_layout=False)
                bottom += 1.5 * LABEL_PT / 72 / figure.get_figheight()
        engine.set(rect=(0, bottom, 1, 1 - bottom))
        figure.text(0.99, strip / 2, warning, size=SMALL_PT, ha="right", va="center", color="0.35")
    return figure


def save(figure: Figure, path: Path) -> None:
    """Write one of our figures as the PNG file `path`, and as SVG and PDF beside it."""
    figure.set_label(path.stem)  # by which a page finds the files
    figure.set_size_inches(_print_size(*figure.get_size_inches()))
    with _printing():
        with_codes = _with_codes(figure)
        for each in {figure, with_codes}:
            typeset(each)
        for suffix in _METADATA:
            _write(figure if suffix == ".svg" else with_codes, path.with_suffix(suffix))


def save_figure(figure: Figure, path: Path | str) -> None:
    """Write a figure of your own at its own size, with text that can be edited.

    Parameters
    ----------
    figure
        Any Matplotlib figure, such as one whose axes you gave to a result's ``plot_…`` methods.
    path
        Ends in .svg, .pdf or .png (300 dots per inch).

    Examples
    --------
    >>> save_figure(result.plot_effects().figure, "effects.pdf")  # doctest: +SKIP
    """
    if (suffix := (path := Path(path)).suffix.lower()) not in _METADATA:
        raise InputError(f"{path} must end in one of {', '.join(_METADATA)}.")
    with _printing():
        use_fonts(figure, own_first=True)
        _write(figure if suffix == ".svg" else _with_codes(figure), path)


def data_uri(figure: Figure) -> str:
    """One of our figures as a picture for a notebook."""
    figure.set_size_inches(_print_size(*figure.get_size_inches()))
    with _printing():
        typeset(figure := _with_codes(figure))
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=SCREEN_DPI)
    return png_uri(buffer.getvalue())


def png_uri(content: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(content).decode()


def _print_size(width_in: float, height_in: float) -> tuple[float, float]:
    width = PAGE_IN if width_in > WIDEST_FOR_A_COLUMN_IN else COLUMN_IN
    share = min(1, max(width / width_in, LEAST_HEIGHT_SHARE))
    return width, min(height_in * share, TALLEST_IN)


@contextmanager
def _printing() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        # An SVG file keeps such characters for its viewer to draw, and `drawable` tells the user.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _with_codes(figure: Figure) -> Figure:
    """The figure, or a copy with codes in place of any characters that no font has."""
    use_fonts(figure, own_first=True)
    if all(drawable(text.get_text()) == text.get_text() for text in figure.findobj(Text)):
        return figure
    rewrite(figure := copy.deepcopy(figure), drawable)
    return figure


def _write(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=PRINT_DPI, metadata=_METADATA[path.suffix.lower()])
