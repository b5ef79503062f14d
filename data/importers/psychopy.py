"""The wide text files that PsychoPy's ExperimentHandler writes."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ..io.tables import MAX_TABLE_MB, Table, column_name, count_rows, read_table
from ..io.text import decode, read_bytes

NOTHING = {"", "none", "n/a", "[]"}
IDENTITY_COLUMNS = "participant", "session", "date"


@dataclass(frozen=True, eq=False)
class Block:
    """The trials of one launch of an experiment. `session` and `date` may be empty."""

    table: Table
    participant: str
    session: str
    date: str

    @property
    def place(self) -> str:
        rows = self.table.cells.index
        return f"{self.table.source}, rows {rows[0]} to {rows[-1]}"


def read_psychopy(path: Path, known: Collection[str]) -> tuple[Table, pd.Series]:
    """The file's rows, and the number of the header that each is under.

    PsychoPy fills every row out to the header's width and does not escape what is in a value,
    so a row of another width has been shifted or cut.
    """
    table = read_table(path, known)
    content = read_bytes(path, MAX_TABLE_MB)
    headers = [] if content.startswith(b"PK") else _check_widths(table, decode(content), known)
    return table, pd.Series(pd.Index(headers).searchsorted(table.cells.index), table.cells.index)


def as_list(text: str) -> list[str]:
    """The items of a cell such as ``['f', 'j']`` or ``[np.float64(0.5), None]``."""
    if text.lower() in NOTHING:
        return []
    bare = re.sub(r"np\.\w+\((.*?)\)", r"\1", text).removeprefix("[").removesuffix("]")
    return [item.strip(" '\"") for item in bare.split(",")] if text.startswith("[") else [bare]


def without_duplicates(blocks: Sequence[Block], notes: list[str]) -> list[Block]:
    """Keep one copy of each launch: the longest, since a save midway holds only its beginning."""
    kept: list[Block] = []
    by_participant: dict[str, list[Block]] = {}
    for block in sorted(blocks, key=lambda block: -len(block.table.cells)):
        others = by_participant.setdefault(block.participant, [])
        same_launch = [o for o in others if (o.session, o.date) == (block.session, block.date)]
        if copy_of := next((other for other in same_launch if _begins(other, block)), None):
            notes.append(f"Left out {block.place}: a duplicate of {copy_of.place}.")
            continue
        if same_launch and block.date:
            raise InputError(
                f"{block.place} and {same_launch[0].place} have the same participant and date, "
                "but different trials. Give only the right one."
            )
        if twin := next((other for other in others if _begins(other, block)), None):
            notes.append(
                f"Caution: {block.place} has the same trials and answers as {twin.place}, under "
                "another date or session. Both were imported."
            )
        others.append(block)
        kept.append(block)
    return sorted(kept, key=lambda block: (block.participant, block.session, block.date))


def _begins(longer: Block, block: Block) -> bool:
    """Whether `longer` starts with the trials of `block`, however the numbers are spelled."""
    shared = block.table.cells.columns.intersection(longer.table.cells.columns)
    shared = shared.drop(list(IDENTITY_COLUMNS), errors="ignore")
    own, other = (each.table.cells[shared].head(len(block.table.cells)) for each in (block, longer))
    return bool((own.map(_plain).to_numpy() == other.map(_plain).to_numpy()).all())


def _plain(text: str) -> str:
    try:
        return f"{float(text.replace(',', '.')):.6g}"
    except ValueError:
        return text.lower()


def _check_widths(table: Table, text: str, known: Collection[str]) -> list[int]:
    """Refuse shifted and cut rows. Returns the line of each header."""
    names = set(table.cells.columns)

    def n_names(cells: Sequence[str]) -> int:
        return len(names.intersection(column_name(cell.strip('\ufeff"')) for cell in cells))

    top = text.splitlines()[: table.cells.index[0]]
    delimiter = max(",;\t|", key=lambda mark: max(n_names(line.split(mark)) for line in top))
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    headers, broken, line = [], [], 1
    width = n_named = 0
    for cells in reader:
        if line not in table.cells.index:
            if n_names(cells) == len(names):
                headers.append(line)
                width, n_named = len(cells), max(n for n, c in enumerate(cells, 1) if c.strip())
        elif n_names(cells) >= max(2, len(names.intersection(known))):
            raise InputError(
                f"{table.place(line)}: a second header with other columns. Split the file there."
            )
        elif not n_named <= len(cells) <= width or any(map(str.strip, cells[n_named:])):
            broken.append(line)
        line = reader.line_num + 1
    if broken:
        raise InputError(
            f"{table.source}: {count_rows(broken)} do not line up with the header. A '{delimiter}' "
            "inside a value shifts a row, and a crash cuts one short. Mend them in a copy."
        )
    return headers
