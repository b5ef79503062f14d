"""Time, memory and recovery for 20 simulated listeners × 315 `galloping` trials."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import UNBRAID, markdown, run


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        compiled = {
            "NUMBA_CACHE_DIR": folder / "numba",
            "PYTENSOR_FLAGS": f"base_compiledir={folder / 'pytensor'}",
        }
        for seed in range(3):
            data, out = folder / f"data-{seed}", folder / f"out-{seed}"
            run(UNBRAID, "simulate", "galloping", "--participants", 20, "--seed", seed, "-o", data)
            tables = folder / f"tables-{seed}"
            cost = run(UNBRAID, "fit", data, "-o", out, UNBRAID_CACHE=tables, **compiled)
            both = pd.read_csv(out / "parameters.csv").merge(pd.read_csv(data / "truth.csv"))
            logs = np.log(both[["median", "value"]]).groupby(both.parameter)
            r = logs.corr().value.xs("median", level=1)
            rows.append(
                {
                    "Cohort seed": seed,
                    "Empty caches": "table" if seed else "table and compiled code",
                    "Time (s)": f"{cost.seconds:.0f}",
                    "Memory (MB)": f"{cost.peak_mb:.0f}",
                    "r of log σ": f"{r['sigma']:.3f}",
                    "r of log α": f"{r['alpha']:.3f}",
                }
            )
    print(markdown(rows))
    help_s = np.median([run(UNBRAID, "--help").seconds for _ in range(9)])
    print(f"\n`unbraid --help` takes {help_s:.2f} s.")


if __name__ == "__main__":
    main()
