"""Self-contained HTML pages. Everything put into a template is escaped."""

import itertools
import re
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from ..plots.labels import axis_label, words
from ..plots.style import png_uri, save, stamp

# How large a page shows its figures: about 1.4 times their size in print.
PIXELS_PER_IN = 135


def three_figures(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def write_page(template: str, path: Path, caveat: str = "", **content: Any) -> None:
    """Write a page, and beside it the files of each figure that it shows, above any `caveat`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"short": three_figures, "axis_label": axis_label, "words": words}
    environment.filters["published"] = partial(_published, path.parent, caveat)
    path.write_text(environment.get_template(template).render(content), encoding="utf-8")


def _published(folder: Path, caveat: str, figure: Figure, name: str) -> dict[str, object]:
    """Save a figure under `name`, unless it has been saved. Returns what the page shows of it."""
    if not (folder / f"{figure.get_label()}.png").exists():
        stem = "figure-" + "-".join(re.findall("[a-z0-9]+", name.lower()))
        stems = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        free = next(path for each in stems if not (path := folder / f"{each}.png").exists())
        save(stamp(figure, caveat), free)
    return {
        "stem": figure.get_label(),
        "uri": png_uri((folder / f"{figure.get_label()}.png").read_bytes()),
        "width": round(figure.get_figwidth() * PIXELS_PER_IN),
    }
