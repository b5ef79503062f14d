"""Continuous reports: keys held in a dataset, a table of samples, or a table of phases."""

import pandas as pd

from ...errors import InputError
from ...stimuli.tasks import HELD_KEYS
from ..continuous import holds, keys, periods, samples
from ..continuous.phases import MAX_BRIDGE_S, as_phases
from ..continuous.trials import constant_within, number_trials, with_length, with_tempo
from ..io.tables import Table
from .base import NO_ANSWER, Played, Reading, TaskFormat, TaskRows
from .coding import MISSED
from .stream_report import SYNONYMS

_BOTH_KEYS = {"both": MISSED}


class HeldKeysFormat(TaskFormat):
    """A trial's outcome is its phases."""

    @property
    def input_columns(self) -> tuple[str, ...]:
        return *samples.COLUMNS, *holds.COLUMNS, *keys.COLUMNS

    def claims(self, table: Table) -> pd.Series:
        is_long = samples.is_layout(table) or holds.is_layout(table)
        return table.filled("report_states") | is_long

    def read(self, table: Table, reading: Reading) -> TaskRows:
        if all(name in table for name in keys.COLUMNS):
            return self._from_keys(table, reading)
        if samples.is_layout(table):
            return self._from_samples(table, reading)
        if holds.is_layout(table):
            return self._from_holds(table, reading)
        raise InputError(
            f"{table.source}: held keys need a table of samples (time_s, two_streams) or of "
            "phases (percept, onset_s, offset_s)."
        )

    def _from_keys(self, table: Table, reading: Reading) -> TaskRows:
        played = reading.played(table, self.task)
        phases = _bridged(keys.read_spans(table, played.length_s), played.length_s, table, reading)
        outcomes = _reported(table.cells.index, phases, reading)
        return TaskRows(played, outcomes, (*keys.COLUMNS, "response"), phases)

    def _from_samples(self, table: Table, reading: Reading) -> TaskRows:
        table = with_tempo(table, reading.soa_s, reading.notes)
        table = periods.as_segments(table, reading.notes)
        rows = samples.read_samples(table, reading.coding)
        trials = constant_within(table, rows.trial)
        sized = with_length(trials, rows.groupby("trial").time_s.max())
        played = reading.played(sized, self.task)
        outside = samples.outside_sound(table, rows, played.length_s)
        reading.leave_out(rows.index[outside], "outside the sound")
        phases = as_phases(samples.as_spans(rows[~outside]), bridge_s=0.0)
        outcomes = _reported(trials.cells.index, phases, reading)
        outcomes["sample_step_s"] = rows.step_s.loc[outcomes.index]
        used = *samples.OWN_COLUMNS, *table.cells.columns.difference(trials.cells.columns)
        return TaskRows(_as_given(played, trials), outcomes, (*used, "response"), phases)

    def _from_holds(self, table: Table, reading: Reading) -> TaskRows:
        table = with_tempo(table, reading.soa_s, reading.notes)
        rows = holds.read_holds(
            table, self.answers(table, _BOTH_KEYS | {**reading.coding}, "percept")
        )
        rows["trial"] = number_trials(table, rows.onset_s)
        holds.check_clock(table, rows)
        trials = constant_within(table, rows.trial)
        sized = with_length(trials, rows.groupby("trial").offset_s.max())
        played = reading.played(sized, self.task)
        spans, left_out = holds.as_spans(table, rows, played.length_s, reading.notes)
        for reason, labels in left_out.items():
            reading.leave_out(labels, reason)
        # A length that was worked out from the reports does not show that the sound went on.
        stated_s = played.length_s if sized is trials else 0 * played.length_s
        phases = _bridged(spans, stated_s, table, reading)
        phases["censored"] |= holds.marked_censored(table, rows, phases)
        outcomes = _reported(trials.cells.index, phases, reading)
        used = *holds.OWN_COLUMNS, *table.cells.columns.difference(trials.cells.columns)
        return TaskRows(_as_given(played, trials), outcomes, (*used, "response"), phases)


def _as_given(played: Played, trials: Table) -> Played:
    """A length that was worked out from the reports is no condition."""
    unstated = [] if "n_cycles" in trials else ["n_cycles"]
    return played._replace(conditions=played.conditions.drop(columns=unstated, errors="ignore"))


def _bridged(
    spans: pd.DataFrame, length_s: pd.Series, table: Table, reading: Reading
) -> pd.DataFrame:
    phases = as_phases(spans, length_s=length_s)
    added_s = (phases.offset_s - phases.onset_s).sum() - (spans.offset_s - spans.onset_s).sum()
    if added_s > 1e-3:
        reading.notes.append(
            f"{table.source}: a pause of up to {MAX_BRIDGE_S:g} s between two presses counts as "
            f"the report before it ({added_s:,.1f} s in all)."
        )
    return phases


def _reported(trials: pd.Index, phases: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    has_report = trials.isin(phases.trial)
    reading.leave_out(trials[~has_report], NO_ANSWER)
    return pd.DataFrame(index=trials[has_report])


FORMAT = HeldKeysFormat(
    HELD_KEYS,
    event_columns=(*keys.COLUMNS, "response", "expected"),
    paradigm="build-up",
    required=("df_st", "soa_s"),
    synonyms=SYNONYMS,
)
