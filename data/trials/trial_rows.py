"""What a trial table's rows say was played."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError, located, suggestion
from ...stimuli.paradigms import Galloping, Paradigm, ThreeStream
from ...stimuli.tasks import ORDER, STREAM_REPORT, Task
from ...stimuli.tones import ToneSequence
from ...stimuli.trials import Trial
from ..bids import TONES_COLUMNS
from ..io.tables import Table

# For rows without a tones_file: the paradigm, and the columns that it cannot do without.
DESCRIBED_BY: dict[Task, tuple[type[Paradigm], tuple[str, ...]]] = {
    STREAM_REPORT: (Galloping, ("pattern", "df_st", "soa_s", "n_cycles")),
    ORDER: (ThreeStream, ("df_low_st", "df_high_st")),
}
# These change the sound but not what the model is given, so they do not split conditions.
NOT_MODELLED = {STREAM_REPORT: {"base_hz", "tone_s"}, ORDER: {"base_hz"}}


def read_tasks(table: Table) -> pd.Series:
    """A row with a value under `different` is an order trial; any other is a stream report."""
    return table.filled("different").map({True: ORDER, False: STREAM_REPORT})


def described_trials(table: Table, task: Task) -> tuple[pd.DataFrame, pd.Series]:
    """Each row's condition and trial, from its stimulus columns."""
    paradigm, required = DESCRIBED_BY[task]
    table.require(*required)
    conditions = pd.DataFrame(index=table.cells.index)
    for name in dict.fromkeys([*required, *paradigm.model_fields]):
        if name == "pattern":
            conditions[name] = table.convert(name, lambda text: "".join(text.upper().split()))
        elif name in required or (name not in NOT_MODELLED[task] and table.filled(name).any()):
            conditions[name] = table.numbers(name, paradigm.model_fields[name].rebuild_annotation())

    def build(different: bool = False, **values: Any) -> Trial:
        if task is STREAM_REPORT:
            values["tone_s"] = values["soa_s"]  # any length that fits will do
        return paradigm.checked(values).trial(different)

    return conditions, _per_distinct_row(table, conditions.join(read_different(table, task)), build)


def recorded_trials(
    table: Table, task: Task, folder: Path, load: Callable[[Path], ToneSequence]
) -> pd.Series:
    """Each row's trial, from the tone tables that it names relative to `folder`."""
    names = [*TONES_COLUMNS, "order_groups"] if task is ORDER else [TONES_COLUMNS[0]]
    columns = pd.DataFrame({name: table.convert(name, str) for name in names})

    def build(different: bool = False, order_groups: str = "", **files: str) -> Trial:
        sequences = tuple(load(folder / name.replace("\\", "/")) for name in files.values())
        groups = tuple(tuple(group.split("+")) for group in order_groups.split())
        return Trial(task, sequences, different, groups)

    return _per_distinct_row(table, columns.join(read_different(table, task)), build)


def read_different(table: Table, task: Task) -> pd.DataFrame:
    meanings = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}

    def parse(text: str) -> bool:
        if (word := text.lower().removesuffix(".0")) not in meanings:
            raise InputError(f"different is '{text}'. {suggestion(text, meanings)}")
        return meanings[word]

    columns = {"different": table.convert("different", parse)} if task is ORDER else {}
    return pd.DataFrame(columns, table.cells.index)


def _per_distinct_row(
    table: Table, columns: pd.DataFrame, build: Callable[..., Trial]
) -> pd.Series:
    trials = []
    for row, values in columns.drop_duplicates().to_dict("index").items():
        with located(table.place(row)):
            trials.append(build(**values))
    return columns.groupby(list(columns), sort=False).ngroup().map(trials.__getitem__)
