"""What the benchmarks share: timing a command in a process of its own, and printing a table."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SHARED = Path(__file__).parents[2] / "shared"
NEXT_PART = "\f"
UNBRAID = Path(sys.executable).with_name("unbraid")
POSTERIOR = "import sys; from unbraid.analysis.fit import fit; assert fit(sys.argv[1]).converged"


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def run(*command, **environment):
    """Wall time and peak memory of a command that must succeed. Needs Linux."""
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def posterior(data):
    """The cost of a converged posterior, from starting Python, with an empty table cache."""
    with tempfile.TemporaryDirectory() as cache:
        return run(sys.executable, "-c", POSTERIOR, data, UNBRAID_CACHE=cache)


def markdown(rows):
    """A table from a list of dicts."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
