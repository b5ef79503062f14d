"""The manual's page of phenomena."""

from collections.abc import Mapping
from math import nan
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ...data.io.tables import write_table
from ...model.listener import ModelListener
from ...model.observers import ADAPTING, Observer
from ...parallel import track
from ..plots.colours import colours_of
from ..plots.style import legend, panels, save
from .long_phenomena import FITTED_TO_RANKIN, long_phenomena
from .phenomena import FITTED, Phenomenon, phenomena

INTRODUCTION = """\
# Phenomena

`unbraid replicate -o DIR` writes this page. An effect is *fitted* if its published figures were in
the data that gave the observer's values, and otherwise a *forecast*. The rules for "reproduced" are
ours. We knew of the context effect and of entrainment when we chose the form of `adapting`, so
those two forecasts test its values, and not its form.

![Each observer beside the published figures](phenomena.png)
"""
SHORT = """\
## Short trials

Each observer is simulated at the group medians fitted to the single reports of Snyder, Carter,
Hannon and Alain's (2009) nine listeners, who heard one tempo. Sequences are ABA_ at 120 ms for 12
cycles unless stated. The model has no effort of attention, so shares of 0.8 and 0.2 stand in for
van Noorden's boundaries.
"""
LONG = """\
## Minutes of held keys

One `adapting` listener is simulated at the group medians fitted to Rankin, Sussman and Rinzel's
(2015) 16 listeners. Sequences are ABA_ at 125 ms for four minutes. The published figures pool
listeners who differ widely. [Bistability](bistability.md) compares them with simulated groups.
"""
# How a number on each kind of x axis is labelled: the factor, and the unit.
X_UNITS = {
    "Onset interval (s)": (1000, "ms"),
    "Cycles": (1, "cycles"),
    "Separation (st)": (1, "st"),
}


def simulate_phenomena(seed: int) -> dict[str, list[Phenomenon]]:
    """Each observer's phenomena, by its name. Only `adapting` was fitted to long trials."""
    found = {
        each.name: [*phenomena(ModelListener(each, values, seed=seed))]
        for each, values in track(FITTED.items(), "Simulating phenomena")
    }
    found[ADAPTING.name] += long_phenomena(ModelListener(ADAPTING, FITTED_TO_RANKIN, seed=seed))
    return found


def write_phenomena(found: dict[str, list[Phenomenon]], folder: Path) -> None:
    """Write phenomena.md, phenomena.png and phenomena.csv."""
    rows = [
        {"phenomenon": each.name, "observer": name, "x": x, "model": y, "published": published}
        | {"reproduced": each.reproduced, "fitted": each.is_fitted}
        for name, own in found.items()
        for each in own
        for x, y, published in zip(
            each.x, each.model, each.published or [nan] * len(each.x), strict=True
        )
    ]
    write_table(pd.DataFrame(rows), folder / "phenomena.csv")
    by_name: dict[str, dict[str, Phenomenon]] = {}
    for observer, own in found.items():
        for each in own:
            by_name.setdefault(each.name, {})[observer] = each
    save(_figure([*by_name.values()]), folder / "phenomena.png")

    short = [same for same in by_name.values() if len(same) == len(found)]
    long = [same for same in by_name.values() if len(same) < len(found)]
    lines = [INTRODUCTION, SHORT, *(_values(*each) for each in FITTED.items()), "", *_table(short)]
    lines += ["", LONG, _values(ADAPTING, FITTED_TO_RANKIN), "", *_table(long)]
    (folder / "phenomena.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _values(observer: Observer, values: Mapping[str, float]) -> str:
    return f"- `{observer.name}`: " + ", ".join(f"{k} {v:g}" for k, v in values.items())


def _table(by_observer: list[dict[str, Phenomenon]]) -> list[str]:
    table = [["Phenomenon", "Published", "Rule", *(f"`{name}`" for name in by_observer[0])]]
    table.append(["---"] * len(table[0]))
    for same in by_observer:
        first = next(iter(same.values()))
        source = first.source + (f": {_listed(first, first.published)}" if first.published else "")
        verdicts = {True: "Reproduced", False: "Not reproduced"}
        marks = [f"**{verdicts[e.reproduced]}**: {_listed(e, e.model)}" for e in same.values()]
        name = f"{first.name} ({'fitted' if first.is_fitted else 'forecast'})"
        table.append([name, source, first.rule, *marks])
    return [f"| {' | '.join(row)} |" for row in table]


def _listed(phenomenon: Phenomenon, values: list[float]) -> str:
    """Such as "0.95 at 60 ms; 0.87 at 80 ms"."""
    factor, unit = X_UNITS.get(phenomenon.x_name, (1, ""))
    own_unit = {"Semitones": " st", "Seconds": " s"}.get(phenomenon.y_name, "")
    return "; ".join(
        f"{value:.{2 if value < 1 else 1}f}{own_unit} "
        + (f"at {x * factor:g} {unit}" if isinstance(x, int | float) else f"({x})")
        for x, value in zip(phenomenon.x, values, strict=True)
    )


def _figure(by_observer: list[dict[str, Phenomenon]]) -> Figure:
    colours = colours_of([each.name for each in FITTED])
    drawn = [same for same in by_observer if all(len(each.x) > 1 for each in same.values())]
    figure, grid = panels(len(drawn), 3, (2.3, 1.9))
    for axes, same in zip(grid, drawn, strict=True):
        first = next(iter(same.values()))
        has_names = isinstance(first.x[0], str)
        x = [str(each).replace(", ", "\n") for each in first.x] if has_names else first.x
        for name, each in same.items():
            style = "o" if has_names else "o-"
            axes.plot(x, each.model, style, color=colours[name], lw=1.2, ms=3, label=name)
        if first.published:
            axes.plot(x, first.published, "kD", ms=3.5, fillstyle="none", label="Published")
        top = 1 if first.y_name.startswith("Share") else None
        axes.set_xticks(x)
        axes.margins(x=0.15)
        title = f"{first.name} ({'fitted' if first.is_fitted else 'forecast'})"
        axes.set(title=title, xlabel=first.x_name, ylabel=first.y_name, ylim=(0, top))
    legend(figure)
    return figure
