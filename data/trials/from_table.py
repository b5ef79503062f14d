"""Reading a table of trials, counts, samples or phases."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, located, suggestion
from ..bids.records import Phase, Status
from ..ids import participant_id, refuse_lookalikes, without_decimals
from ..io.missing import is_missing
from ..io.tables import Table, count_rows, read_table
from ..tasks.coding import Coding
from .conditions import ToneFiles, known_columns, names_tasks, read_tasks
from .data import TRIAL_COLUMNS, Data
from .source import SourceReading

# What labs call the parts of a sitting.
PHASE_WORDS = {
    **dict.fromkeys(["main", "test", "experiment", "experimental"], Phase.MAIN),
    **dict.fromkeys(["practice", "practise", "prac", "training", "warmup"], Phase.PRACTICE),
    **dict.fromkeys(["warm-up", "familiarisation", "familiarization"], Phase.PRACTICE),
    "catch": Phase.CATCH,
}
_STATUSES = {str(status): status for status in Status}


def read_trial_table(
    source: Path | pd.DataFrame, name: str, coding: Coding, soa_s: float | None
) -> Data:
    """One table as `Data`, which may hold no trials."""
    table = read_table(source, known_columns())
    who = pd.DataFrame(
        {
            "participant": table.convert("participant", participant_id),
            "session": _label(table, "session"),
            "study": _label(table, "study"),
            "source": name,
        }
    )
    with located(table.source):
        refuse_lookalikes(who.participant.unique())
    table = table.assign(**{column: who[column] for column in who.columns[:3] if column in table})
    folder = Path() if isinstance(source, pd.DataFrame) else source.parent
    reading = SourceReading(name, table, who, ToneFiles(folder), coding, soa_s)

    used = ["participant", "session", "study", "simulated", *["task"] * names_tasks(table)]
    if "counted" in table:  # the trials of an earlier reading
        used += ["source", "stimulus"]
    _leave_out_by(reading, "status", _STATUSES, Status.OK)
    _leave_out_by(reading, "phase", PHASE_WORDS, Phase.MAIN)
    numbered = table.filled("trial")
    unnumbered = ~numbered & numbered.groupby([who.participant, who.session]).transform("any")
    reading.leave_out(unnumbered.index[unnumbered], "no trial number")

    data = reading.data(read_tasks(reading.kept), used, is_simulated(table))
    notes = [
        f"{table.source}: left out {count_rows(rows.tolist())}: {reason}."
        for reason, rows in reading.reasons.items()
    ]
    telling = _telling_counts_apart(data)
    if telling:
        notes.append(
            f"{table.source}: rows of counts differ only in {' and '.join(telling)}, so these are "
            "kept apart as conditions."
        )
    spelled_alike = {name: _in_first_spelling(data.trials[name]) for name in telling}
    data = replace(
        data,
        trials=data.trials.assign(**spelled_alike),
        condition_columns=(*data.condition_columns, *telling),
        participants=_participants(data),
        notes=(*data.notes, *notes),
    )
    return _in_order_heard(data)


def _label(table: Table, column: str) -> pd.Series | str:
    """A session or a study, which is empty if there is none."""
    if column not in table:
        return ""

    def parse(text: str) -> str:
        return "" if is_missing(text) else without_decimals(text).removeprefix("ses-")

    return _in_first_spelling(table.convert(column, parse, may_be_empty=True))


def _in_first_spelling(values: pd.Series) -> pd.Series:
    """Words that differ only in letter case are one word."""
    if not pd.api.types.is_string_dtype(values.dropna()):
        return values
    return values.groupby(values.str.lower(), dropna=False).transform("first")


def _leave_out_by(reading: SourceReading, column: str, words: dict[str, Any], good: str) -> None:
    """Apply `phase` or `status` as in a dataset. A column with none of `words` is the lab's own."""
    table = reading.table
    if column not in table:
        return
    texts = table.cells[column].str.lower()
    meanings = texts.map({word: str(meaning) for word, meaning in words.items()})
    if meanings.isna().all():
        return
    # Beside `practice` alone, words such as `pre` and `post` are kinds of main trial.
    strange = meanings.isna() & table.filled(column)
    if (texts == good).any() and strange.any():
        text = table.cells[column][strange.idxmax()]
        hint = suggestion(text, dict.fromkeys(map(str, words.values())))
        raise InputError(
            f"{table.place(strange.idxmax())}: {column} is '{text}', so it is not clear whether "
            f"the trial counts. {hint}"
        )
    for meaning in meanings[meanings != good].dropna().unique():
        reading.leave_out(texts.index[meanings == meaning], meaning)
    if (meanings == good).any() or strange.any():  # otherwise only the odd trials were marked
        reading.leave_out(texts.index[~table.filled(column)], f"no {column}")


