"""What the benchmarks share: timing a command in a process of its own, and printing a table."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
SHARED = HERE.parents[1] / "shared"
RELEASE = "ff388aa"
NOT_CONVERGED = 3
NEXT_PART = "\f"
UNBRAID = Path(sys.executable).with_name("unbraid")
MAIN = "from unbraid.cli.main import main; main()"
# The peers take single reports as independent, so this fit does too.
POSTERIOR = """
import sys, unbraid
assert unbraid.fit(sys.argv[1], fixed={"stickiness": 0}).converged
"""


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    cpu_s: float
    converged: bool


def run(*command, must_converge=True, **environment):
    """Wall time, peak memory and CPU time of a command that must not fail. Needs Linux."""
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    code = os.waitstatus_to_exitcode(status)
    if code and (must_converge or code != NOT_CONVERGED):
        raise RuntimeError(f"{command} failed")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, cpu_s, code == 0)


@contextmanager
def released():
    """A Python that imports the released commit, checked out of the history into a scratch folder.

    It shares this environment's libraries. Its kernels are compiled at first use, so run a job
    once before timing it.
    """
    with tempfile.TemporaryDirectory() as scratch:
        package, python = Path(scratch, "unbraid"), Path(scratch, "python")
        package.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parent)
        subprocess.run(["tar", "-x", "-C", package], input=archive, check=True)
        python.write_text(f'#!/bin/sh\nPYTHONPATH="{scratch}" exec "{sys.executable}" -P "$@"\n')
        python.chmod(0o755)
        run(python, "-c", f"import unbraid; assert unbraid.__path__ == [{str(package)!r}]")
        yield python


def posterior(data):
    """The cost of a converged posterior, from starting Python, with an empty table cache."""
    with tempfile.TemporaryDirectory() as cache:
        return run(sys.executable, "-c", POSTERIOR, data, UNBRAID_CACHE=cache)


def markdown(rows):
    """A table from a list of dicts."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
