"""Reading the tables that experiment programs write, above all PsychoPy's wide text files."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ..io.missing import is_missing
from ..io.rows import NO_HEADER
from ..io.tables import MAX_TABLE_MB, Table, column_name, count_rows, read_table
from ..io.text import decode, read_bytes

# The last row of every export from Gorilla.
END_OF_FILE = "END OF FILE"


def read_source(path: Path, known: Collection[str]) -> tuple[Table, pd.Series]:
    """The file's rows, and the number of the header that each is under.

    PsychoPy does not escape what is in a value, so stray quotation marks are let through. It does
    fill every row out to the header's width, so a row of another width has been shifted or cut.
    """
    content = read_bytes(path, MAX_TABLE_MB)
    _refuse_other_formats(path, content)
    try:
        table = read_table(path, known, strict_quotes=False)
    except InputError as error:
        if NO_HEADER not in str(error):
            raise
        first = decode(content).strip().partition("\n")[0][:200] if content[:2] != b"PK" else ""
        raise InputError(
            f"{path}: no column has a name that is known or was given. Say where the values are, "
            "as in --column participant=subject --column response=key."
            + f" The file begins: {first}"
            * bool(first)
        ) from None
    headers = [] if content.startswith(b"PK") else _check_widths(table, decode(content), known)
    rows = table.where(table.cells.iloc[:, 0] != END_OF_FILE)
    rows.notes.extend(table.notes)
    return rows, pd.Series(pd.Index(headers).searchsorted(rows.cells.index), rows.cells.index)


def _refuse_other_formats(path: Path, content: bytes) -> None:
    start = content[:200].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \r\n")
    if re.match(rb'(\[\s*)?\{\s*"', start):
        raise InputError(f"{path} is JSON. Give the CSV, as jsPsych's data.get().csv() writes it.")
    if start.startswith(b"*** Header Start ***") or path.suffix.startswith((".edat", ".emrg")):
        raise InputError(f"{path} is E-Prime's own format. Export it as text from E-DataAid.")
    if path.suffix in (".psydat", ".log"):
        raise InputError(f"{path} is not a table. Give only the launch's CSV file, as in *.csv.")


def as_list(text: str) -> list[str]:
    """The items of a cell such as ``['f', 'j']`` or ``[np.float64(0.5), None]``."""
    if is_missing(text) or text == "[]":
        return []
    bare = re.sub(r"np\.\w+\((.*?)\)", r"\1", text).removeprefix("[").removesuffix("]")
    return [item.strip(" '\"") for item in bare.split(",")] if text.startswith("[") else [bare]


def _check_widths(table: Table, text: str, known: Collection[str]) -> list[int]:
    """Refuse shifted and cut rows. Returns the line of each header."""
    names = set(table.cells.columns)

    def n_names(cells: Sequence[str]) -> int:
        return len(names.intersection(column_name(cell.strip('\ufeff"')) for cell in cells))

    top = text.splitlines()[: table.cells.index[0]]
    delimiter = max(",;\t|", key=lambda mark: max(n_names(line.split(mark)) for line in top))
    lines = io.StringIO(text, newline=None).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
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
        elif cells[0] != END_OF_FILE:
            fits = n_named <= len(cells) <= width and not any(map(str.strip, cells[n_named:]))
            own = lines[line - 1 : reader.line_num]
            # An unclosed quotation mark can also join two rows into one of the right width.
            if (not fits or len(own) > 1) and _has_stray_quote(own, delimiter):
                raise InputError(
                    f"{table.place(line)}: a stray quotation mark has shifted this row or joined "
                    "it to the next. Mend it in a copy."
                )
            broken += [] if fits else [line]
        line = reader.line_num + 1
    if broken:
        raise InputError(
            f"{table.source}: {count_rows(broken)} do not line up with the header. A '{delimiter}' "
            "inside a value shifts a row, and a crash cuts one short. Mend them in a copy."
        )
    return headers


def _has_stray_quote(lines: list[str], delimiter: str) -> bool:
    try:
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False
