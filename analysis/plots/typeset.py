"""Set a finished figure's text for print: its fonts and sizes, and no label over another.

Drawing code need not know how long a user's labels are. They are measured here, and wrapped,
turned or thinned until they fit.
"""

import itertools
import textwrap
from collections.abc import Callable

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from .fonts import families

LABEL_PT, SMALL_PT, RULE_PT = 8.0, 7.0, 0.6
MAX_LINES = 3
# The longest line of a name beside an axis.
TICK_LABEL_IN = 1.3
# The least space between two tick labels that stand side by side.
GAP_PT = 2.5
MAX_PASSES = 3


def typeset(figure: Figure) -> None:
    """Fit the text, and then fix the layout, so that every format shows the same."""
    for axes in figure.axes:
        axes.tick_params(labelsize=SMALL_PT, width=RULE_PT, length=2.5, pad=2)
        axes.tick_params(which="minor", labelsize=SMALL_PT, width=RULE_PT / 1.5, length=1.5)
        axes.spines[:].set_linewidth(RULE_PT)
    for text in figure.findobj(Text):
        text.set_fontsize(min(float(text.get_fontsize()), LABEL_PT))
    use_fonts(figure)
    for axis in _axes_shown(figure):
        _wrap_names(axis, TICK_LABEL_IN * figure.dpi)
    for text in figure.texts:
        _wrap(text, 0.97 * (figure.bbox.height if _is_upright(text) else figure.bbox.width))
    for _ in range(MAX_PASSES):
        _lay_out(figure)
        changed = [*map(_wrap_titles, figure.axes), *map(_space_ticks, _axes_shown(figure))]
        if not any(changed):
            break
    else:
        _lay_out(figure)
    figure.set_layout_engine(None)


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
    lines = [
        line for part in plain.splitlines() for line in textwrap.wrap(part, max(n_characters, 4))
    ]
    if len(lines) > MAX_LINES:
        lines = [*lines[: MAX_LINES - 1], "…" + plain[1 - max(n_characters, 4) :]]
    return "\n".join(lines).replace("$", r"\$")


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


def _wrap(text: Text, room: float) -> bool:
    """Break a text into lines of at most `room` pixels. Returns whether it changed."""
    words = text.get_text()
    is_mathematics = "$" in words.replace(r"\$", "")
    if not words or is_mathematics or _length(text) <= room:
        return False
    longest = max(map(len, words.splitlines()))
    for n_characters in range(min(longest - 1, int(longest * room / _length(text)) + 2), 3, -1):
        text.set_text(wrapped(words, n_characters))
        if _length(text) <= room:
            break
    return text.get_text() != words


def _wrap_titles(axes: Axes) -> bool:
    """A title may overhang its panel a little, into the space between panels."""
    overhang = LABEL_PT * axes.figure.dpi / 72
    width, height = axes.bbox.width + overhang / 2, axes.bbox.height + 2 * overhang
    rooms = {axes.title: width, axes.xaxis.label: width, axes.yaxis.label: height}
    return any([_wrap(text, room) for text, room in rooms.items()])  # noqa: C419 (wrap them all)


def _wrap_names(axis: Axis, room: float) -> None:
    labels = axis.get_majorticklabels()
    if any([_wrap(each, room) for each in labels]):  # noqa: C419 (wrap them all)
        names = [each.get_text() for each in labels]
        axis.set_ticks(axis.get_majorticklocs(), names)


def _space_ticks(axis: Axis) -> bool:
    """Turn crowded names upright, and leave out crowded numbers. Returns whether it did."""
    labels = shown_ticks(axis)
    if not any(_touch(axis, *pair) for pair in itertools.pairwise(labels)):
        return False
    are_names = not all(_is_number(each.get_text()) for each in labels)
    if are_names and _is_across(axis) and not _is_upright(labels[0]):
        axis.set_tick_params(labelrotation=90)
    elif any(each.get_text() for each in axis.get_minorticklabels()):
        axis.set_tick_params(which="minor", label1On=False)
    else:
        step = next(
            step
            for step in itertools.count(2)
            if not any(_touch(axis, *pair) for pair in itertools.pairwise(labels[::step]))
        )
        axis.set_major_locator(FixedLocator([_place(axis, each) for each in labels[::step]]))
    return True


def _touch(axis: Axis, first: Text, second: Text) -> bool:
    gap = GAP_PT * axis.axes.figure.dpi / 72 * (_is_across(axis) and not _is_upright(first))
    return bool(first.get_window_extent().padded(gap).overlaps(second.get_window_extent()))


def _is_number(label: str) -> bool:
    return "$" in label.replace(r"\$", "") or label.strip("+-−%.0123456789e") == ""
