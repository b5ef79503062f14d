"""Trials in which the listener held a key for what they heard."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...errors import InputError, located
from ...stimuli.tasks import HELD_KEYS
from ...stimuli.tones import Floats, ToneSequence
from ...stimuli.trials import Condition
from ..bids import Run
from ..bids.records import NO_KEY
from ..io.tables import column_name, count_rows
from ..tone_tables import read_tones
from .events import analysable, labelling_columns
from .levels import read_levels

STATES = "one", "two", NO_KEY


@dataclass(frozen=True, eq=False)
class HeldReport:
    """`states[i]` holds from `times_s[i]` after the sound's onset. Before the first, no key."""

    participant: str
    condition: Condition
    tones: ToneSequence
    times_s: tuple[float, ...]
    states: tuple[str, ...]
    run: Run

    def p_two_at(self, times_s: Floats) -> Floats:
        """1 where "two" was held, 0 where "one" was, and NaN where neither."""
        return report_at(self.times_s, self.states, times_s)


@dataclass(frozen=True, eq=False)
class HeldReports:
    """`notes` accounts for every row that was left out."""

    reports: tuple[HeldReport, ...]
    notes: tuple[str, ...]
    simulated: bool
    sha256: str


def read_held_reports(dataset: Path | str, by: str | None = None) -> HeldReports:
    """A dataset's good main held-key trials, which may be none.

    `by` names a column of groups or sessions, which joins each condition as text.
    """
    root, digest = Path(dataset), hashlib.sha256()
    reports: list[HeldReport] = []
    notes: list[str] = []
    simulated, load = False, cache(read_tones)
    for run, table in analysable(root, {HELD_KEYS}, notes):
        table.require("tones_file", "report_times_s", "report_states")
        simulated |= run.simulated
        digest.update(table.sha256.encode())
        conditions = labelling_columns(table, run.condition_columns)
        if by:
            conditions[column_name(by)] = read_levels(table, column_name(by), run)
        held = table.filled("report_times_s") | table.filled("report_states")
        if not held.all():
            notes.append(
                f"{table.source}: left out {count_rows(held.index[~held].tolist())}: no key held."
            )
        for row, condition in conditions[held].to_dict("index").items():
            cells = table.cells.loc[row]
            with located(table.place(row)):
                times_s, states = _parse(cells.report_times_s, cells.report_states)
                tones = load(root / cells.tones_file)
            digest.update(tones.sha256.encode())
            reports.append(HeldReport(run.participant, condition, tones, times_s, states, run))
    return HeldReports(tuple(reports), tuple(notes), simulated, digest.hexdigest())


def report_at(changes_s: Sequence[float], states: Sequence[str], times_s: Floats) -> Floats:
    values = {"one": 0.0, "two": 1.0, NO_KEY: np.nan}
    steps = np.array([np.nan, *(values[state] for state in states)])
    return np.asarray(steps[np.searchsorted(changes_s, times_s, side="right")])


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
