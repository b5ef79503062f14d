"""The CPU time of whole commands with empty tables, against the first release in the same run.

Give "fit" or "recover" to run only that one.
"""

import sys
import tempfile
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

        def simulated(study):
            data = folder / Path(study).stem
            run(old, "-c", MAIN, "simulate", study, "--participants", 10, "-o", data)
            return data

        def jobs():
            """Each one's name and arguments, and data for a quick fit that compiles its code."""
            if "fit" in chosen:
                job = "fit", simulated("three-stream")
                yield "`fit`, ten `three-stream` listeners", job, simulated(folder / "brief.toml")
            if "recover" in chosen:
                yield "`recover galloping`", ("recover", "galloping"), simulated("galloping")

        for name, job, quick in jobs():
            for python in old, sys.executable:
                cpu_s(python, "fit", quick)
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
