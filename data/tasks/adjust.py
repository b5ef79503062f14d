"""Trials in which the listener set the speed at which tones split."""

import pandas as pd

from ...stimuli.quantities import ToneSeconds
from ...stimuli.tasks import ADJUST
from ..io.tables import Table
from .base import ANSWER_COLUMNS, NO_ANSWER, Reading, TaskFormat, TaskRows

THRESHOLD = "threshold_soa_s"


class AdjustFormat(TaskFormat):
    """A trial's outcome is its `threshold_soa_s`."""

    @property
    def input_columns(self) -> tuple[str, ...]:
        return *self.required, THRESHOLD

    def claims(self, table: Table) -> pd.Series:
        return table.filled("n_tones") & ~table.filled("response") & (THRESHOLD in table)

    def read(self, table: Table, reading: Reading) -> TaskRows:
        played, accepted = reading.played(table, self.task), table.filled(THRESHOLD)
        reading.leave_out(accepted.index[~accepted], NO_ANSWER)
        thresholds = table.where(accepted).numbers(THRESHOLD, ToneSeconds)
        return TaskRows(played, thresholds.astype(float).to_frame(), (THRESHOLD, "response"))


FORMAT = AdjustFormat(
    ADJUST,
    event_columns=(THRESHOLD, "heard_soas_s", *ANSWER_COLUMNS),
    paradigm="bregman-1978-adjust",
    required=("n_tones",),
    outcome_columns=(THRESHOLD,),
)
