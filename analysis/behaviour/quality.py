"""How well each sitting went. Listeners are flagged, and never dropped. The limits are ours."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...data import bids
from ...data.bids.records import Phase, Status
from ...data.trials.events import read_events
from ...stimuli.quantities import Finite
from ...stimuli.tasks import TASKS

MIN_CATCH_SHARE = 0.8
MAX_MISSED_SHARE = MAX_TOO_FAST_SHARE = 0.1
TOO_FAST_S = 0.15
MIN_TRIALS_FOR_ONE_KEY = 20

COLUMNS = [
    *["participant", "session", "study", "n_trials", "n_missed", "n_too_fast", "n_catch"],
    *["n_catch_right", "n_dropouts", "passed_practice", "finished", "flags"],
]


def quality_table(datasets: Iterable[Path]) -> pd.DataFrame:
    """A row for each sitting that was not a pilot."""
    sittings: dict[tuple[Path, str, str | None, str], list[bids.Run]] = {}
    for root in datasets:
        for run in bids.find_runs(root):
            if not run.pilot:
                sittings.setdefault((root, run.participant, run.session, run.study), []).append(run)
    table = pd.DataFrame([_judge(runs) for runs in sittings.values()], columns=COLUMNS)
    return table.astype({"n_too_fast": "Int64"})


def _judge(runs: Sequence[bids.Run]) -> dict[str, Any]:
    every, first = pd.concat(map(_trials, runs)), runs[0]
    good = every[every.status == Status.OK]
    practice, main, catch = (good[good.phase == phase] for phase in Phase)
    n_missed, n_right = int((~main.answered).sum()), int(catch.right.sum())
    delays_s = main.delay_s.dropna()
    n_too_fast = int((delays_s < TOO_FAST_S).sum())
    passed = None
    if first.practice_trials and len(main):
        passed = bool(practice.right.tail(first.practice_trials).mean() >= first.pass_share)
    finished = any(run.ending == "finished" for run in runs)
    choices = main.response[main.answered & main.is_choice]
    flags = {
        "failed catch trials": len(catch) and n_right / len(catch) < MIN_CATCH_SHARE,
        "many missed": n_missed > MAX_MISSED_SHARE * len(main),
        "many too fast": n_too_fast > MAX_TOO_FAST_SHARE * len(delays_s),
        "always the same answer": len(choices) >= MIN_TRIALS_FOR_ONE_KEY and choices.nunique() == 1,
        "failed practice": passed is False,
        "unfinished": not finished,
    }
    return {
        "participant": first.participant,
        "session": first.session,
        "study": first.study,
        "n_trials": len(main),
        "n_missed": n_missed,
        "n_too_fast": n_too_fast if len(delays_s) else None,
        "n_catch": len(catch),
        "n_catch_right": n_right,
        "n_dropouts": int((every.status == Status.DROPOUT).sum()),
        "passed_practice": passed,
        "finished": finished,
        "flags": "; ".join(name for name, raised in flags.items() if raised),
    }


def _trials(run: bids.Run) -> pd.DataFrame:
    table = read_events(run)
    cells = table.cells.reindex(columns=["trial_type", "phase", "status", "response", "expected"])
    answered = table.filled("response") | table.filled("report_states")
    timed = table.where(table.filled("response_time") & table.filled("duration"))
    delay_s = pd.Series(dtype=float)
    if len(timed.cells):
        delay_s = timed.numbers("response_time", Finite) - timed.numbers("duration", Finite)
    return cells.assign(
        answered=answered | table.filled("threshold_soa_s"),
        is_choice=cells.trial_type.isin([task for task in TASKS.values() if task.has_one_answer]),
        right=table.filled("expected") & (cells.response == cells.expected),
        delay_s=delay_s,
    )
