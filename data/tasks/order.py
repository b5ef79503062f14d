"""Judgements of whether two sequences had the same order."""

from typing import Any

import pandas as pd

from ...errors import InputError, suggestion
from ...stimuli.tasks import ORDER
from ...stimuli.trials import Trial
from ..ids import without_decimals
from ..io.tables import Table
from .base import ANSWER_COLUMNS, TaskFormat

_IS_DIFFERENT = {
    **dict.fromkeys(["0", "false", "no", "same"], 0),
    **dict.fromkeys(["1", "true", "yes", "different"], 1),
}


class OrderFormat(TaskFormat):
    """A row with a value under `different` is an order trial."""

    @property
    def input_columns(self) -> tuple[str, ...]:
        return *super().input_columns, "different", "order_groups"

    def claims(self, table: Table) -> pd.Series:
        # A row that lacks `different` is claimed too, so that the message is about that.
        lacks_it = table.filled("df_low_st") & ~table.filled("df_st") | table.filled("n_different")
        return table.filled("different") | lacks_it

    def design(self, table: Table) -> pd.DataFrame:
        return read_different(table)

    def trial_columns(self, trial: Trial) -> dict[str, Any]:
        groups = " ".join("+".join(group) for group in trial.order_groups)
        return {"different": int(trial.different), "order_groups": groups}

    def recorded(self, table: Table) -> dict[str, pd.Series]:
        return {"order_groups": table.convert("order_groups", _groups)}


def read_different(table: Table) -> pd.DataFrame:
    return table.convert("different", _is_different).to_frame()


def _is_different(text: str) -> int:
    if (word := without_decimals(text.lower())) not in _IS_DIFFERENT:
        raise InputError(f"different is '{text}'. {suggestion(text, _IS_DIFFERENT)}")
    return _IS_DIFFERENT[word]


def _groups(text: str) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(group.split("+")) for group in text.split())


FORMAT = OrderFormat(
    ORDER,
    event_columns=("tones_file_2", "different", "order_groups", *ANSWER_COLUMNS),
    paradigm="three-stream",
    required=("df_low_st", "df_high_st"),
    count_column="n_different",
)
