"""Commands that build and look after datasets."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..errors import InputError
from . import options

app = typer.Typer()


@app.command("import")
def import_(
    files: Annotated[list[Path], Argument(metavar="FILES...", help="PsychoPy's CSV or TSV files.")],
    out: options.Out,
    column: Annotated[
        list[str] | None,
        Option(metavar="NAME=COLUMN", help="Where a value is, such as response=key_resp.keys."),
    ] = None,
    value: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A value that the files lack, such as soa_s=0.1."),
    ] = None,
    answers: Annotated[
        str, Option(metavar="CODING", help="What the keys meant, such as f=same,j=different.")
    ] = "",
    study: Annotated[
        str | None,
        Option(
            "--study",
            metavar="STUDY",
            help="Gives the paradigm, and the values that its conditions share. "
            "Default: three-stream if there is a column `different`, and otherwise galloping.",
        ),
    ] = None,
) -> None:
    """Make a dataset from files written by PsychoPy Builder or by other scripts."""
    from ..data.trials.answers import parse_coding
    from ..experiments.importing import import_files

    columns, values = _pairs("--column", column), _pairs("--value", value)
    imported = import_files(files, out, columns, values, parse_coding(answers), study)
    for note in imported.notes:
        print(note)
    print(
        f"Imported {imported.n_trials} trial(s) of {imported.n_participants} participant(s) "
        f"into {out}."
    )


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = {}
    for pair in given or []:
        name, _, text = (part.strip() for part in pair.partition("="))
        if not (name and text) or name.lower() in pairs:
            raise InputError(f"{option} is '{pair}', but should be NAME=..., once for each name.")
        pairs[name.lower()] = text
    return pairs
