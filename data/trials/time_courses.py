"""Held-key reports as counts of transitions between samples."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from ...errors import InputError, located
from ...stimuli.paradigms import Galloping
from ...stimuli.quantities import Finite, Semitones, ToneSeconds
from ...stimuli.tasks import HELD_KEYS, STREAM_REPORT
from ...stimuli.tones import Floats, ToneSequence
from ...stimuli.trials import Condition, Trial
from ..io.tables import Table
from .levels import read_levels
from .responses import Responses, participant_id

STEP_S = 0.24
SAMPLE_COLUMNS = "participant", "trial", "time_s", "two_streams"


class Course(NamedTuple):
    """One trial: from each of `times_s` on, the listener reported two streams or did not."""

    participant: str
    condition: Condition
    tones: ToneSequence
    times_s: Floats
    is_two: Floats
    end_s: float
    step_s: float = STEP_S

    @classmethod
    def from_keys(
        cls,
        participant: str,
        condition: Condition,
        tones: ToneSequence,
        times_s: Sequence[float],
        states: Sequence[str],
    ) -> "Course":
        """A moment with no key down, as between two presses, keeps the report before it."""
        pressed = np.array(states) != "none"
        is_two = (np.array(states) == "two")[pressed].astype(float)
        return cls(participant, condition, tones, np.array(times_s)[pressed], is_two, tones.end_s)


def transition_rows(courses: Iterable[Course]) -> tuple[pd.DataFrame, list[str]]:
    """Rows for `Responses`, and their condition columns.

    A row counts the trials that were in state `previous` one step before `time_s`, and those of
    them that are on "two" now. Both rows of a time are present, even if one is empty.
    """
    alike: dict[object, list[Course]] = {}
    for course in courses:
        key = (
            course.participant,
            tuple(course.condition.items()),
            course.tones.sha256,
            course.step_s,
        )
        alike.setdefault(key, []).append(course)

    parts = []
    columns: dict[str, None] = {}
    for first, *others in alike.values():
        n_steps = max(int(each.end_s / first.step_s + 1e-6) for each in (first, *others))
        times_s = (first.step_s * np.arange(1, n_steps + 1)).round(6)
        counts = np.zeros((n_steps, 2, 2), int)
        for course in first, *others:
            own_s = times_s[times_s <= course.end_s + 1e-6]
            changes = np.searchsorted(course.times_s, own_s + 1e-6)
            states = np.append(0, np.append(0, course.is_two)[changes]).astype(int)
            counts[np.arange(len(own_s)), states[:-1], states[1:]] += 1
        # The model is asked about the tones from the first that can be heard.
        start_s = first.tones.audible().onset_s[0]
        rows = {
            **first.condition,
            "time_s": (times_s - start_s).round(6).repeat(2),
            "step_s": first.step_s,
            "previous": np.tile([0.0, 1.0], n_steps),
            "n_trials": counts.sum(axis=2).ravel(),
            "n_yes": counts[:, :, 1].ravel(),
            "participant": first.participant,
            "task": HELD_KEYS,
            "trial": Trial(STREAM_REPORT, (first.tones,)),
        }
        parts.append(pd.DataFrame(rows))
        columns |= dict.fromkeys(first.condition)
    return pd.concat(parts, ignore_index=True), [*columns, "time_s"]


def n_trials_in(responses: Responses) -> int:
    """The number of trials, counting a held key's many samples as one."""
    rows = responses.rows
    held = rows[rows.task == HELD_KEYS]
    starts = (
        held[held.time_s == held.groupby(held.trial.map(id)).time_s.transform("min")]
        if len(held)
        else held
    )
    return int(rows.n_trials.sum() - held.n_trials.sum() + starts.n_trials.sum())


def sampled_courses(
    table: Table, soa_s: float | None, by: str | None, notes: list[str]
) -> list[Course]:
    """The trials of a table with one row a sample. `notes` gains the rows left out.

    With a `period` column, each period's separation is in `PERIOD_df_st` and its clock in
    `time_in_period_s`. Only the first sequence of a trial is used, since the rest have a context.
    """
    in_periods = "period" in table
    clock = "time_in_period_s" if in_periods else "time_s"
    table.require("participant", "trial", clock, "two_streams")
    if soa_s is None and "soa_s" not in table:
        raise InputError(
            f"{table.source}: the tempo is missing. Add a soa_s column, or give --soa-s."
        )

    samples = table.convert("participant", participant_id).to_frame()
    samples["trial"] = table.convert("trial", str)
    samples["time_s"] = table.numbers(clock, Annotated[Finite, Field(ge=0, le=1200)])
    samples["is_two"] = table.numbers("two_streams", Annotated[int, Field(ge=0, le=1)])
    samples["pattern"] = table.convert("pattern", str.upper) if "pattern" in table else "ABA_"
    samples["df_st"] = (
        _first_period_df_st(table) if in_periods else table.numbers("df_st", Semitones)
    )
    samples["soa_s"] = table.numbers("soa_s", ToneSeconds) if "soa_s" in table else soa_s
    if by:
        samples[by] = read_levels(table, by, None)
    used = samples.dropna(subset="df_st")
    notes += table.notes
    if "pattern" not in table:
        notes.append(f"{table.source}: no pattern column, so ABA_.")
    if n_later := len(samples) - len(used):
        notes.append(f"{table.source}: left out {n_later:,} rows outside a trial's first sequence.")

    stimulus = ["pattern", "df_st", "soa_s"]
    named = [*stimulus, *[by] * bool(by)]
    courses = []
    for _, alike in used.groupby(named):
        condition = alike[named].iloc[0].to_dict()
        with located(table.place(alike.index[0])):
            tones = _covering(alike[stimulus].iloc[0].to_dict(), alike.time_s.max())
        for (participant, _), trial in alike.sort_values("time_s").groupby(
            ["participant", "trial"]
        ):
            if (twice := trial.time_s.duplicated()).any():
                raise InputError(f"{table.place(twice.idxmax())}: this trial has that time twice.")
            times_s = trial.time_s.to_numpy(float)
            step_s = max(STEP_S, round(float(np.median(np.diff(times_s, prepend=0))), 2))
            is_two = trial.is_two.to_numpy(float)
            courses.append(
                Course(participant, condition, tones, times_s, is_two, times_s[-1], step_s)
            )
    return courses


def _first_period_df_st(table: Table) -> pd.Series:
    """The separation on the rows of each trial's first sounding period, and NaN on the rest."""
    table.require("time_s")
    period = table.convert("period", str.lower)
    df_st = pd.Series(np.nan, table.cells.index)
    for name in period.unique():
        sounding = table.where((period == name) & table.filled(f"{name}_df_st"))
        if len(sounding.cells):
            df_st.update(sounding.numbers(f"{name}_df_st", Semitones))
    in_order = table.numbers("time_s", Finite).sort_values().index
    trials = [table.cells.participant, table.cells.trial]
    first = period.where(df_st.notna()).loc[in_order].groupby(trials).transform("first")
    return df_st.where(period == first.reindex(period.index))


def _covering(stimulus: Mapping[str, object], duration_s: float) -> ToneSequence:
    values = {**stimulus, "tone_s": stimulus["soa_s"]}
    cycle = Galloping.checked({**values, "n_cycles": 1}).as_pattern()
    n_cycles = max(2, math.ceil(duration_s / (cycle.soa_s * len(cycle.slots)) - 1e-6))
    return Galloping.checked({**values, "n_cycles": n_cycles}).as_pattern().tones()
