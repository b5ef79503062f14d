"""The command that summarises answers without a model."""

from typing import Annotated

import typer
from typer import Option

from . import options

app = typer.Typer()


@app.command()
def analyse(
    data: options.Data,
    out: options.Out,
    answers: options.Answers = "",
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep groups or sessions apart.")
    ] = None,
) -> None:
    """Report d′, stream reports, build-up, thresholds and the quality of the data."""
    from ..analysis.behaviour.report import write_analysis
    from ..analysis.behaviour.summary import analyse
    from ..data.io.results import check_folder
    from ..data.trials.answers import parse_coding

    check_folder(out, "analyse")
    analysis = analyse(data, parse_coding(answers), by)
    write_analysis(analysis, out)
    for line in (*analysis.notes, *analysis.flags):
        print(line)
    print(f"Analysed {analysis.n_listeners} listener(s). Open {out / 'report.html'}.")
