"""The filter against the `particles` library: CPU time to an RMS error of 0.005, on one core."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from accuracy import long_cases
from measure import markdown
from scipy.special import expit

from unbraid.model.filter import Query, run_filter

TARGET, N_REPEATS = 0.005, 5
UV = Path(__file__).parents[1] / ".tools/bin/uv"


def ours(cases, sizes):
    rng = np.random.default_rng(0)
    for n_particles in sizes:
        start, estimates = time.process_time(), []
        for question, model, _ in cases:
            queries, alphas = [Query(len(question.tones), question.groups)], np.array([model.alpha])
            links = model.links(question.tones)
            no, yes = run_filter(links, queries, alphas, n_particles, rng).log_weights.ravel()
            estimates.append(expit(yes - no))
        yield estimates, time.process_time() - start


def peers(cases, sizes):
    plain = [
        {
            "onset_s": question.tones.onset_s.tolist(),
            "pitch_st": question.tones.pitch_st.tolist(),
            "groups": question.groups,
            "sigma": model.sigma,
            "alpha": model.alpha,
        }
        for question, model, _ in cases
    ]
    environment = os.environ | {"UV_SYSTEM_CERTS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for step in (
            ["venv", "--python", sys.executable, folder],
            ["pip", "install", "--python", folder, "particles", "numpy<2"],
        ):
            subprocess.run([UV, "--quiet", "--no-config", *step], check=True, env=environment)
        command = [f"{folder}/bin/python", Path(__file__).with_name("peer_particles.py")]
        given = json.dumps([plain, sizes])
        return json.loads(subprocess.check_output(command, input=given, text=True, env=environment))


def seconds_to_target(runs, truth):
    """Interpolated on log scales between the sizes, each of which ran several times."""
    estimates, seconds = (np.array(part) for part in zip(*runs, strict=True))
    errors = np.sqrt(((estimates - truth) ** 2).reshape(-1, N_REPEATS * len(truth)).mean(axis=1))
    seconds = np.median(seconds.reshape(-1, N_REPEATS), axis=1)
    assert errors.min() < TARGET < errors.max(), errors
    return np.exp(np.interp(np.log(TARGET), np.log(errors[::-1]), np.log(seconds[::-1])))


def main():
    cases = list(long_cases())
    truth = [p for *_, p in cases]
    list(ours(cases, [100]))
    seconds = {
        "unbraid": seconds_to_target(
            ours(cases, np.repeat([500, 1000, 2000, 4000], N_REPEATS).tolist()), truth
        ),
        "`particles`": seconds_to_target(
            peers(cases, np.repeat([16_000, 100_000], N_REPEATS).tolist()), truth
        ),
    }
    rows = [
        {
            "Filter": name,
            "CPU seconds for the 20 cases": f"{s:.3f}",
            "Ratio": f"{s / seconds['unbraid']:.1f}",
        }
        for name, s in seconds.items()
    ]
    print(markdown(rows))


if __name__ == "__main__":
    main()
