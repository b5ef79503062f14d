"""A comparison's files."""

from pathlib import Path

from matplotlib.figure import Figure

from ...data.io.results import result_folder
from ...data.io.tables import write_table
from ..plots.answers import models_figure
from ..plots.style import GREY, colour, panels
from ..reports.pages import write_page
from .result import ComparisonResult


def write_comparison(comparison: ComparisonResult, folder: Path | str) -> None:
    ranked = {name: comparison.predictions[name] for name in comparison.table.model}
    with result_folder(folder, comparison.provenance) as scratch:
        write_table(comparison.table, scratch / "comparison.csv")
        write_page(
            "compare.html",
            scratch / "report.html",
            comparison=comparison,
            provenance=comparison.provenance,
            ranking=_ranking_figure(comparison),
            answers=models_figure(ranked, comparison.data.tasks[0]),
        )


def _ranking_figure(comparison: ComparisonResult) -> Figure:
    table = comparison.table[::-1]
    tests = {"": "One cell left out"}
    if comparison.provenance.settings["folds"]:
        tests["_conditions"] = "Whole conditions left out"
    figure, grid = panels(len(tests), 2, (4.8, 0.6 + 0.4 * len(table)), share=True)
    shades = [colour(0) if kind == "observer" else GREY for kind in table.kind]
    for axes, (suffix, title) in zip(grid, tests.items(), strict=True):
        behind, error = table[f"elpd_diff{suffix}"], table[f"se_diff{suffix}"]
        axes.hlines(table.model, behind - error, behind + error, colors=shades)
        axes.scatter(behind, table.model, c=shades)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set(title=title, xlabel="elpd, less the best model's")
        axes.margins(y=0.2)
    return figure
