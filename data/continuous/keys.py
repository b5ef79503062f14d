"""Held keys as an events file keeps them: the times at which the report changed, and to what."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ...errors import InputError, located
from ...stimuli.tasks import NO_KEY
from ..io.tables import Table
from .phases import SPAN_COLUMNS

COLUMNS = "report_times_s", "report_states"
STATES = "one", "two", NO_KEY


def spans_of(
    changes_s: Sequence[float], states: Sequence[str], duration_s: float
) -> list[tuple[str, float, float]]:
    """The percept, onset and offset of each stretch of the sound in which one key was down."""
    edges_s = [min(time_s, duration_s) for time_s in (*changes_s, duration_s)]
    spans = zip(states, edges_s, edges_s[1:], strict=False)
    return [span for span in spans if span[0] != NO_KEY and span[2] > span[1]]


def read_spans(table: Table, duration_s: pd.Series) -> pd.DataFrame:
    """The spans of every row, with the row's label as their `trial`."""
    held = table.where(table.filled(COLUMNS[0]) | table.filled(COLUMNS[1]))
    spans = []
    for row, times, states in held.cells[list(COLUMNS)].itertuples():
        with located(table.place(row)):
            spans += [(row, *span) for span in spans_of(*_parse(times, states), duration_s[row])]
    return pd.DataFrame(spans, columns=list(SPAN_COLUMNS))


def prevailing(changes_s: Sequence[float], states: Sequence[str], duration_s: float) -> str | None:
    """The report held longest in the second half of the sound, if there was any."""
    edges_s = np.clip([*changes_s, duration_s], duration_s / 2, duration_s)
    spans_s = list(zip(states, np.diff(edges_s), strict=True))
    one_s, two_s = (sum(s for state, s in spans_s if state == each) for each in STATES[:2])
    return None if one_s == two_s else STATES[bool(two_s > one_s)]


def changes_of_report(
    presses: Iterable[tuple[float, str, bool]], duration_s: float
) -> tuple[tuple[float, ...], tuple[str, ...]]:
    """Times and states, from each (seconds after onset, answer, is down) of the answer keys.

    A key that went down before the sound counts from its onset.
    """
    down: set[str] = set()
    from_time: dict[float, str] = {}
    for time_s, answer, is_down in sorted(presses, key=lambda press: press[0]):
        if time_s < duration_s:
            (down.add if is_down else down.discard)(answer)
            from_time[round(max(time_s, 0.0), 4)] = min(down) if len(down) == 1 else NO_KEY
    changes = _without_repeats(from_time)
    return tuple(changes), tuple(changes.values())


def _without_repeats(from_time: Mapping[float, str]) -> dict[float, str]:
    before = [NO_KEY, *from_time.values()]
    pairs = zip(from_time.items(), before, strict=False)
    return {time_s: state for (time_s, state), earlier in pairs if state != earlier}


def _parse(times: str, states: str) -> tuple[tuple[float, ...], tuple[str, ...]]:
    try:
        times_s = tuple(map(float, times.split()))
    except ValueError:
        raise InputError(f"report_times_s is '{times}', but should be seconds.") from None
    words = tuple(states.lower().split())
    if len(words) != len(times_s) or set(words) - set(STATES):
        raise InputError(f"report_states needs one of {', '.join(STATES)} for each time.")
    if not (np.isfinite(times_s).all() and np.all(np.diff([0, *times_s]) >= 0)):
        raise InputError("report_times_s must rise from 0.")
    return times_s, words
