"""A comparison's files."""

from pathlib import Path

from ...data.io.results import result_folder
from ...data.io.tables import write_table
from ..plots.answers import Roles, models_figure
from ..plots.colours import one_palette
from ..plots.ranking import ranking_figure
from ..reports.pages import write_page
from .result import ComparisonResult


def write_comparison(comparison: ComparisonResult, folder: Path | str) -> None:
    ranked, task = comparison.ranked_predictions, comparison.data.tasks[0]
    best = next(iter(ranked.values()))
    roles = Roles.of(best, task).by_model(best)
    with result_folder(folder, comparison.provenance) as scratch, one_palette():
        write_table(comparison.table, scratch / "comparison.csv")
        write_page(
            "compare.html",
            scratch / "report.html",
            caveat=comparison.caveat,
            comparison=comparison,
            provenance=comparison.provenance,
            ranking=ranking_figure(comparison.table),
            answers=models_figure(ranked, task, roles),
            roles=roles,
        )
