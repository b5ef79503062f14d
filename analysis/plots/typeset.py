"""Set a finished figure's text for print: its fonts and sizes, and no label over another.

Drawing code need not know how long a user's labels are. They are measured here, and wrapped,
turned or thinned until they fit.
"""

import itertools
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from .fonts import families

LABEL_PT, SMALL_PT, RULE_PT = 8.0, 7.0, 0.6
MM_PER_IN = 25.4
# One column of a journal's page, both columns, and the page's height.
COLUMN_IN, PAGE_IN, TALLEST_IN = 85 / MM_PER_IN, 174 / MM_PER_IN, 230 / MM_PER_IN
MAX_LINES, ROW_SPACING = 3, 1.2
# A name beside an axis may take this share of its panel's place, within these limits.
NAME_SHARE, NAME_LIMITS_IN = 0.42, (0.7, 1.6)
# The least space between two tick labels that stand side by side.
GAP_PT = 2.5
MAX_PASSES = 3

# A line may end at a space that leaves no number alone, or after a mark within an id.
_BREAKS = re.compile(r"((?<!\d) +(?!\d+$)|(?<=[-_/\]])(?=\D))")


def typeset(figure: Figure) -> None:
    """Fit the text, and then fix the layout, so that every format shows the same."""
    for axes in figure.axes:
        axes.tick_params(labelsize=SMALL_PT, width=RULE_PT, length=2.5, pad=2)
        axes.tick_params(which="minor", labelsize=SMALL_PT, width=RULE_PT / 1.5, length=1.5)
        axes.spines[:].set_linewidth(RULE_PT)
    for text in figure.findobj(Text):
        text.set_fontsize(min(float(text.get_fontsize()), LABEL_PT))
    use_fonts(figure)
    for text in figure.texts:
        _wrap(text, 0.97 * (figure.bbox.height if _is_upright(text) else figure.bbox.width))
    unbroken = {text: text.get_text() for axes in figure.axes for text in _titles(axes)}
    with _growing(figure):
        for axis in _axes_shown(figure):
            _wrap_names(axis)
    for _ in range(MAX_PASSES):
        _lay_out(figure)
        if _grow_for_rows(figure):
            _lay_out(figure)
        rooms = {text: room for axes in figure.axes for text, room in _titles(axes).items()}
        with _growing(figure):
            changed = [_wrap(text, room, unbroken[text]) for text, room in rooms.items()]
            changed += map(_space_ticks, _axes_shown(figure))
        if not any(changed):
            break
    else:
        _lay_out(figure)
    figure.set_layout_engine(None)


def typeset_panel(axes: Axes) -> None:
    """Fit the names on a user's axes, and leave their sizes and layout alone."""
    use_fonts(axes, own_first=True)
    for axis in axes.xaxis, axes.yaxis:
        _wrap_names(axis)
    if _are_names(shown_ticks(axes.xaxis)):
        _space_ticks(axes.xaxis)


def use_fonts(artist: Artist, own_first: bool = False) -> None:
    """Give all text the fonts that its scripts need, after those that it has if `own_first`."""
    for axis in artist.findobj(Axis):
        axis.get_ticklabels()  # which are only filled in on demand
    texts = artist.findobj(Text)
    needed = families("".join(text.get_text() for text in texts))
    for text in texts:
        names = [*text.get_fontfamily(), *needed] if own_first else [*needed, "sans-serif"]
        text.set_fontfamily(list(dict.fromkeys(names)))


def rewrite(figure: Figure, change: Callable[[str], str]) -> None:
    """Apply `change` to all of a figure's text."""
    for axis in _axes_shown(figure):
        names = [text.get_text() for text in axis.get_majorticklabels()]
        if (changed := [*map(change, names)]) != names:
            axis.set_ticks(axis.get_majorticklocs(), changed)
    for text in figure.findobj(Text):
        text.set_text(change(text.get_text()))


def shown_ticks(axis: Axis) -> list[Text]:
    """The tick labels that are drawn, in order along the axis."""
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    labels = [*axis.get_majorticklabels(), *axis.get_minorticklabels()]
    inside = [each for each in labels if low - slack <= _place(axis, each) <= high + slack]
    return sorted((each for each in inside if each.get_text()), key=lambda t: _place(axis, t))


def wrapped(words: str, n_characters: int) -> str:
    """On up to three lines. What is longer loses its middle, since ids differ at their ends."""
    plain = words.replace(r"\$", "$")
    wrapper = textwrap.TextWrapper(max(n_characters, 4))
    wrapper.wordsep_re = _BREAKS
    lines = [line for part in plain.splitlines() for line in wrapper.wrap(part)]
    if len(lines) > MAX_LINES:
        lines = [*lines[: MAX_LINES - 1], "…" + plain.replace("\n", " ")[1 - wrapper.width :]]
    return "\n".join(lines).replace("$", r"\$")


def grow(figure: Figure, pixels: float) -> None:
    """Make a figure taller, up to a page."""
    figure.set_figheight(min(figure.get_figheight() + max(pixels, 0) / figure.dpi, TALLEST_IN))


