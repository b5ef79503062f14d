"""Real sittings on a virtual rig: late trials, memory, and whether dropouts are noticed.

Usage: sitting.py [timing] [dropouts] [memory]. All three take about half an hour.
Needs Linux and what scripts/test installs.
"""

import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import NEXT_PART, markdown

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from sittings import edited, events
from virtual_rig import RATE_HZ, virtual_rig

BARE = {"examples": False, "practice_trials": 0, "catch_trials": 0, "break_every_trials": 0}
N_TRIALS = 2000


def run_sitting(rig, study, data, *options, at_screen=lambda name, running: None):
    with rig.unbraid("run", study, "--participant", "1", "--data", data, *options) as running:
        for screen in running.screens():
            at_screen(screen, running)
            if screen == "question" and study != "build-up":
                rig.keys("key", "f")
            elif screen not in ("listen", "question", "right", "wrong", "missed"):
                rig.keys("key", "space")
        assert running.process.returncode == 0, (running.process.returncode, running.output[-500:])
        return events(data), running.recording() if "dropouts" in data.name else None


def lateness(rows):
    return {
        "Trials": len(rows),
        "Over 1 ms late": (rows.late_s > 0.001).sum(),
        "Latest (ms)": round(1000 * rows.late_s.max()),
    }


def timing(rig, folder):
    """Pilots of the built-in studies with the most trials and with the longest sounds."""
    for study in "galloping", "three-stream", "build-up":
        rows, _ = run_sitting(rig, study, folder / study, "--pilot")
        yield {"Pilot of": f"`{study}`", **lateness(rows)}


def dropouts(rig, folder):
    """Freeze the process during every other tone, and compare its marks with the recording."""
    stimulus = {"df_st": 0, "pattern": "A", "soa_s": 1.2, "tone_s": 1.2, "n_cycles": 1}
    study = edited(folder, "galloping", 32, stimulus, BARE | {"pause_s": 1})
    freezes_s = iter(np.ravel([(freeze_s, 0) for freeze_s in np.linspace(0.08, 0.23, 16)]))
    due = [True]

    def freeze(screen, running):
        if screen == "question":
            due[0] = True
        elif screen == "listen" and due[0]:
            due[0] = False
            if freeze_s := next(freezes_s, 0):
                running.wait_for_sound()
                running.process.send_signal(signal.SIGSTOP)
                time.sleep(freeze_s)
                running.process.send_signal(signal.SIGCONT)

    rows, recording = run_sitting(rig, study, folder / "dropouts", at_screen=freeze)
    sounding = np.flatnonzero(recording[:, 0])
    tones = np.split(sounding, np.flatnonzero(np.diff(sounding) > 0.8 * RATE_HZ) + 1)
    assert len(tones) == len(rows)
    broken = np.array([abs(np.ptp(t) - 1.2 * RATE_HZ) > 5 or np.diff(t).max() > 5 for t in tones])
    for name, chosen in ("broken", broken), ("whole", ~broken):
        marked = (rows.status[chosen] == "dropout").sum()
        yield {"In the recording": name, "Trials": chosen.sum(), "Marked as a dropout": marked}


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

    rows, _ = run_sitting(rig, study, folder / "memory", at_screen=measure)
    at = {f"MB at trial {n}": round(resident_mb[n - 1], 1) for n in (100, 1000, N_TRIALS)}
    yield lateness(rows) | at | {"Dropouts": (rows.status == "dropout").sum()}


if __name__ == "__main__":
    parts = {each.__name__: each for each in (timing, memory, dropouts)}
    with virtual_rig() as started, tempfile.TemporaryDirectory() as scratch:
        started.calibrate()
        for name in sys.argv[1:] or parts:
            print(markdown(list(parts[name](started, Path(scratch)))), NEXT_PART, flush=True)