def is_simulated(table: Table) -> bool:
    marked = table.is_true("simulated")
    if marked.any() and not marked.all():
        raise InputError(
            f"{table.place(marked.idxmax())} is marked as simulated, and row {marked.idxmin()} is "
            "not. Simulated and real listeners are never analysed together: split the table."
        )
    return bool(marked.any())


def _other_columns(data: Data) -> list[str]:
    ours = {*TRIAL_COLUMNS, *data.condition_columns, "simulated"}
    return [name for name in data.trials if name not in ours]


def _telling_counts_apart(data: Data) -> list[str]:
    """The columns without which two rows of counts would be of the same condition.

    Those with fewest values are tried first, so that a row number or a mean response time is
    taken only where nothing else tells the rows apart.
    """
    rows = data.trials[data.trials.counted.astype(bool)]
    if rows.empty:
        return []
    cell = rows.groupby(["participant", "task", *data.condition_columns], dropna=False).ngroup()
    candidates = [name for name in _other_columns(data) if not _restates_counts(rows, name)]
    telling = []
    values = {name: _in_first_spelling(rows[name]) for name in ("study", "session", *candidates)}
    for name in sorted(values, key=lambda name: values[name].nunique()):
        finer = rows.groupby([cell, values[name]], dropna=False).ngroup()
        if finer.max() > cell.max():
            telling.append(name)
            cell = finer
    return telling


def _restates_counts(rows: pd.DataFrame, name: str) -> bool:
    """Whether a column is a count or a share of one of the answers, such as `n_one` or `p_two`."""
    if not pd.api.types.is_numeric_dtype(rows[name]):
        return False
    # The answers from one row of counts are neighbours that agree in all else.
    same = rows.drop(columns=["response", "n_trials"]).astype(str).fillna("")
    row = ((same != same.shift()).any(axis=1) | (rows.response == rows.response.shift())).cumsum()
    total = rows.n_trials.groupby(row).transform("sum")
    for answer in rows.response.unique():
        count = (rows.n_trials * (rows.response == answer)).groupby(row).transform("sum")
        share = count / total
        for expected, slack in (count, 0), (share, 0.006), (100 * share, 0.6):
            if np.allclose(rows[name], expected, rtol=0, atol=slack):
                return len(row.unique()) > 2 or name.startswith(
                    ("n_", "p_", "prop", "share", "per")
                )
    return False


def _participants(data: Data) -> pd.DataFrame:
    by_participant = data.trials.groupby("participant")[_other_columns(data)]
    n_values = by_participant.nunique(dropna=False).max()
    return by_participant.first().loc[:, n_values == 1].reset_index()


def _in_order_heard(data: Data) -> Data:
    """Sort each sitting's rows by `trial`, if that numbers them, or else leave the file's order."""
    trials = data.trials
    if "trial" not in trials or not pd.api.types.is_numeric_dtype(trials.trial):
        return data
    sitting = trials.groupby(["participant", "session", "study"], sort=False).ngroup()
    is_numbered = ~pd.concat([sitting, trials.trial], axis=1).duplicated().groupby(
        sitting
    ).transform("any")
    if not (is_numbered & (trials.trial.groupby(sitting).diff() < 0)).any():
        return data
    order = np.lexsort([trials.trial.where(is_numbered, 0), sitting])
    phases = data.phases.assign(trial=np.argsort(order)[data.phases.trial])
    return replace(
        data,
        trials=trials.iloc[order].reset_index(drop=True),
        phases=phases.sort_values(["trial", "onset_s"], ignore_index=True),
    )
