"""CPU time of `compare`, of tables for long trials and of a large fit of held keys, as ratios.

    python benchmarks/switching_speed.py [compare] [tables] [rankin]

Every job starts with an empty table cache. Compiled code must be warm, so run it twice.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from measure import SHARED, UNBRAID, markdown, run
from observers import flat_to_steep

from unbraid.model.observers import ADAPTING, GAUSSIAN
from unbraid.model.table import tabulate
from unbraid.model.tasks.held_keys.timeline import runs_of
from unbraid.stimuli.paradigms import Galloping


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


def table_s(observer, n_cycles):
    with tempfile.TemporaryDirectory() as os.environ["UNBRAID_CACHE"]:
        start_s, questions = time.process_time(), []
        for df_st in 1, 2, 3, 5, 7, 9, 11, 15:
            [sound] = runs_of(Galloping(df_st=df_st, soa_s=0.125, n_cycles=n_cycles).tones())
            questions += sound.questions
        if observer.adaptation:
            questions = [*map(observer.adaptation.remembered, questions)]
        tabulate(questions, observer)
        return time.process_time() - start_s


def tables():
    table_s(ADAPTING, 4)  # loads the compiled code
    for observer in ADAPTING, GAUSSIAN:
        job = f"`{observer.name}` table, four minutes at eight separations"
        yield row(job, table_s(observer, 480), "24 s", table_s(observer, 48))


def rankin():
    cost = command("fit", SHARED / "listeners/rankin2015/phases.csv", "--observer", "adapting")
    job = f"`fit` of Rankin's 16 listeners with `adapting`, in {cost.peak_mb:.0f} MB"
    yield row(job, cost.cpu_s, "`demo`", command("demo").cpu_s)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (compare, tables, rankin)}
    print(markdown([row for name in sys.argv[1:] or parts for row in parts[name]()]))
