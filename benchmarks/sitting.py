"""Real sittings on a virtual rig: late trials, and memory.

Usage: sitting.py [timing] [memory]. Both take about twelve minutes.
Needs Linux and what scripts/test installs.
"""

import sys
import tempfile
from pathlib import Path

from measure import NEXT_PART, markdown

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from sittings import edited, events
from virtual_rig import virtual_rig

BARE = {"examples": False, "practice_trials": 0, "catch_trials": 0, "break_every_trials": 0}
N_TRIALS = 1000
UNATTENDED = "listen", "example-playing", "question", "right", "wrong", "missed"


def run_sitting(rig, study, data, *options, at_screen=lambda name, running: None):
    with rig.unbraid("run", study, "--participant", "1", "--data", data, *options) as running:
        for screen in running.screens():
            at_screen(screen, running)
            if screen == "question" and study != "build-up":
                rig.keys("key", "f")
            elif screen not in UNATTENDED:
                rig.keys("key", "space")
        assert running.process.returncode == 0, (running.process.returncode, running.output[-500:])
        return events(data)


def lateness(rows):
    return {
        "Trials": len(rows),
        "Over 1 ms late": (rows.late_s > 0.001).sum(),
        "Latest (ms)": round(1000 * rows.late_s.max()),
    }


def timing(rig, folder):
    """Pilots of the built-in studies with the most trials and with the longest sounds."""
    for study in "galloping", "three-stream", "build-up":
        rows = run_sitting(rig, study, folder / study, "--pilot")
        yield {"Pilot of": f"`{study}`", **lateness(rows)}


def memory(rig, folder):
    """Very short trials, with the shortest pause that a study may have."""
    stimulus = {"df_st": list(range(1, 21)), "pattern": "AB", "n_cycles": 1}
    stimulus |= {"soa_s": 0.02, "tone_s": 0.02}
    study = edited(folder, "galloping", N_TRIALS // 20, stimulus, BARE | {"pause_s": 0.3})
    resident_mb = []

    def measure(screen, running):
        if screen == "question":
            status = Path(f"/proc/{running.process.pid}/status").read_text()
            resident_mb.append(int(status.split("VmRSS:")[1].split()[0]) / 1024)

    rows = run_sitting(rig, study, folder / "memory", at_screen=measure)
    at = {f"MB at trial {n}": round(resident_mb[n - 1], 1) for n in (100, 500, N_TRIALS)}
    yield lateness(rows) | at | {"Dropouts": (rows.status == "dropout").sum()}


if __name__ == "__main__":
    parts = {each.__name__: each for each in (timing, memory)}
    with virtual_rig() as started, tempfile.TemporaryDirectory() as scratch:
        started.calibrate()
        for name in sys.argv[1:] or parts:
            print(markdown(list(parts[name](started, Path(scratch)))), NEXT_PART, flush=True)
