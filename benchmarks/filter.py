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


def seconds_to_target(filter_, cases, sizes):
    """Interpolated on log scales between the sizes, and the error left if none was enough."""
    runs = filter_(cases, np.repeat(sizes, N_REPEATS).tolist())
    estimates, seconds = (np.array(part) for part in zip(*runs, strict=True))
    squares = (estimates - [p for *_, p in cases]) ** 2
    errors = np.sqrt(squares.reshape(len(sizes), -1).mean(axis=1))
    seconds = np.median(seconds.reshape(len(sizes), -1), axis=1)
    if errors.min() > TARGET:
        return seconds[-1], errors[-1]
    assert errors[0] > TARGET, "start with fewer particles"
    around = [first := np.argmax(errors <= TARGET), first - 1]
    return np.exp(np.interp(np.log(TARGET), np.log(errors[around]), np.log(seconds[around]))), None


def main():
    cases = list(long_cases())
    list(ours(cases, [100]))
    rows = []
    for name, chosen, peer_sizes in (
        ("The 16 of ABA_", cases[:16], [3000, 10_000, 30_000]),
        ("All 20", cases, [10_000, 100_000]),
    ):
        own_s, missed = seconds_to_target(ours, chosen, [100, 250, 500, 1000, 2000, 4000, 8000])
        assert not missed
        peer_s, left = seconds_to_target(peers, chosen, peer_sizes)
        rows.append(
            {
                "Cases": name,
                "unbraid (s)": f"{own_s:.3f}",
                "`particles` (s)": f"{peer_s:.1f}" + (f", and still {left:.4f}" if left else ""),
                "Ratio": f"{'over ' * bool(left)}{peer_s / own_s:.0f}",
            }
        )
    print(markdown(rows))


if __name__ == "__main__":
    main()
