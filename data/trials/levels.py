"""The column that says which group or session a trial belongs to."""

import pandas as pd

from ...errors import InputError
from ..bids import Run
from ..io.tables import Table, read_table


def read_levels(table: Table, column: str, run: Run | None) -> pd.Series:
    """Each row's level, in lower case.

    In a dataset it may also be `session`, or a column of participants.tsv.
    """
    if run is None or column in table:
        return table.convert(column, lambda text: _level(text, column))
    folders = run.events.parent.parent
    if column == "session" and folders.name.startswith("ses-"):
        return pd.Series(folders.name.removeprefix("ses-").lower(), table.cells.index)
    root = next(each for each in run.events.parents if each.name == f"sub-{run.participant}").parent
    people = read_table(root / "participants.tsv", ["participant_id", column])
    people.require("participant_id", column)
    own = people.where(people.cells.participant_id == f"sub-{run.participant}")
    if len(own.cells) != 1:
        raise InputError(f"{people.source}: sub-{run.participant} needs exactly one row.")
    return pd.Series(read_levels(own, column, None).iloc[0], table.cells.index)


def _level(text: str, column: str) -> str:
    if text.lower() in {"n/a", "nan"}:
        raise InputError(f"{column} is '{text}', which marks a missing value. Fill it in.")
    return text.lower()
