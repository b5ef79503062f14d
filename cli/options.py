"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError

Study = Annotated[str, Argument(metavar="STUDY", help="A built-in study's name, or a TOML file.")]
Data = Annotated[
    list[Path],
    Argument(metavar="DATA...", help="Dataset folders or trial tables (CSV, TSV, xlsx)."),
]
Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder for the results.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Observer = Annotated[str, Option(metavar="NAME", help="The model of the listener.")]
Sigma = Annotated[float, Option(help="σ, in semitones per second.")]
Alpha = Annotated[float, Option(help="α, the readiness to hear a new source.")]
Draws = Annotated[int, Option(help="Draws a chain on the first attempt.")]
Answers = Annotated[
    str,
    Option(metavar="CODING", help="The table's own answer codes, such as f=one,j=two,k=missed."),
]
SoaS = Annotated[
    float | None,
    Option(help="Seconds between onsets, for a table of samples or phases that lacks soa_s."),
]
Distinct = Annotated[
    bool, Option("--distinct", help="Equal ids in different sources are different people.")
]
Interval = Annotated[float, Option(metavar="SHARE", help="The width of every interval.")]
Formulas = Annotated[
    list[str] | None,
    Option("--formula", metavar="TEXT", help='Such as "sigma ~ age". Repeat for other parameters.'),
]
Priors = Annotated[Path | None, Option(metavar="FILE", help="Your own priors, in TOML.")]
Shared = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="A parameter or effect that is the same for all listeners."),
]
Fixed = Annotated[
    list[str] | None,
    Option("--fix", metavar="NAME=VALUE", help="A parameter to assume, such as lapse=0.02."),
]
FromFit = Annotated[
    Path | None, Option("--from", metavar="FIT", help="A saved fit, whose group is used.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler. Default: all local cores.")
]


def named_numbers(option: str, pairs: list[str] | None) -> dict[str, float]:
    """Read repeated NAME=VALUE options."""
    numbers = {}
    for pair in pairs or []:
        name, _, value = pair.partition("=")
        try:
            numbers[name.strip().lower()] = float(value)
        except ValueError:
            raise InputError(f"{option} is '{pair}', but should be NAME=NUMBER.") from None
    return numbers
