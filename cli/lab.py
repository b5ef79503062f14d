"""Commands for the rig and for running participants."""

import signal
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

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
