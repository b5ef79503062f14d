"""Tone tables."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from ..errors import InputError, located
from ..stimuli.quantities import Decibels, Degrees, Finite, Hertz, Positive
from ..stimuli.tones import NO_CYCLE, ToneSequence
from .io.tables import Table, read_table

MAX_DURATION_S = 10.0
MAX_TYPICAL_GAP_S = 10.0

REQUIRED: dict[str, Any] = {
    "onset_s": Annotated[Finite, Field(ge=0)],
    "duration_s": Positive,
    "frequency_hz": Hertz,
}
OPTIONAL: dict[str, Any] = {"level_db": Decibels, "azimuth_deg": Degrees}


def read_tones(source: Path | str | pd.DataFrame, cues: Collection[str] = ()) -> ToneSequence:
    """Read a tone table whose rows may be in any order. `cues` names further numeric columns."""
    return tones_in(read_tone_table(source), cues)


def read_tone_table(source: Path | str | pd.DataFrame) -> Table:
    return read_table(source, [*REQUIRED, *OPTIONAL, "label", "cycle"])


def tones_in(table: Table, cues: Collection[str] = ()) -> ToneSequence:
    table.require(*REQUIRED, *cues)
    present = {name: kind for name, kind in OPTIONAL.items() if table.filled(name).any()}
    quantities = dict.fromkeys(cues, Finite) | REQUIRED | present
    columns = {name: table.numbers(name, quantity) for name, quantity in quantities.items()}
    _refuse_milliseconds(table, columns["onset_s"], columns["duration_s"])
    if "label" in table:
        columns["label"] = table.cells["label"]
    if table.filled("cycle").any():
        numbered = table.where(table.filled("cycle"))
        cycle = numbered.numbers("cycle", Annotated[int, Field(ge=0, le=10**9)])
        columns["cycle"] = cycle.reindex(table.cells.index, fill_value=NO_CYCLE)
    with located(table.source):
        return ToneSequence.of(**{name: values.tolist() for name, values in columns.items()})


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
