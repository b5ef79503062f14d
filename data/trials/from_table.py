"""Reading a table of trials, counts, samples or phases."""

from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, located
from ..bids.records import Phase, Status
from ..continuous.trials import refuse_as_single_answers
from ..ids import id_key, participant_id, refuse_lookalikes, without_decimals, word_key
from ..io.missing import is_missing
from ..io.tables import Table, count_rows, read_table
from ..tasks import DEFAULT
from ..tasks.base import NO_ANSWER
from ..tasks.coding import Coding
from .conditions import ToneFiles, known_columns, names_tasks, read_tasks
from .data import Data, in_first_spelling
from .source import NO_TRIAL, PILOT, SourceReading

# What labs call the parts of a sitting.
PHASE_WORDS = {
    **dict.fromkeys(["main", "test", "experiment", "experimental"], Phase.MAIN),
    **dict.fromkeys(["practice", "practise", "prac", "training", "warmup"], Phase.PRACTICE),
    **dict.fromkeys(["warm-up", "familiarisation", "familiarization"], Phase.PRACTICE),
    "catch": Phase.CATCH,
}
PRACTICE_FLAGS = "practice", "practise", "is_practice", "ispractice", "practice_trial"
_STATUSES = {
    **{str(status): status for status in Status},
    **dict.fromkeys(["timeout", "missed"], NO_ANSWER),
    **{word: word for word in ("aborted", "excluded", "rejected", "discarded", "error")},
}


def read_trial_table(
    source: Path | pd.DataFrame, name: str, coding: Coding, soa_s: float | None, pilots: bool
) -> Data:
    """One table as `Data`, which may hold no trials."""
    table = read_table(source, known_columns())
    who = pd.DataFrame(
        {
            "participant": table.convert("participant", participant_id),
            "session": _label(table, "session", id_key),
            "study": _label(table, "study", word_key),
            "source": name,
        }
    )
    is_pilot = table.is_true(PILOT)
    if "phase" in table:
        is_pilot |= table.cells.phase.str.lower() == PILOT
    who["study"] = who.study.mask(is_pilot, (who.study + " (pilot)").str.strip())
    with located(table.source):
        refuse_lookalikes(who.participant.unique())
    table = table.assign(**{column: who[column] for column in who.columns[:3] if column in table})
    folder = Path() if isinstance(source, pd.DataFrame) else source.parent
    reading = SourceReading(name, table, who, ToneFiles(folder), coding, soa_s)

    used = ["participant", "session", "study", "simulated", *["task"] * names_tasks(table)]
    if "counted" in table:  # the trials of an earlier reading
        used += ["source", "stimulus"]
    reading.leave_out(is_pilot.index[is_pilot & (not pilots)], PILOT)
    _leave_out_by(reading, "status", _STATUSES, Status.OK)
    _leave_out_by(reading, "phase", PHASE_WORDS | {PILOT: Phase.MAIN}, Phase.MAIN)
    for column in PRACTICE_FLAGS:
        marked = table.is_true(column)
        # A mark on all of a listener's rows describes the listener, such as a musician.
        marked &= ~marked.groupby(who.participant).transform("all")
        reading.leave_out(marked.index[marked], Phase.PRACTICE)
    reading.leave_out(_other_screens(table), NO_TRIAL)
    numbered = table.filled("trial")
    unnumbered = ~numbered & numbered.groupby([who.participant, who.session]).transform("any")
    reading.leave_out(unnumbered.index[unnumbered], "no trial number")

    tasks = read_tasks(kept := reading.kept)
    refuse_as_single_answers(kept.where(tasks == DEFAULT.task))
    data = reading.data(tasks, used, is_simulated(table))
    notes = [
        f"{table.source}: left out {count_rows(rows.tolist())}: {reason}."
        for reason, rows in reading.reasons.items()
    ]
    data = replace(data, participants=_participants(data), notes=(*data.notes, *notes))
    return _in_order_heard(data)


def _label(table: Table, column: str, key: Callable[[str], str]) -> pd.Series | str:
    """A session or a study, which is empty if there is none."""
    if column not in table:
        return ""

    def parse(text: str) -> str:
        return "" if is_missing(text) else without_decimals(text).removeprefix("ses-")

    return in_first_spelling(table.convert(column, parse, may_be_empty=True), key)


def _other_screens(table: Table) -> pd.Index:
    """Rows such as a program writes for instructions and breaks."""
    about_a_trial = set(known_columns()) - {"participant", "trial", "paradigm"}
    filled = [table.filled(name) for name in table.cells if name in about_a_trial]
    return table.cells.index[~np.any(filled, axis=0)] if np.any(filled) else table.cells.index[:0]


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
    for text in texts[strange].unique() if (texts == good).any() else ():
        if get_close_matches(text, [good]):
            raise InputError(
                f"{table.place((texts == text).idxmax())}: {column} is '{text}', so it is not "
                f"clear whether the trial counts. Did you mean '{good}'?"
            )
        reading.leave_out(texts.index[texts == text], f"{column} {text}")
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


def _participants(data: Data) -> pd.DataFrame:
    by_participant = data.trials.groupby("participant")[data.other_columns]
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
