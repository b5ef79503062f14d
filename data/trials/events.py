"""Choosing the rows of a dataset that an analysis may use, and accounting for the rest."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from ...errors import InputError, suggestion
from ...stimuli.quantities import Finite
from ...stimuli.tasks import ADJUST, HELD_KEYS, ORDER, STREAM_REPORT, TASKS, Task
from .. import bids
from ..bids.records import Phase, Status
from ..io.tables import Table, read_table

_LEFT_OUT = "Trials left out"
_KNOWN = [*bids.COLUMN_MEANINGS]
_REASONS = {
    Status.DROPOUT: "with a dropout",
    Status.INTERRUPTED: "interrupted",
    Phase.PRACTICE: "practice",
    Phase.CATCH: "catch",
    HELD_KEYS: "with held keys",
    ADJUST: "of adjustment",
    STREAM_REPORT: "of stream report",
    ORDER: "of order judgement",
}


def read_events(run: bids.Run) -> Table:
    """Every row, with a valid `trial_type`, `phase` and `status`."""
    table = read_table(run.events, _KNOWN)
    table.require("trial_type", "phase", "status")
    for column, kind in ("trial_type", TASKS), ("phase", Phase), ("status", Status):
        known = [str(each) for each in kind]
        for row, text in table.cells[column].drop_duplicates().items():
            if text not in known:
                raise InputError(
                    f"{table.place(row)}: {column} is '{text}'. {suggestion(text, known)}"
                )
    return table


def analysable(
    root: Path, tasks: Collection[Task], notes: list[str]
) -> Iterator[tuple[bids.Run, Table]]:
    """Each run's good main trials of `tasks`. Once exhausted, `notes` counts all the others."""
    left_out: Counter[str] = Counter()
    finished: dict[str, bool] = {}
    for run in bids.find_runs(root):
        table = read_events(run)
        cells = table.cells
        if run.pilot:
            left_out["pilot"] += len(cells)
            continue
        sitting = run.events.name.rpartition("_run-")[0]
        finished[sitting] = finished.get(sitting, False) or run.ending == "finished"
        reason = cells.trial_type.mask(cells.trial_type.isin(tasks))
        reason = reason.where(cells.phase == Phase.MAIN, cells.phase)
        reason = reason.where(cells.status == Status.OK, cells.status)
        left_out.update(_REASONS[each] for each in reason.dropna())
        if (kept := reason.isna()).any():
            yield run, Table(table.source, cells[kept], table.sha256, table.notes)
    if left_out:
        counts = ", ".join(f"{n:,} {reason}" for reason, n in sorted(left_out.items()))
        notes.append(f"{_LEFT_OUT} of {root.absolute().name}: {counts}.")
    if unfinished := [sitting for sitting, done in finished.items() if not done]:
        notes.append(f"Unfinished, and included as far as they go: {', '.join(unfinished)}.")


def one_account(
    notes: Iterable[str], datasets: Iterable[Path], tasks: Collection[Task]
) -> tuple[str, ...]:
    """The notes of readers that share `tasks`, each of which counts the others' as left out."""
    together: list[str] = []
    for root in datasets:
        deque(analysable(root, tasks, together), maxlen=0)
    others = (note for note in notes if not note.startswith(_LEFT_OUT))
    return tuple(dict.fromkeys([*together, *others]))


def labelling_columns(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """The columns that name the condition of a row whose stimulus is in a tone table."""
    columns = {}
    for name in names:
        filled = table.where(table.filled(name))
        if len(filled.cells):
            is_text = name in {"pattern", *bids.TONES_COLUMNS}
            try:
                columns[name] = (
                    filled.cells[name] if is_text else filled.numbers(name, int | Finite)
                )
            except InputError:
                columns[name] = filled.cells[name]
    return pd.DataFrame(columns, table.cells.index)
