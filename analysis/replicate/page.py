"""The manual's page of phenomena."""

from math import nan
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ...data.io.tables import write_table
from ...model.listener import ModelListener
from ...parallel import track
from ..plots.colours import colours_of
from ..plots.style import legend, panels, save
from .phenomena import FITTED, Phenomenon, phenomena

INTRODUCTION = """\
# Phenomena

`unbraid replicate -o DIR` writes this page. Each observer is simulated at the group medians fitted
to the nine listeners of Snyder, Carter, Hannon and Alain (2009), who heard one tempo. Only build-up
was in those data. Sequences are ABA_ at 120 ms for 12 cycles unless stated. The rules for
"reproduced" are ours. The model has no effort of attention, so shares of 0.8 and 0.2 stand in for
van Noorden's boundaries.
"""


def simulate_phenomena(seed: int) -> dict[str, list[Phenomenon]]:
    """Each observer's phenomena, by its name."""
    return {
        each.name: [*phenomena(ModelListener(each, values, seed=seed))]
        for each, values in track(FITTED.items(), "Simulating phenomena")
    }


def write_phenomena(found: dict[str, list[Phenomenon]], folder: Path) -> None:
    """Write phenomena.md, phenomena.png and phenomena.csv."""
    rows = [
        {"phenomenon": each.name, "observer": name, "x": x, "model": y, "published": published}
        | {"reproduced": each.reproduced}
        for name, own in found.items()
        for each in own
        for x, y, published in zip(
            each.x, each.model, each.published or [nan] * len(each.x), strict=True
        )
    ]
    write_table(pd.DataFrame(rows), folder / "phenomena.csv")
    save(_figure(found), folder / "phenomena.png")

    lines = [INTRODUCTION]
    for observer, values in FITTED.items():
        lines.append(f"- `{observer.name}`: " + ", ".join(f"{k} {v:g}" for k, v in values.items()))
    lines += ["", "![Each observer beside the published figures](phenomena.png)", ""]
    table = [["Phenomenon", "Published", "Rule", *(f"`{name}`" for name in found)]]
    table.append(["---"] * len(table[0]))
    for same in zip(*found.values(), strict=True):
        first = same[0]
        source = first.source + (f": {_listed(first.published)}" if first.published else "")
        marks = [
            f"**{'' if e.reproduced else 'Not '}reproduced**: {_listed(e.model)}" for e in same
        ]
        table.append(
            [first.name, source, first.rule, *(m.replace("**rep", "**Rep") for m in marks)]
        )
    lines += [f"| {' | '.join(row)} |" for row in table]
    (folder / "phenomena.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _listed(values: list[float]) -> str:
    return ", ".join(f"{value:.2f}" if value < 1 else f"{value:.1f}" for value in values)


def _figure(found: dict[str, list[Phenomenon]]) -> Figure:
    by_phenomenon = list(zip(*found.values(), strict=True))
    figure, grid = panels(len(by_phenomenon), 3, (2.3, 1.9))
    colours = colours_of(list(found))
    for axes, same in zip(grid, by_phenomenon, strict=True):
        first = same[0]
        for name, each in zip(found, same, strict=True):
            axes.plot(each.x, each.model, "o-", color=colours[name], lw=1.2, ms=3, label=name)
        if first.published:
            axes.plot(first.x, first.published, "kD", markersize=3.5, label="Published")
        top = 1 if first.y_name.startswith("Share") else None
        axes.set(title=first.name, xlabel=first.x_name, ylabel=first.y_name, ylim=(0, top))
        axes.set_xticks(first.x)
        axes.margins(x=0.15)
    legend(figure)
    return figure
