"""The `unbraid` command."""

import io
import logging
import sys
from typing import Annotated

import typer

from ..errors import InputError
from . import analyse, dataset, lab, models, scenes, studies

# Plain help, because loading rich would triple the time that --help takes.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(models.app)
app.add_typer(studies.app)
app.add_typer(lab.app)
app.add_typer(dataset.app)
app.add_typer(analyse.app)
app.add_typer(scenes.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"unbraid {version('unbraid')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Auditory streaming research: stimuli, listening experiments and model fits."""


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # Windows pipes cannot otherwise carry σ
    log = logging.getLogger("unbraid")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
