"""Reading a pair of headphones' frequency response from a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..stimuli.quantities import Decibels, Finite
from .calibrations import REFERENCE_HZ, Curve
from .io.tables import Table, read_table

FREQUENCY_COLUMNS = "frequency_hz", "frequency"
EAR_COLUMNS = "left_db", "right_db"
BOTH_EARS_COLUMNS = "level_db", "raw"  # `frequency` and `raw` are AutoEq's names
MAX_POINTS = 500


def read_response(source: Path | str | pd.DataFrame) -> tuple[Curve, Curve]:
    """Each ear's response, as pairs of Hz and dB against 1 kHz.

    Parameters
    ----------
    source
        A table of ``frequency_hz``, and ``left_db`` and ``right_db`` or one ``level_db`` for both.
        The levels are what the headphones give, against any reference.

    Examples
    --------
    >>> read_response(pd.DataFrame({"frequency_hz": [500, 1000], "level_db": [73, 70]}))[0]
    ((500.0, 3.0), (1000.0, 0.0))
    """
    table = read_table(source, (*FREQUENCY_COLUMNS, *EAR_COLUMNS, *BOTH_EARS_COLUMNS))
    frequencies_hz = table.numbers(_first_of(table, FREQUENCY_COLUMNS), Finite).astype(float)
    if (doubled := frequencies_hz[frequencies_hz.duplicated()]).size:
        raise InputError(
            f"{table.place(doubled.index[0])}: {doubled.iloc[0]:g} Hz is there twice. Give one "
            "row for each frequency, with the ears as left_db and right_db."
        )
    frequencies_hz = frequencies_hz[frequencies_hz > 0].sort_values()  # a spectrum starts at 0 Hz
    if len(frequencies_hz) < 2 or not frequencies_hz.min() <= REFERENCE_HZ <= frequencies_hz.max():
        raise InputError(
            f"{table.source}: it needs two or more frequencies that span {REFERENCE_HZ:g} Hz, "
            "where the meter is read. Give them in Hz, not in kHz."
        )
    columns = EAR_COLUMNS
    if not any(column in table for column in EAR_COLUMNS):
        columns = (_first_of(table, BOTH_EARS_COLUMNS),) * 2
    left, right = (
        _curve(frequencies_hz, table.numbers(column, Decibels)[frequencies_hz.index].astype(float))
        for column in columns
    )
    return left, right


def _first_of(table: Table, names: tuple[str, ...]) -> str:
    return next((name for name in names if name in table), names[0])


def _curve(frequencies_hz: pd.Series, levels_db: pd.Series) -> Curve:
    kept_hz = frequencies_hz.to_numpy()
    if len(kept_hz) > MAX_POINTS:  # the curve is copied into every run's sidecar
        kept_hz = np.geomspace(kept_hz[0], kept_hz[-1], MAX_POINTS)
    *kept_db, reference_db = np.interp(
        np.log([*kept_hz, REFERENCE_HZ]), np.log(frequencies_hz), levels_db
    )
    return tuple(
        (round(float(hz), 3), round(float(db - reference_db), 3))
        for hz, db in zip(kept_hz, kept_db, strict=True)
    )
