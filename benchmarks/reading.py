"""The cost of reading and analysing large data, against the release 0.1.0."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import UNBRAID, markdown, released, run

N_LISTENERS, N_ROWS = 500, 1_000_000
ANALYSE = "from unbraid.cli.main import main; main()"
READ = "import sys, unbraid; unbraid.read(sys.argv[1])"
READ_IN_RELEASE = "import sys; from unbraid.data.fit_input import read_for_fit as r; r(sys.argv[1])"


def large_tables(folder):
    rng, row = np.random.default_rng(0), np.arange(N_ROWS)
    shared = {"participant": row * N_LISTENERS // N_ROWS, "pattern": "ABA_", "soa_s": 0.125}
    trials = {
        "trial": row % (N_ROWS // N_LISTENERS),
        "df_st": rng.choice([2, 4, 6, 9, 13], N_ROWS),
        "n_cycles": rng.choice([2, 4, 8], N_ROWS),
        "response": rng.choice(["one", "two"], N_ROWS),
    }
    samples = {
        "trial": row // 100 % 20,
        "df_st": 3 + 3 * (row // 100 % 4),
        "time_s": 0.25 * (1 + row % 100),
        "two_streams": np.cumsum(rng.random(N_ROWS) < 0.05) % 2,
    }
    for name, columns in ("trials", trials), ("samples", samples):
        pd.DataFrame(shared | columns).to_csv(path := folder / f"{name}.csv", index=False)
        yield name, path


def compared(job, now, before):
    return {
        "Job": job,
        "CPU time (s)": f"{now.cpu_s:.1f}",
        "Against 0.1.0": f"{now.cpu_s / before.cpu_s:.2f}",
        "Peak memory (MB)": f"{now.peak_mb:,.0f}",
        "Against 0.1.0 ": f"{now.peak_mb / before.peak_mb:.2f}",
    }


def costs(folder, release):
    dataset = folder / "study"
    run(UNBRAID, "simulate", "galloping", "--participants", N_LISTENERS, "-o", dataset)
    now, before = (
        run(python, "-P", "-c", ANALYSE, "analyse", dataset, "-o", folder / name)
        for name, python in (("now", sys.executable), ("before", release))
    )
    shares = [pd.read_csv(folder / name / "reports.csv").share_two for name in ("now", "before")]
    np.testing.assert_allclose(*map(np.sort, shares))
    yield compared(f"`analyse` of {N_LISTENERS} simulated `galloping` listeners", now, before)
    for name, path in large_tables(folder):
        now, before = (
            run(sys.executable, "-c", READ, path),
            run(release, "-c", READ_IN_RELEASE, path),
        )
        yield compared(f"Reading a table of {N_ROWS:,} {name}", now, before)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, released() as python:
        print(markdown(list(costs(Path(scratch), python))))
