"""Judgements of which of two sequences had its B tones late."""

from typing import Any

import pandas as pd

from ...errors import InputError, suggestion
from ...stimuli.tasks import DELAY
from ...stimuli.trials import Trial
from ..ids import without_decimals
from ..io.tables import Table
from .base import ANSWER_COLUMNS, TaskFormat
from .order import read_different

LATE, TRACK = "late_interval", "track"
SYNONYMS = {"1": "first", "2": "second"}


class DelayFormat(TaskFormat):
    """A row with a value under `late_interval` is a trial of delay detection."""

    @property
    def input_columns(self) -> tuple[str, ...]:
        return *super().input_columns, LATE

    def claims(self, table: Table) -> pd.Series:
        return table.filled(LATE)

    def design(self, table: Table) -> pd.DataFrame:
        """`different`, as in any trial of two sequences, is 1 where the last answer is right."""
        if LATE not in table and "different" in table:
            return read_different(table)
        return table.convert(LATE, _is_second).to_frame("different")

    def trial_columns(self, trial: Trial) -> dict[str, Any]:
        return {LATE: 1 + trial.different, TRACK: trial.track}


def _is_second(text: str) -> int:
    word = without_decimals(text.lower())
    if (answer := SYNONYMS.get(word, word)) not in DELAY.answers:
        raise InputError(f"{LATE} is '{text}'. {suggestion(text, [*SYNONYMS, *DELAY.answers])}")
    return DELAY.answers.index(answer)


FORMAT = DelayFormat(
    DELAY,
    event_columns=("tones_file_2", LATE, TRACK, *ANSWER_COLUMNS),
    paradigm="delay-detection",
    required=("df_st", "soa_s", "n_cycles", "delay_s"),
    count_column="n_second",
    synonyms=SYNONYMS,
)
