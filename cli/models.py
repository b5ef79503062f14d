"""Commands that run and fit the streaming model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options

if TYPE_CHECKING:
    from ..analysis.fit import Fit
    from ..analysis.verdict import Finding

app = typer.Typer()

NOT_CONVERGED_EXIT = 3


@app.command()
def demo(out: options.Out = Path("demo"), seed: options.Seed = 0) -> None:
    """Simulate a small cohort, fit it and write a report."""
    from ..analysis.demo import demo
    from ..data.io.results import check_folder
    from ..experiments.builtin import load_study

    check_folder(out, "demo")
    _conclude(demo(load_study("galloping"), out, seed), out)


@app.command()
def fit(
    data: options.Data,
    out: options.Out,
    observer: options.Observer = "gaussian",
    answers: options.Answers = "",
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Groups or sessions that shift σ and α.")
    ] = None,
    soa_s: Annotated[
        float | None, typer.Option(help="The tempo, for a table of samples that lacks it.")
    ] = None,
    draws: options.Draws = 1000,
    seed: options.Seed = 0,
) -> None:
    """Fit σ and α to listeners' answers, and write a report."""
    from ..data.io.results import check_folder
    from ..data.trials.answers import parse_coding
    from ..data.trials.fit_input import read_for_fit

    check_folder(out, "fit")
    responses = read_for_fit(data, parse_coding(answers), by, soa_s)

    from ..analysis.fit import fit
    from ..analysis.fit_report import write_fit

    write_fit(result := fit(responses, observer, seed, draws), out)
    _conclude(result, out)


@app.command()
def compare(
    data: options.Data,
    out: options.Out,
    answers: options.Answers = "",
    folds: Annotated[int, typer.Option(min=0, help="Sets of conditions left out; 0 skips.")] = 6,
    draws: options.Draws = 1000,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Rank the observers and baselines by how well they predict stream reports."""
    from ..data.io.results import check_folder
    from ..data.trials.answers import parse_coding
    from ..data.trials.responses import read_responses

    check_folder(out, "compare")
    responses = read_responses(data, parse_coding(answers))

    from ..analysis.compare import compare
    from ..analysis.compare_report import write_comparison

    result = compare(responses, folds=folds, draws=draws, seed=seed, scheduler=scheduler)
    write_comparison(result, out)
    shown = result.table.iloc[:, :8].dropna(axis=1, how="all")
    print(shown.to_string(index=False, float_format="%.1f"), end="\n\n")
    _print_findings(result.findings, out)


@app.command()
def recover(
    study: options.Study,
    out: options.Out,
    participants: Annotated[int, typer.Option(help="Listeners in a cohort.")] = 10,
    cohorts: Annotated[int, typer.Option(help="Cohorts for coverage and calibration.")] = 10,
    centre: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="The typical listener, such as sigma=40."),
    ] = None,
    observer: options.Observer = "gaussian",
    draws: options.Draws = 1000,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
) -> None:
    """Simulate a study and refit it: can it measure σ and α, and with how many trials?"""
    from ..analysis.recover import recover
    from ..analysis.recover_report import write_recovery
    from ..data.io.results import check_folder
    from ..experiments.builtin import load_study

    check_folder(out, "recover")
    centres = options.named_numbers("--centre", centre)
    result = recover(
        load_study(study), participants, cohorts, centres, observer, draws, seed, scheduler
    )
    write_recovery(result, out)
    _print_findings(result.findings, out)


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

    shown = result.parameters.query("participant == participant.iloc[0]")
    shown = shown.drop(columns=["r_hat", "ess", "converged"])
    if result.converged:
        print(shown.to_string(index=False, float_format="%.3g"), end="\n\n")
    print(headline(result.findings))
    _print_findings(result.findings, out)


def _print_findings(findings: "list[Finding]", out: Path) -> None:
    for finding in findings:
        if finding.level != "ok" or finding.check == "result":
            print(f"- {finding.title}. {finding.text}", *finding.details, sep="\n    ")
    print(f"The report is {out / 'report.html'}.")
    if any(finding.level == "failure" for finding in findings):
        raise typer.Exit(NOT_CONVERGED_EXIT)
