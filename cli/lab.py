"""Commands for collecting and summarising data."""

import signal
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..errors import InputError
from . import options

app = typer.Typer()

Device = Annotated[
    str | None, Option(metavar="NAME", help="The sound device, as `unbraid check` lists it.")
]
Headphones = Annotated[str | None, Option(metavar="NAME", help="Your name for the headphones.")]
Latency = Annotated[float, Option(metavar="SECONDS", help="Raise it if the sound drops out.")]
Rate = Annotated[int, Option(min=8000, max=192_000, metavar="HZ", help="The sample rate.")]
Windowed = Annotated[bool, Option("--windowed", help="Use a window, and not the full screen.")]
Screen = Annotated[int, Option(min=0, help="The monitor, counting from 0.")]


@app.command()
def check(
    device: Device = None,
    headphones: Headphones = None,
    rate: Rate = 48_000,
    latency: Latency = 0.1,
    seconds: Annotated[float, Option(min=2, max=600, help="How long to watch for dropouts.")] = 10,
    listen: Annotated[bool, Option(help="Also test the ears and keys, in a window.")] = True,
    windowed: Windowed = False,
    screen: Screen = 0,
) -> None:
    """List the sound devices. With --device, test its rate, dropouts, ears and the keys."""
    from ..experiments.rig.check import check, describe_devices
    from ..experiments.rig_settings import Rig

    if device is None:
        if not (lines := describe_devices()):
            raise InputError("there is no stereo sound device. Plug one in.")
        print(*lines, 'To test one: unbraid check --device "NAME"', sep="\n")
        return
    print(f"Playing {seconds:g} s of silence.", flush=True)
    rig = Rig(device, headphones, latency_s=latency, full_screen=not windowed, screen=screen)
    results = check(rig, rate, seconds, listen)
    for result in results:
        print(f"{'ok' if result.passed else 'FAILED':7}{result.test}: {result.detail}")
    raise typer.Exit(not all(result.passed for result in results))


@app.command()
def calibrate(
    device: Device = None,
    headphones: Headphones = None,
    rate: Rate = 48_000,
    latency: Latency = 0.1,
) -> None:
    """Measure a device and a pair of headphones with a sound meter."""
    from ..experiments.calibrate import calibrate
    from ..experiments.rig_settings import Rig

    calibrate(Rig(device, headphones, latency_s=latency), rate)


@app.command()
def run(
    study: options.Study,
    participant: Annotated[str, Option(metavar="ID", help="Letters and digits, such as 007.")],
    data: Annotated[Path, Option(metavar="DIR", help="The dataset, which is made if it is new.")],
    session: Annotated[str | None, Option(metavar="N", help="For repeated visits.")] = None,
    pilot: Annotated[bool, Option("--pilot", help="A short try, left out of analyses.")] = False,
    simulate: Annotated[bool, Option("--simulate", help="Seat a model listener.")] = False,
    seed: options.Seed = 0,
    device: Device = None,
    headphones: Headphones = None,
    ceiling: Annotated[float, Option(metavar="DB_SPL", help="Nothing louder is played.")] = 85.0,
    latency: Latency = 0.1,
    windowed: Windowed = False,
    screen: Screen = 0,
) -> None:
    """Run one participant. The same command resumes a sitting that was stopped."""
    from ..experiments.rig_settings import Rig
    from ..experiments.run import run

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the sound fades out
    rig = Rig(device, headphones, ceiling, latency, not windowed, screen)
    summary = run(
        study,
        participant,
        data,
        session=session,
        pilot=pilot,
        simulate=simulate,
        seed=seed,
        rig=rig,
    )
    who = f"Simulated listener {participant}" if simulate else f"Participant {participant}"
    state = "finished" if summary.finished else "stopped"
    kind = "pilot" if pilot else "main"
    print(f"{who} {state}. {summary.n_main_trials} {kind} trial(s) are saved in {data}.")
    if not (summary.finished or pilot):
        print("Run the same command to go on.")
    if summary.n_dropouts:
        print(f"{summary.n_dropouts} trial(s) had a dropout, and were marked and played again.")
    if summary.failed_practice and not pilot:
        print("Caution: the practice was not passed. `unbraid analyse` will flag this.")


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
