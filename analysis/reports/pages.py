"""Self-contained HTML pages. Everything put into a template is escaped."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..plots.style import data_uri


def three_figures(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def write_page(template: str, path: Path, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"data_uri": data_uri, "short": three_figures}
    path.write_text(environment.get_template(template).render(content), encoding="utf-8")
