"""Reading figures back: the boxes of their labels, and the text of their files."""

import itertools
from xml.etree import ElementTree

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text


def drawn_labels(figure):
    """Each text that the figure really draws, with its box."""
    labels, renderer = {}, RendererAgg(*figure.bbox.size.astype(int), figure.dpi)
    draw = Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            labels[text] = text.get_text(), Text.get_window_extent(text, renderer).frozen()

    Text.draw = recording
    try:
        figure.draw(renderer)
    finally:
        Text.draw = draw
    return list(labels.values())


def misprints(figure):
    """Pairs of labels that overlap, and labels that run off the figure, by over half a pixel."""
    labels = [(words, box.padded(-0.5)) for words, box in drawn_labels(figure)]
    cut_off = [words for words, box in labels if figure.bbox.count_contains(box.corners()) < 4]
    pairs = itertools.combinations(labels, 2)
    return cut_off + [(a, b) for (a, first), (b, second) in pairs if first.overlaps(second)]


def svg_text(path):
    """The strings that an editor would let one change."""
    elements = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(each.itertext()) for each in elements]