@contextmanager
def _growing(figure: Figure) -> Iterator[None]:
    """Add the height that text gains, so that it is not taken from the panels."""

    def heights() -> float:
        rows: dict[int, float] = {}
        for axes in figure.axes:
            names = max(map(_height, axes.get_xticklabels()), default=0)
            row = place.rowspan.start if (place := axes.get_subplotspec()) else 0
            rows[row] = max(
                rows.get(row, 0), _height(axes.title) + names + _height(axes.xaxis.label)
            )
        return sum(rows.values())

    before = heights()
    yield
    grow(figure, heights() - before)


def _grow_for_rows(figure: Figure) -> bool:
    """Make room for names down a y axis, which unlike numbers cannot be inferred if left out."""
    lacking = [0.0]
    for axes in figure.axes:
        if _are_names(labels := shown_ticks(axes.yaxis)) and _is_crowded(axes.yaxis, labels):
            needed = ROW_SPACING * (len(labels) + 0.5) * max(map(_height, labels))
            lacking.append((needed - axes.bbox.height) * _grid_of(axes)[0])
    before = figure.get_figheight()
    grow(figure, max(lacking))
    return figure.get_figheight() > before


def _grid_of(axes: Axes) -> tuple[int, int]:
    place = axes.get_subplotspec()
    return place.get_geometry()[:2] if place else (1, 1)


def _height(text: Text) -> float:
    return float(text.get_window_extent().height) if text.get_text() else 0.0


def _lay_out(figure: Figure) -> None:
    if engine := figure.get_layout_engine():
        engine.execute(figure)


def _axes_shown(figure: Figure) -> list[Axis]:
    return [axis for axes in figure.axes if axes.axison for axis in (axes.xaxis, axes.yaxis)]


def _is_across(axis: Axis) -> bool:
    return axis is axis.axes.xaxis


def _place(axis: Axis, label: Text) -> float:
    return float(label.get_unitless_position()[not _is_across(axis)])


def _is_upright(text: Text) -> bool:
    return bool(text.get_rotation() % 180 == 90)


def _length(text: Text) -> float:
    box = text.get_window_extent()
    return float(box.height if _is_upright(text) else box.width)


def _wrap(text: Text, room: float, unbroken: str | None = None) -> bool:
    """Break a text into lines of at most `room` pixels. Returns whether it changed."""
    before = text.get_text()
    if not before or _is_mathematics(before) or _length(text) <= room:
        return False
    longest = max(map(len, before.splitlines()))
    for n_characters in range(min(longest - 1, int(longest * room / _length(text)) + 2), 3, -1):
        text.set_text(wrapped(unbroken or before, n_characters))
        if _length(text) <= room:
            break
    return text.get_text() != before


def _titles(axes: Axes) -> dict[Text, float]:
    """Each with its room. It may overhang its panel a little, into the space between panels."""
    overhang = LABEL_PT * axes.figure.dpi / 72
    width, height = axes.bbox.width + overhang / 2, axes.bbox.height + 2 * overhang
    return {axes.title: width, axes.xaxis.label: width, axes.yaxis.label: height}


def _wrap_names(axis: Axis) -> None:
    figure, (n_rows, n_columns) = axis.axes.figure, _grid_of(axis.axes)
    cell = figure.bbox.height / n_rows if _is_across(axis) else figure.bbox.width / n_columns
    room = figure.dpi * float(np.clip(NAME_SHARE * cell / figure.dpi, *NAME_LIMITS_IN))
    labels = axis.get_majorticklabels()
    if any([_wrap(each, room) for each in labels]):  # noqa: C419 (wrap them all)
        names = [each.get_text() for each in labels]
        axis.set_ticks(axis.get_majorticklocs(), names)


def _space_ticks(axis: Axis) -> bool:
    """Turn crowded names upright, and leave out crowded numbers. Returns whether it did."""
    labels = shown_ticks(axis)
    if not _is_crowded(axis, labels):
        return False
    if _are_names(labels) and _is_across(axis) and not _is_upright(labels[0]):
        axis.set_tick_params(labelrotation=90)
    elif any(each.get_text() for each in axis.get_minorticklabels()):
        axis.set_tick_params(which="minor", label1On=False)
    else:
        step = next(n for n in itertools.count(2) if not _is_crowded(axis, labels[::n]))
        first = (
            step // 2 if _are_names(labels) else 0
        )  # a tall name at the end meets the other axis
        axis.set_major_locator(FixedLocator([_place(axis, each) for each in labels[first::step]]))
    return True


def _is_crowded(axis: Axis, labels: list[Text]) -> bool:
    side_by_side = _is_across(axis) and not any(map(_is_upright, labels[:1]))
    gap = side_by_side * GAP_PT * axis.axes.figure.dpi / 72
    boxes = (each.get_window_extent() for each in labels)
    return any(first.padded(gap).overlaps(second) for first, second in itertools.pairwise(boxes))


def _are_names(labels: list[Text]) -> bool:
    texts = (each.get_text() for each in labels)
    return any(text.strip("+-−%.0123456789e") and not _is_mathematics(text) for text in texts)


def _is_mathematics(words: str) -> bool:
    return "$" in words.replace(r"\$", "")
