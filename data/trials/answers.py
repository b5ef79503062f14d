"""A trial table's answers, as counts."""

from collections.abc import Mapping
from typing import Annotated

import pandas as pd
from pydantic import Field

from ...errors import InputError
from ...stimuli.tasks import ORDER, STREAM_REPORT, TASKS, Task
from ..io.tables import Table

Count = Annotated[int, Field(ge=0, le=10**7)]

COUNT_COLUMNS = {STREAM_REPORT: "n_two", ORDER: "n_different"}
SYNONYMS = {
    STREAM_REPORT: {"1": "one", "2": "two", "integrated": "one", "segregated": "two"},
    ORDER: {},
}


def parse_coding(text: str) -> dict[str, str]:
    """Read a coding such as ``0=one,1=two``."""
    pairs = [pair.split("=") for pair in text.split(",") if pair.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"--answers is '{text}', but should look like 0=one,1=two.")
    return {code.strip(): meaning.strip() for code, meaning in pairs}


def read_counts(table: Table, task: Task, coding: Mapping[str, str]) -> pd.DataFrame:
    """`n_trials`, and `n_yes` for the task's second answer, for every row. No answer gives 0, 0."""
    count_column = COUNT_COLUMNS[task]
    if "response" not in table and count_column not in table:
        raise InputError(
            f"{table.source}: the header has no column 'response', and no counts in 'n_trials' and "
            f"'{count_column}'. It has: {', '.join(table.cells.columns)}. Add or rename one."
        )
    single, counted = table.filled("response"), table.filled(count_column)
    if (single & counted).any():
        raise InputError(
            f"{table.place((single & counted).idxmax())}: both response and {count_column} are "
            "filled in. Keep one."
        )
    counts = pd.DataFrame(0, table.cells.index, ["n_trials", "n_yes"])
    if single.any():
        counts.loc[single, "n_trials"] = 1
        counts.loc[single, "n_yes"] = _answers(table.where(single), task, coding)
    if "n_trials" in table and (counted := counted | table.filled("n_trials") & ~single).any():
        counts.loc[counted, "n_trials"] = table.where(counted).numbers("n_trials", Count)
        counts.loc[counted, "n_yes"] = table.where(counted).numbers(count_column, Count)
    elif counted.any():
        table.require("n_trials")
    if (excess := counts.n_yes > counts.n_trials).any():
        raise InputError(f"{table.place(excess.idxmax())}: {count_column} is more than n_trials.")
    return counts


def _answers(table: Table, task: Task, coding: Mapping[str, str]) -> pd.Series:
    own = {code.lower(): meaning.lower() for code, meaning in coding.items()}
    if strange := set(own.values()) - {
        answer for each in TASKS.values() for answer in each.answers
    }:
        raise InputError(f"--answers: '{min(strange)}' is not one, two, same or different.")
    # A coding replaces the usual synonyms: with 0=one, a 1 must not quietly mean "one" as well.
    meanings = {answer: answer for answer in task.answers} | (own or SYNONYMS[task])
    first, second = task.answers

    def parse(text: str) -> int:
        meaning = meanings.get(text.lower().removesuffix(".0").removesuffix(",0"))
        if meaning not in task.answers:
            cause = "could mean either answer" if text in "01" else "is not a known answer"
            code = f"0={first},1={second}" if text in "01" else f"CODE={first},CODE={second}"
            raise InputError(
                f"response '{text}' {cause}. Write {first} or {second}, leave it empty for a "
                f"missed trial, or give your coding with --answers {code}."
            )
        return task.answers.index(meaning)

    return table.convert("response", parse)
