"""The one reader and writer of tables.

Cells stay text until a column is asked for as a type, so that `007` stays `007` and a bad value
is reported with its row. Rows are numbered as a spreadsheet or an editor shows them.
"""

import csv
import hashlib
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from ...errors import InputError, located, suggestion
from ...stimuli.quantities import explain
from .text import decode, read_bytes

MAX_TABLE_MB = 100
MAX_HEADER_ROW = 50
MISSING = {"", "n/a"}

_FORMULA_START = r"(?=[=+\-@\t\r])"
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}

type Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` has lower-case column names and is indexed by row number."""

    source: str
    cells: pd.DataFrame
    sha256: str
    notes: list[str] = field(default_factory=list)

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def place(self, row: object) -> str:
        return f"{self.source}, row {row}"

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self:
                raise InputError(
                    f"{self.source}: the header has no column '{column}'. "
                    f"It has: {', '.join(self.cells.columns)}. Add or rename one."
                )

    def filled(self, column: str) -> pd.Series:
        """Which rows have a value in `column`."""
        if column not in self:
            return pd.Series(False, self.cells.index)
        return ~self.cells[column].str.lower().isin(MISSING)

    def where(self, chosen: pd.Series) -> "Table":
        return Table(self.source, self.cells[chosen], self.sha256)

    def convert(self, column: str, parse: Callable[[str], Any]) -> pd.Series:
        """Apply `parse` to each distinct cell. Its InputError gains the file and the row."""
        self.require(column)
        parsed = {}
        for row, text in self.cells[column].drop_duplicates().items():
            with located(self.place(row)):
                if not text:
                    raise InputError(f"{column} is empty. Fill it in, or remove the row.")
                parsed[text] = parse(text)
        return self.cells[column].astype(object).map(parsed)

    def numbers(self, column: str, quantity: Any) -> pd.Series:
        """A column as one of the types in `stimuli.quantities`."""
        adapter = TypeAdapter(quantity)

        def parse(text: str) -> Any:
            try:
                return adapter.validate_python(self._plain_number(text, column))
            except ValidationError as error:
                raise InputError(explain(error, column)) from None

        return self.convert(column, parse)

    def _plain_number(self, text: str, column: str) -> str:
        text = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", text.replace("−", "-"))  # noqa: RUF001
        for mark, other in ",.", ".,":
            if not _GROUPED[mark].fullmatch(text):
                continue
            if not _DECIMAL.fullmatch(text) or self._decimal_marks == {other}:
                return text.replace(mark, "").replace(",", ".")
            if mark == "," and self._decimal_marks != {","}:
                raise InputError(
                    f"{column} is '{text}', which could be {text.replace(',', '')} or "
                    f"{text.replace(',', '.')}. Write it as one of those."
                )
        return text.replace(",", ".") if _DECIMAL.fullmatch(text) else text

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks used in cells that cannot be thousands, such as 0,5 and 12.25."""
        matches = map(_DECIMAL.fullmatch, pd.unique(self.cells.to_numpy().ravel()))
        return {m[1] for m in matches if m and not _GROUPED[m[1]].fullmatch(m[0])}


def read_table(source: Path | str | pd.DataFrame, known: Collection[str]) -> Table:
    """Read CSV, TSV, xlsx or a DataFrame. The header is the row that names most of `known`."""
    if isinstance(source, pd.DataFrame):
        name, content = "the DataFrame", source.to_csv(index=False).encode()
    else:
        name, content = str(source), read_bytes(Path(source), MAX_TABLE_MB)
    with located(name):
        is_workbook = content.startswith(b"PK\x03\x04")
        rows = _workbook_rows(content, known) if is_workbook else _text_rows(content, known)
    cells, notes = _below_header(name, rows, known)
    return Table(name, cells, hashlib.sha256(content).hexdigest(), notes)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write CSV, or BIDS TSV. Text that a spreadsheet would run gains a leading apostrophe."""

    def inert(cell: object) -> object:
        return re.sub(f"^{_FORMULA_START}", "'", cell) if isinstance(cell, str) else cell

    safe = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        safe[column] = frame[column].astype(object).map(inert)
    dialect = {"sep": "\t", "na_rep": "n/a"} if path.suffix == ".tsv" else {}
    safe.rename(columns=inert).to_csv(path, index=False, lineterminator="\n", **dialect)


def column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def count_rows(rows: Sequence[object]) -> str:
    """Such as '2 rows (4, 9)'."""
    shown = ", ".join(map(str, rows[:8])) + (", …" if len(rows) > 8 else "")
    return f"{len(rows):,} {'row' if len(rows) == 1 else 'rows'} ({shown})"


def _header_score(cells: Iterable[str], known: Collection[str]) -> int:
    return len({column_name(cell) for cell in cells} & set(known))


def _text_rows(content: bytes, known: Collection[str]) -> Rows:
    text = decode(content)
    top = text[:200_000].splitlines()[:MAX_HEADER_ROW]

    def score(delimiter: str) -> tuple[int, int]:
        split = [line.replace('"', "").split(delimiter) for line in top]
        return max(((_header_score(cells, known), len(cells)) for cells in split), default=(0, 0))

    lines = io.StringIO(text, newline=None)
    reader = csv.reader(
        lines, delimiter=max(",;\t|", key=score), skipinitialspace=True, strict=True
    )
    rows: Rows = []
    line = 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"row {line} has a stray or unclosed quotation mark ({error}).") from None
    return rows


def _workbook_rows(content: bytes, known: Collection[str]) -> Rows:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > 4e6 * MAX_TABLE_MB:
                raise InputError(f"the workbook unpacks to more than {4 * MAX_TABLE_MB} MB.")
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except (zipfile.BadZipFile, KeyError, OSError):
        raise InputError(
            "this is not a readable xlsx workbook. Save it again, or as CSV."
        ) from None
    grids = {name: sheet.fillna("#N/A").to_numpy().tolist() for name, sheet in sheets.items()}
    scores = {
        name: max((_header_score(cells, known) for cells in grid[:MAX_HEADER_ROW]), default=0)
        for name, grid in grids.items()
    }
    best = max(scores, key=scores.__getitem__)
    rivals = [name for name, score in scores.items() if score >= min(3, max(scores[best], 1))]
    if len(rivals) > 1:
        raise InputError(f"the sheets {', '.join(rivals)} all hold such a table. Merge them.")
    return list(enumerate(grids[best], 1))


def _below_header(name: str, rows: Rows, known: Collection[str]) -> tuple[pd.DataFrame, list[str]]:
    stripped = [(number, [cell.strip() for cell in cells]) for number, cells in rows]
    filled = [(number, cells) for number, cells in stripped if any(cells)]
    if not filled:
        raise InputError(f"{name}: the file is empty. It needs a header row and data.")
    header_row, headings = max(
        filled[:MAX_HEADER_ROW], key=lambda row: _header_score(row[1], known)
    )
    if not _header_score(headings, known):
        raise InputError(
            f"{name}, row {header_row}: no header with known column names. "
            f"{suggestion(headings[0], known)}"
        )
    columns = [column_name(heading) for heading in headings]
    if doubled := [column for column in known if columns.count(column) > 1]:
        raise InputError(f"{name}, row {header_row}: the column '{doubled[0]}' appears twice.")

    data: dict[int, list[str]] = {}
    skipped: dict[str, list[int]] = {"above the header": [], "empty": [], "repeated header": []}
    for number, cells in stripped:
        if number < header_row:
            skipped["above the header"].append(number)
        elif not any(cells):
            skipped["empty"] += [number] if number < filled[-1][0] else []
        elif [cell.lstrip("\ufeff") for cell in cells] == headings:
            skipped["repeated header"] += [number] if number > header_row else []
        elif any(cells[len(columns) :]):
            raise InputError(
                f"{name}, row {number}: {len(cells)} cells under {len(columns)} column names. "
                "A separator inside a value, such as a decimal comma, needs quotation marks."
            )
        else:
            data[number] = (cells + [""] * len(columns))[: len(columns)]
    if not data:
        raise InputError(f"{name}, row {header_row}: there is a header, but no data below it.")

    frame = pd.DataFrame(list(data.values()), list(data), columns, dtype=str)
    frame = frame.loc[:, (frame.columns != "") & ~frame.columns.duplicated()]
    notes = [f"{name}: skipped {count_rows(at)}: {why}." for why, at in skipped.items() if at]
    return frame.replace(re.compile(f"^'{_FORMULA_START}"), "", regex=True), notes
