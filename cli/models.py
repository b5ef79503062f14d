"""Commands that run and fit the streaming model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from ..analysis.fit import Fit

app = typer.Typer()

NOT_CONVERGED_EXIT = 3


@app.command()
def demo(out: options.Out = Path("demo"), seed: options.Seed = 0) -> None:
    """Simulate a small cohort, fit it and write a report."""
    from ..analysis.demo import demo
    from ..data.results import check_folder
    from ..experiments.builtin import load_study

    check_folder(out, "demo")
    _conclude(demo(load_study("galloping"), out, seed), out)


@app.command()
def fit(
    data: options.Data,
    out: options.Out,
    observer: options.Observer = "gaussian",
    answers: options.Answers = "",
    draws: Annotated[int, typer.Option(help="Draws a chain on the first attempt.")] = 1000,
    seed: options.Seed = 0,
) -> None:
    """Fit σ and α to listeners' answers, and write a report."""
    from ..data.answers import parse_coding
    from ..data.responses import read_responses
    from ..data.results import check_folder

    check_folder(out, "fit")
    responses = read_responses(data, parse_coding(answers))

    from ..analysis.fit import fit
    from ..analysis.fit_report import write_fit

    write_fit(result := fit(responses, observer, seed, draws), out)
    _conclude(result, out)


@app.command()
def predict(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A tone table or a sound file.")],
    out: options.Out,
    sigma: options.Sigma,
    alpha: options.Alpha,
    cue: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=SIGMA",
            help="A further cue and its σ a second, such as azimuth_deg=300.",
        ),
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Show the streams that the model hears in a sequence."""
    from ..analysis.predict import predict

    posterior = predict(source, out, sigma, alpha, options.named_numbers("--cue", cue), seed)
    print(f"{len(posterior.tones)} tones: {posterior.summary}. See {out / 'streams.png'}.")


@app.command()
def replicate(
    out: options.Out,
    sigma: options.Sigma = 55.0,
    alpha: options.Alpha = 0.002,
    seed: options.Seed = 0,
) -> None:
    """Redraw the streaming paper's figures from the model."""
    from ..analysis.replicate import replicate

    for table in replicate(out, sigma, alpha, seed):
        print(table.to_string(index=False, float_format="%.3f"), end="\n\n")
    print(f"The figures are in {out}.")


def _conclude(result: "Fit", out: Path) -> None:
    from ..analysis.verdict import headline

    shown = result.parameters.query("participant == participant.iloc[0]").iloc[:, :5]
    if result.converged:
        print(shown.to_string(index=False, float_format="%.3g"), end="\n\n")
    print(headline(result.findings))
    for finding in result.findings:
        if finding.level != "ok":
            print(f"- {finding.title}. {finding.text}", *finding.details, sep="\n    ")
    print(f"The report is {out / 'report.html'}.")
    if not result.converged:
        raise typer.Exit(NOT_CONVERGED_EXIT)
