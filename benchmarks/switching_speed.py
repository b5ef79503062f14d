"""CPU time of `compare` and of a large fit of held keys, as ratios.

    python benchmarks/switching_speed.py [compare] [rankin]

Every job starts with an empty table cache. Compiled code must be warm, so run it twice.
"""

import sys
import tempfile
from pathlib import Path

from measure import SHARED, UNBRAID, markdown, run
from observers import flat_to_steep


def command(*arguments):
    with tempfile.TemporaryDirectory() as scratch:
        cache, out = Path(scratch, "cache"), Path(scratch, "out")
        # One thread, so that no CPU time is spent in workers, where it would not be counted.
        return run(UNBRAID, *arguments, "-o", out, UNBRAID_CACHE=cache, UNBRAID_THREADS=1)


def row(job, cpu_s, peer, peer_s):
    times = {"CPU (s)": f"{cpu_s:.1f}", "Against": peer, "Its CPU (s)": f"{peer_s:.1f}"}
    return {"Job": job, **times, "Ratio": f"{cpu_s / peer_s:.1f}"}


def compare():
    with tempfile.TemporaryDirectory() as scratch:
        flat_to_steep(0).to_csv(trials := Path(scratch, "trials.csv"), index=False)
        costs = [command(verb, trials).cpu_s for verb in ("compare", "fit")]
    yield row("`compare`, 8 listeners × 9 conditions", costs[0], "one `gaussian` fit", costs[1])


def rankin():
    cost = command("fit", SHARED / "listeners/rankin2015/phases.csv", "--observer", "adapting")
    job = f"`fit` of Rankin's 16 listeners with `adapting`, in {cost.peak_mb:.0f} MB"
    yield row(job, cost.cpu_s, "`demo`", command("demo").cpu_s)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (compare, rankin)}
    print(markdown([row for name in sys.argv[1:] or parts for row in parts[name]()]))
