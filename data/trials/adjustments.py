"""Trials in which the listener set the speed at which tones split."""

from pathlib import Path

import pandas as pd

from ...stimuli.quantities import ToneSeconds
from ...stimuli.tasks import ADJUST
from ..io.tables import column_name, count_rows
from .events import analysable, labelling_columns
from .levels import read_levels


def read_adjustments(dataset: Path, notes: list[str], by: str | None = None) -> pd.DataFrame:
    """`participant`, `task`, `study`, the condition and `threshold_soa_s` of each good main trial.

    `notes` gains an account of the rows left out.
    """
    parts = []
    for run, table in analysable(dataset, {ADJUST}, notes):
        accepted = table.filled("threshold_soa_s")
        if not accepted.all():
            rows = count_rows(accepted.index[~accepted].tolist())
            notes.append(f"{table.source}: left out {rows}: no speed was accepted.")
        if accepted.any():
            table = table.where(accepted)
            part = labelling_columns(table, run.condition_columns)
            if by:
                part[column_name(by)] = read_levels(table, column_name(by), run)
            part["threshold_soa_s"] = table.numbers("threshold_soa_s", ToneSeconds)
            who = {"participant": run.participant, "task": str(ADJUST), "study": run.study}
            parts.append(part.assign(**who))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
