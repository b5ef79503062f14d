"""The posterior against PyBADS point fits, and cost against size. Every table cache is empty."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from measure import UNBRAID, markdown, run

from unbraid.model.listener import ModelListener
from unbraid.model.observers import GAUSSIAN
from unbraid.parallel import n_threads
from unbraid.stimuli.paradigms import Galloping
from unbraid.stimuli.tones import ToneSequence
from unbraid.stimuli.trials import Task, Trial

N_PEER_LISTENERS = 4
POSTERIOR = "import sys; from unbraid.analysis.fit import fit; assert fit(sys.argv[1]).converged"
LISTENER = ModelListener(GAUSSIAN, {"sigma": 60, "alpha": 0.05, "lapse": 0.04}, tolerance=0.01)


def posterior(data):
    with tempfile.TemporaryDirectory() as cache:
        return run(sys.executable, "-c", POSTERIOR, data, UNBRAID_CACHE=cache)


def peer_seconds_a_listener(data):
    """With one fit on each core, and without the time to start Python and read the data."""

    def one(listener):
        command = [sys.executable, Path(__file__).with_name("peer_bads.py"), data, str(listener)]
        printed = subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        return float(printed.split()[-3])

    with ThreadPoolExecutor(n_threads()) as pool:
        return np.mean(list(pool.map(one, range(N_PEER_LISTENERS)))) / n_threads()


def long_trials(folder, n_cycles, rng):
    rows = []
    for df_st in 1, 3:
        stimulus = {"pattern": "ABA_", "df_st": df_st, "soa_s": 0.125, "n_cycles": n_cycles}
        n_two = rng.binomial(20, LISTENER.p_answer(Galloping(**stimulus).trial()))
        rows.append({"participant": "a", **stimulus, "n_trials": 20, "n_two": n_two})
    pd.DataFrame(rows).to_csv(path := folder / f"long-{n_cycles}.csv")
    return path


def random_trials(folder, rng):
    rows = []
    for number in range(400):
        pitch_st = rng.normal(0, rng.uniform(1, 10), 12)
        tones = ToneSequence.of(
            np.cumsum(rng.uniform(0.07, 0.2, 12)), 0.05, 500 * 2 ** (pitch_st / 12)
        )
        tones.to_frame().to_csv(folder / f"{number}.csv")
        response = LISTENER.answer(Trial(Task.STREAM_REPORT, (tones,)), rng)
        rows.append(
            {"participant": number // 200, "tones_file": f"{number}.csv", "response": response}
        )
    pd.DataFrame(rows).to_csv(path := folder / "random.csv")
    return path


def main(folder):
    rng, costs, against = np.random.default_rng(0), {}, []
    for n in 20, 200:
        run(UNBRAID, "simulate", "galloping", "--participants", n, "-o", folder / f"cohort-{n}")
    run(sys.executable, "-c", POSTERIOR, long_trials(folder, 2, rng))  # compiles, as does the next
    run(UNBRAID, "demo", "-o", folder / "demo")
    peer_s = peer_seconds_a_listener(folder / "cohort-20")
    for n in 20, 200:
        cost = costs[f"Fit {n} listeners × 315 trials"] = posterior(folder / f"cohort-{n}")
        times = {"Posterior (s)": f"{cost.seconds:.0f}", "PyBADS (s)": f"{n * peer_s:.0f}"}
        against.append({"Listeners": n, **times, "Ratio": f"{n * peer_s / cost.seconds:.1f}"})
    print(markdown(against), end="\n\n", flush=True)

    for n_cycles in 48, 480:
        tones = Galloping(df_st=6, soa_s=0.125, n_cycles=n_cycles).as_pattern().tones()
        tones.to_frame().to_csv(folder / "tones.csv")
        arguments = folder / "tones.csv", "--sigma", 60, "--alpha", 0.05, "-o", folder / "heard"
        costs[f"Predict {len(tones):,} tones"] = run(UNBRAID, "predict", *arguments)
    for n_cycles in 48, 480:
        costs[f"Fit trials of {3 * n_cycles:,} tones"] = posterior(
            long_trials(folder, n_cycles, rng)
        )
    costs["Fit 2 listeners × 200 random sequences of 12 tones"] = posterior(
        random_trials(folder, rng)
    )
    rows = [
        {"Job": name, "Time (s)": f"{cost.seconds:.0f}", "Memory (MB)": f"{cost.peak_mb:.0f}"}
        for name, cost in costs.items()
    ]
    print(markdown(rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
