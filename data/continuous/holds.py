"""Tables of phases, with one row for each time that a key was held."""

from itertools import pairwise

import pandas as pd

from ...errors import InputError
from ..io.tables import Table, count_rows
from .phases import MAX_BRIDGE_S, SPAN_COLUMNS, TOLERANCE_S
from .trials import (
    CLOCK_ADVICE,
    SOUND_ONSET,
    clock_restarts,
    read_times,
    refuse_changing_stimulus,
    refuse_milliseconds,
    refuse_running_clock,
)

COLUMNS = "trial", "percept", "onset_s", "offset_s"
OWN_COLUMNS = "percept", "onset_s", "offset_s", "duration_s", "first", "censored", SOUND_ONSET

# If more of a table's holds lie wholly outside their sound, its clock or its lengths are wrong.
MAX_OUTSIDE_SHARE = 0.2
# If both keys are down for more of a trial's reported time, it may be two trials.
MAX_OVERLAP_SHARE = 0.8
# A first report takes about 1.5 s. The clock is in doubt if none comes within these times: in any
# trial of a table that has several, or in any trial of one listener.
MAX_EARLIEST_S, MAX_LISTENERS_EARLIEST_S = 4.0, 15.0
MIN_TRIALS_FOR_EARLIEST = 3


def is_layout(table: Table) -> bool:
    has_answers = "response" in table or "n_trials" in table
    return "percept" in table and (("onset_s" in table and "offset_s" in table) or not has_answers)


def read_holds(table: Table, percepts: pd.Series) -> pd.DataFrame:
    """`percept`, `onset_s` and `offset_s` of every row. A row with no percept may have no times."""
    table.require(*COLUMNS)
    held = table.where(percepts.notna())
    rows = percepts.to_frame("percept").assign(
        onset_s=read_times(held, "onset_s"), offset_s=read_times(held, "offset_s")
    )
    if (backwards := rows.offset_s < rows.onset_s).any():
        raise InputError(
            f"{table.place(backwards.idxmax())}: offset_s is before onset_s, as in "
            f"{count_rows(rows.index[backwards].tolist())} in all. offset_s is the time at which "
            "the key came up, and not how long it was held."
        )
    return rows


def check_clock(table: Table, rows: pd.DataFrame) -> None:
    """Refuse times that are not seconds from the sound's start, and two trials under one number."""
    held = rows.dropna(subset="percept")
    refuse_changing_stimulus(table, held, "onset_s", "offset_s")
    refuse_running_clock(table, held, "onset_s", "offset_s", MAX_EARLIEST_S)
    refuse_milliseconds(table, held.offset_s, "offset_s")
    _refuse_late_start(table, held)
    if (twice := held.duplicated()).any():
        raise InputError(
            f"{table.place(twice.idxmax())}: this trial has that hold twice. Remove the copy or, "
            "if a trial number is used again, add a block column that tells the trials apart."
        )
    by_trial = held.assign(held_s=held.offset_s - held.onset_s).groupby("trial")
    covered_s = by_trial.offset_s.max() - by_trial.onset_s.min()
    restarts = clock_restarts(held.trial, held.onset_s).groupby(held.trial).any()
    # Two trials on one clock hold keys for up to twice the time that there is.
    excess = by_trial.held_s.sum() / covered_s - 1
    if (mixed := restarts & (excess > MAX_OVERLAP_SHARE / 2)).any():
        raise InputError(
            f"{table.place(mixed.idxmax())}: this trial's clock runs through its times more than "
            "once. If a trial number is used again, add a block column that tells the trials apart."
        )


def _refuse_late_start(table: Table, held: pd.DataFrame) -> None:
    # Where only "two" has a key, the first press may well be late.
    if SOUND_ONSET in table or "one" not in held.percept.array:
        return
    earliest = held.onset_s.groupby(table.cells.participant).idxmin()
    latest = held.onset_s[earliest].idxmax()
    if held.trial.nunique() >= MIN_TRIALS_FOR_EARLIEST and held.onset_s.min() > MAX_EARLIEST_S:
        row, who = held.onset_s.idxmin(), "nobody reports anything"
    elif held.onset_s[latest] > MAX_LISTENERS_EARLIEST_S:
        row, who = latest, "this listener reports nothing"
    else:
        return
    raise InputError(
        f"{table.place(row)}: {who} before {held.onset_s[row]:g} s, so the clock may not start "
        f"with the sound, or times may be milliseconds. {CLOCK_ADVICE}"
    )


