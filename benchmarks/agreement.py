"""Do fits agree with those of the last release? Each is set beside that release's own repeat."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import MAIN, RELEASE, SHARED, markdown, released, run

# The release had neither of these parameters.
OLD_MODEL = "--fix", "stickiness=0", "--fix", "overdispersion=0"


def estimates(python, data, out, *options):
    """Each listener's and the group's median and interval, on log scales."""
    run(python, "-c", MAIN, "fit", data, "-o", out, *options)
    table = pd.read_csv(out / "parameters.csv", dtype={"participant": str})
    table = table.set_index(["participant", "parameter"])[["median", "lower", "upper"]]
    return np.log(table)


def difference(first, second):
    """The RMS and the largest difference of the medians and bounds, in widths of the interval."""
    shifts = (second.loc[first.index] - first).div(first.upper - first.lower, axis=0).to_numpy()
    return f"{np.sqrt(np.mean(shifts**2)):.3f} ({np.abs(shifts).max():.3f})"


def main():
    with tempfile.TemporaryDirectory() as scratch, released() as old:
        folder, rows = Path(scratch), []
        datasets = {"Snyder 2009, real": SHARED / "listeners/snyder2009/trials.csv"}
        for study in "galloping", "bregman-campbell-order":
            datasets[f"`{study}`, 10 simulated"] = data = folder / study
            run(old, "-c", MAIN, "simulate", study, "--participants", 10, "-o", data)
        for at, (name, data) in enumerate(datasets.items()):
            before = estimates(old, data, folder / f"before-{at}")
            again = estimates(old, data, folder / f"again-{at}", "--seed", 1)
            now = estimates(sys.executable, data, folder / f"now-{at}", *OLD_MODEL)
            rows.append(
                {
                    "Data": name,
                    f"{RELEASE} with another seed": difference(before, again),
                    "Now": difference(before, now),
                }
            )
    print(markdown(rows))


if __name__ == "__main__":
    main()
