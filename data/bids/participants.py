"""participants.tsv. Users type into it, so only whole lines are added, and their text is kept."""

import re
from collections.abc import Iterable
from pathlib import Path

from ...errors import InputError, located
from ..io.durable import write_whole
from ..io.text import decode
from .names import PARTICIPANTS, folder_ids

ID_COLUMN = "participant_id"


def read_lines(path: Path) -> list[str]:
    """The header and the rows of a table of participants, as they stand."""
    if not path.exists():
        return [ID_COLUMN]
    with located(path):
        lines = [line for line in _records(decode(path.read_bytes())) if line.strip()]
        if lines and id_in(lines[0]).lower() != ID_COLUMN:
            raise InputError(f"it must be tab-separated, and begin with {ID_COLUMN}.")
    return lines or [ID_COLUMN]


def _records(text: str) -> list[str]:
    """The lines, with a line break inside a spreadsheet's quoted cell turned into a space."""
    text = re.sub(r"\r\n?", "\n", text)
    quoted = r'(?<=\t)"(?:[^"\t]|"")*"(?=[\t\n]|$)'
    return re.sub(quoted, lambda cell: cell[0].replace("\n", " "), text).split("\n")


def id_in(line: str) -> str:
    return line.partition("\t")[0].strip(' "').removeprefix("sub-")


def as_bytes(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def listed_ids(root: Path) -> list[str]:
    """Who is listed. Nobody is, as far as can be told, while another program holds the file."""
    try:
        return [id_in(line) for line in read_lines(root / PARTICIPANTS)[1:]]
    except PermissionError:
        return []


def list_everyone(root: Path, sync: bool, also: Iterable[str] = ()) -> bool:
    """Give a row to all who have a folder, and to `also`. The caller holds the shared lock.

    Returns False if the file is open in another program. A later call then adds the rows.
    """
    try:
        header, *rows = read_lines(root / PARTICIPANTS)
        listed, blanks = set(map(id_in, rows)), "\tn/a" * header.count("\t")
        if missing := [
            who for who in dict.fromkeys([*folder_ids(root), *also]) if who not in listed
        ]:
            new_rows = (f"sub-{who}{blanks}" for who in missing)
            write_whole(root / PARTICIPANTS, as_bytes([header, *rows, *new_rows]), sync)
    except PermissionError:
        return False
    return True
