"""Tone tables."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from ..errors import InputError, located, suggestion
from ..stimuli.quantities import Finite, Hertz, Positive
from ..stimuli.tones import NO_CYCLE, NOT_CUES, PLAYING, ToneSequence
from ..stimuli.voicing import CUE_QUANTITIES, EARS
from .ids import without_decimals
from .io.tables import Table, read_table

MAX_DURATION_S = 10.0
MAX_TYPICAL_GAP_S = 10.0

REQUIRED: dict[str, Any] = {
    "onset_s": Annotated[Finite, Field(ge=0)],
    "duration_s": Positive,
    "frequency_hz": Hertz,
}
# Numbers that restate a tone's pitch, time or place in a pattern, or that `predict` wrote.
BOOKKEEPING = {"stream", "midi", "note", "semitones", "offset_s", "end_s", "slot", "position"}
MIN_COUNTED_TONES = 5


def read_tones(source: Path | str | pd.DataFrame, cues: Collection[str] = ()) -> ToneSequence:
    """Read a tone table whose rows may be in any order.

    Every further column of numbers is a cue, unless it is `BOOKKEEPING` or only rises with time,
    as a row number does. Those named in `cues` are cues in any case.
    """
    return tones_in(read_tone_table(source), cues)


def read_tone_table(source: Path | str | pd.DataFrame) -> Table:
    return read_table(source, [*REQUIRED, *CUE_QUANTITIES, "label", "cycle"])


def tones_in(table: Table, cues: Collection[str] = ()) -> ToneSequence:
    table.require(*REQUIRED, *cues)
    present = {name: kind for name, kind in CUE_QUANTITIES.items() if table.filled(name).any()}
    quantities = dict.fromkeys(cues, Finite) | REQUIRED | present
    if table.filled("ear").any():
        table = table.assign(ear=table.convert("ear", _side))
    columns = {name: table.numbers(name, quantity) for name, quantity in quantities.items()}
    columns |= _further_columns(table, columns)
    _refuse_milliseconds(table, columns["onset_s"], columns["duration_s"])
    if "label" in table:
        columns["label"] = table.cells["label"]
    if table.filled("cycle").any():
        numbered = table.where(table.filled("cycle"))
        cycle = numbered.numbers("cycle", Annotated[int, Field(ge=0, le=10**9)])
        columns["cycle"] = cycle.reindex(table.cells.index, fill_value=NO_CYCLE)
    with located(table.source):
        return ToneSequence.of(**{name: values.tolist() for name, values in columns.items()})


def _side(text: str) -> str:
    """An ear as its number."""
    word = without_decimals(text.lower())
    for name, number in EARS.items():
        if word in (name, name[0], f"{number:g}"):
            return str(number)
    raise InputError(f"ear is '{text}'. {suggestion(word, EARS)}")


def _further_columns(table: Table, known: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """The user's own cues, and the columns that say how the tones were played."""
    in_time = known["onset_s"].sort_values(kind="stable").index
    columns = {}
    for name in table.cells.columns.difference(list(known)):
        values = table.values(name)
        if name == "token" and values.notna().all():
            columns[name] = table.cells[name]
        elif name in BOOKKEEPING or name in NOT_CUES - PLAYING.keys():
            continue
        elif values.dtype.kind not in "if" or values.isna().any():
            is_number = pd.to_numeric(values, errors="coerce").notna()
            if 0.5 < is_number.mean() < 1:
                place = table.place(is_number.idxmin())
                table.notes.append(f"{place}: {name} has no number, so it is not used as a cue.")
        elif name in PLAYING:
            columns[name] = values
        else:
            is_rising = len(values) >= MIN_COUNTED_TONES and values[in_time].is_monotonic_increasing
            if not (is_rising and values.is_unique):
                columns[name] = values.astype(float)
    return columns


def _refuse_milliseconds(table: Table, onset_s: pd.Series, duration_s: pd.Series) -> None:
    if duration_s.max() >= MAX_DURATION_S:
        row = (duration_s >= MAX_DURATION_S).idxmax()
        raise InputError(
            f"{table.place(row)}: duration_s is {duration_s[row]:g}, which looks like milliseconds "
            f"(the limit is {MAX_DURATION_S:g} s). Times are in seconds: divide by 1000."
        )
    gaps_s = onset_s.drop_duplicates().sort_values().diff().dropna()
    if len(gaps_s) and gaps_s.median() >= MAX_TYPICAL_GAP_S:
        row = (gaps_s >= MAX_TYPICAL_GAP_S).idxmax()
        raise InputError(
            f"{table.place(row)}: onset_s is {onset_s[row]:g}, and onsets are typically "
            f"{gaps_s.median():g} s apart, which looks like milliseconds. "
            "Times are in seconds: divide by 1000."
        )
