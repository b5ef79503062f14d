"""The CPU time of whole commands with empty tables, against the first release in the same run.

Give "fit" or "recover" to run only that one.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

from measure import MAIN, RELEASE, markdown, released, run

BRIEF_ORDERS = """
name = "brief"
paradigm = "three-stream"
repeats = 20
[stimulus]
df_low_st = [3, 9]
df_high_st = 3
n_cycles = 3
fade_in_cycles = 0
fade_out_cycles = 0
"""


def cpu_s(python, *arguments):
    with tempfile.TemporaryDirectory() as scratch:
        out, cache = Path(scratch, "out"), Path(scratch, "cache")
        return run(python, "-c", MAIN, *arguments, "-o", out, UNBRAID_CACHE=cache).cpu_s


def main(chosen):
    with tempfile.TemporaryDirectory() as scratch, released() as old:
        folder, rows = Path(scratch), []
        (folder / "brief.toml").write_text(BRIEF_ORDERS)

        def simulated(study, n=10):
            data = folder / f"{Path(study).stem}-{n}"
            run(old, "-c", MAIN, "simulate", study, "--participants", n, "-o", data)
            return data

        def jobs():
            """Each one's name and arguments, and data for quick fits that compile its code."""
            if "fit" in chosen:
                job = "fit", simulated("three-stream")
                yield "`fit`, ten `three-stream` listeners", job, [simulated(folder / "brief.toml")]
            if "recover" in chosen:
                sizes = [simulated("galloping", n) for n in (5, 10)]  # only ten are correlated
                yield "`recover galloping`", ("recover", "galloping"), sizes

        for name, job, quick in jobs():
            for python, data in product((old, sys.executable), quick):
                cpu_s(python, "fit", data)
            before, now = (cpu_s(python, *job) for python in (old, sys.executable))
            rows.append(
                {
                    "Command": name,
                    f"{RELEASE} (s)": f"{before:.0f}",
                    "Now (s)": f"{now:.0f}",
                    "Ratio": f"{now / before:.2f}",
                }
            )
    print(markdown(rows))


if __name__ == "__main__":
    main(sys.argv[1:] or ["fit", "recover"])