def as_spans(
    table: Table, rows: pd.DataFrame, length_s: pd.Series, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, pd.Index]]:
    """The spans in which one key was down within the sound, and the rows left out, by reason."""
    has_report = rows.percept.notna().groupby(rows.trial).transform("any")
    left_out = {"no single percept": rows.index[rows.percept.isna() & has_report]}
    rows = rows.dropna(subset="percept")
    if rows.percept.nunique() == 1 and rows.trial.nunique() > 1:
        notes.append(
            f"{table.source}: every hold is '{rows.percept.iloc[0]}'. Time with no hold is no "
            "report: if it meant the other percept, add rows for it."
        )
    end_s = rows.trial.map(length_s)
    outside = (rows.onset_s >= end_s) | (rows.offset_s <= 0)
    if (len(rows) and outside.all()) or outside.sum() > max(1, MAX_OUTSIDE_SHARE * len(rows)):
        row = outside.idxmax()
        raise InputError(
            f"{table.place(row)}: onset_s is {rows.onset_s[row]:g}, but the sound lasts "
            f"{end_s[row]:g} s, and {outside.sum():,} holds lie outside it. Check n_cycles and "
            f"soa_s, and that times are not milliseconds. {CLOCK_ADVICE}"
        )
    is_empty = ~outside & (rows.offset_s == rows.onset_s)
    left_out |= {"outside the sound": rows.index[outside], "no length": rows.index[is_empty]}
    is_cut = ~outside & ((rows.onset_s < 0) | (rows.offset_s > end_s + TOLERANCE_S))
    if is_cut.any():
        cut = count_rows(rows.index[is_cut].tolist())
        notes.append(f"{table.source}: cut {cut} that reached outside the sound.")
    rows = rows.assign(onset_s=rows.onset_s.clip(lower=0), offset_s=rows.offset_s.clip(upper=end_s))
    rows = rows[~outside & ~is_empty].sort_values(["trial", "onset_s"])[list(SPAN_COLUMNS)]

    latest_s = rows.groupby("trial").offset_s.cummax().groupby(rows.trial).shift()
    overlaps = rows.onset_s < latest_s - TOLERANCE_S
    if not overlaps.any():
        return rows, left_out
    notes.append(
        f"{table.source}: {count_rows(sorted(rows.index[overlaps]))} began while a key was down. "
        f"Both keys for up to {MAX_BRIDGE_S:g} s count as the later press, and for longer as no "
        "report."
    )
    tangled = rows.trial.isin(rows.trial[overlaps])
    parts = [_without_overlaps(own) for _, own in rows[tangled].groupby("trial")]
    return pd.concat([rows[~tangled], *parts]), left_out


def marked_censored(table: Table, rows: pd.DataFrame, phases: pd.DataFrame) -> pd.Series:
    """The phases that end with a hold that the table's own `censored` column marks."""
    marked = rows[table.is_true("censored") & rows.percept.notna()]
    pairs = phases.reset_index().merge(marked, on=["trial", "percept"], suffixes=("", "_of_hold"))
    ends_it = (pairs.offset_s - pairs.offset_s_of_hold).abs() <= MAX_BRIDGE_S + TOLERANCE_S
    ends_it &= pairs.offset_s_of_hold > pairs.onset_s
    return phases.index.to_series().isin(pairs["index"][ends_it])


def _without_overlaps(holds: pd.DataFrame) -> pd.DataFrame:
    """One trial's holds, in order of onset, cut at every press and release."""
    waiting = list(holds.itertuples(index=False))[::-1]
    down = []
    spans = []
    for onset_s, offset_s in pairwise(sorted({*holds.onset_s, *holds.offset_s})):
        while waiting and waiting[-1].onset_s <= onset_s:
            down.append(waiting.pop())
        down = [hold for hold in down if hold.offset_s > onset_s]
        if down:
            latest = down[-1]
            rivals = [hold for hold in down if hold.percept != latest.percept]
            both_until_s = min(latest.offset_s, max((h.offset_s for h in rivals), default=0))
            if not rivals or both_until_s - latest.onset_s <= MAX_BRIDGE_S + TOLERANCE_S:
                spans.append((latest.trial, latest.percept, onset_s, offset_s))
    return pd.DataFrame(spans, columns=list(SPAN_COLUMNS))
