"""From the columns of someone else's file to the rows of an events file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, located, suggestion
from ...stimuli.paradigms import PARADIGMS, CustomPattern
from ...stimuli.quantities import Finite
from ...stimuli.tasks import ADJUST, HELD_KEYS, ORDER, STREAM_REPORT
from .. import bids
from ..bids.records import Phase, Status
from ..io.tables import Table, column_name
from ..study import Study, describe
from ..trials.answers import read_counts
from ..trials.held_reports import changes_of_report, prevailing
from ..trials.trial_rows import read_different
from .psychopy import IDENTITY_COLUMNS, NOTHING, as_list

_HELD_PARTS = "keys", "rt", "duration"
_TASK_NAMES = {
    STREAM_REPORT: ("response", "response_time"),
    ORDER: ("response", "response_time", "different"),
    HELD_KEYS: ("held",),
}


class ColumnMapping:
    """A value comes from `values`, or else from its column, or else from the study.

    The study gives only values that all of its conditions share.
    """

    def __init__(
        self,
        study: Study,
        columns: Mapping[str, str],
        values: Mapping[str, str],
        coding: Mapping[str, str],
    ) -> None:
        self._first, self._task = study.conditions[0], study.task
        if self._task is ADJUST or isinstance(self._first, CustomPattern):
            raise InputError(f"trials like those of '{study.name}' cannot be imported.")
        self._fields = type(self._first).model_fields
        self._names = [*IDENTITY_COLUMNS, "trial", *_TASK_NAMES[self._task], *self._fields]
        for option, given in ("--column", columns), ("--value", values):
            if strangers := given.keys() - set(self._names):
                name = min(strangers)
                raise InputError(
                    f"{option}: '{study.name}' has no '{name}'. {suggestion(name, self._names)}"
                )
        if twice := columns.keys() & values.keys():
            raise InputError(f"{min(twice)} has both a --column and a --value. Keep one.")
        self._named = {name: column_name(column) for name, column in columns.items()}
        self._values, self._coding = values, coding
        conditions = pd.DataFrame(map(describe, study.conditions))
        self._shared = {
            k: v for k, v in describe(self._first).items() if conditions[k].nunique() == 1
        }

    @staticmethod
    def known_columns(columns: Mapping[str, str]) -> list[str]:
        """Those by which a header is recognised."""
        own = [name for paradigm in PARADIGMS.values() for name in paradigm.model_fields]
        return [
            *IDENTITY_COLUMNS,
            "response",
            "different",
            *own,
            *map(column_name, columns.values()),
        ]

    def is_trial(self, table: Table) -> pd.Series:
        """Rows with a value under `trial` or, without that, with an answer or a stimulus value.

        Builder also writes a row for each page of instructions.
        """
        cells = self._mapped(table).cells
        answers = cells.columns.intersection(["response", "keys"])
        # A value typed into the opening dialog is on every row, and so says nothing.
        varying = [n for n in (*self._fields, "different") if n in cells and cells[n].nunique() > 1]
        filled = (cells[["trial"] if "trial" in self._named else [*answers, *varying]] != "").any(
            axis=1
        )
        if not filled.any():
            raise InputError(f"{table.source}: no row holds a trial. Check the --column options.")
        return filled

    def identities(self, table: Table) -> pd.DataFrame:
        mapped = self._mapped(table)
        mapped.convert("participant", str)
        who = mapped.cells.reindex(columns=list(IDENTITY_COLUMNS), fill_value="")
        return who.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)  # a spreadsheet's 1.0 is 1

    def assumed(self, table: Table) -> dict[str, Any]:
        return {
            k: v
            for k, v in self._shared.items()
            if k not in self._values and not self._column(k, table)
        }

    def events(self, table: Table, root: Path) -> list[dict[str, Any]]:
        """The rows of an events file. Stores their tone tables under `root`."""
        mapped, assumed = self._mapped(table), self.assumed(table)
        stimuli = read_different(mapped, self._task)
        for name, field in self._fields.items():
            if name == "pattern" and name in mapped:
                stimuli[name] = mapped.convert(name, str.upper)
            elif name in mapped and field.annotation in (int, float):
                stimuli[name] = mapped.numbers(name, field.rebuild_annotation())
            elif name in mapped:
                stimuli[name] = mapped.convert(name, str.lower)
        answers = {} if self._task is HELD_KEYS else self._answers(mapped)
        built: dict[str, tuple[dict[str, Any], float]] = {}
        rows = []
        for number, (line, given) in enumerate(stimuli.to_dict("index").items(), 1):
            with located(table.place(line)):
                if (key := repr(given)) not in built:
                    different = given.pop("different", False)
                    condition = self._first.checked(assumed | given)
                    trial = condition.trial(different)
                    played = describe(condition) | bids.trial_columns(root, trial)
                    if self._task is ORDER:
                        played["expected"] = self._task.answers[different]
                    built[key] = played, trial.sequences[0].end_s
                played, end_s = built[key]
                answer = answers[line] if answers else self._held(mapped.cells.loc[line], end_s)
            own = {"phase": Phase.MAIN, "status": Status.OK, "trial_number": number}
            rows.append(played | answer | own | {"source_line": line})
        return rows

    def _column(self, name: str, table: Table) -> str | None:
        if name in self._named:
            return self._named[name]
        return name if name in table else None

    def _mapped(self, table: Table) -> Table:
        """The table under our names."""
        cells = {}
        optional = {"session", "date", "trial", "response_time", *self._shared}
        for name in self._names:
            column = self._column(name, table)
            if name in self._values:
                cells[name] = pd.Series(self._values[name], table.cells.index)
            elif column:
                parts = (
                    {p: f"{column}.{p}" for p in _HELD_PARTS} if name == "held" else {name: column}
                )
                for part, heading in parts.items():
                    if heading not in table:
                        hint = suggestion(heading, table.cells.columns)
                        raise InputError(f"{table.source}: there is no column '{heading}'. {hint}")
                    cells[part] = table.cells[heading]
            elif name not in optional:
                raise InputError(
                    f"{table.source}: nothing gives {name}. Add --column {name}=COLUMN or "
                    f"--value {name}=VALUE. The columns are: {', '.join(table.cells.columns)}."
                )
        return Table(table.source, pd.DataFrame(cells), table.sha256)

    def _answers(self, mapped: Table) -> dict[int, dict[str, Any]]:
        singles = {}
        for name in [name for name in ("response", "response_time") if name in mapped]:
            items = mapped.cells[name].map(as_list)
            if (several := items.map(len) > 1).any():
                raise InputError(
                    f"{mapped.place(several.idxmax())}: {name} holds several values, and a trial "
                    "has one answer. For keys held during the sound, use --study build-up."
                )
            singles[name] = items.map("".join)
        single = Table(mapped.source, pd.DataFrame(singles), mapped.sha256)
        counts = read_counts(single, self._task, self._coding)
        timed = single.where(single.filled("response_time"))
        times_s = timed.numbers("response_time", Finite).to_dict() if len(timed.cells) else {}
        return {
            line: {
                "response": self._task.answers[n_yes] if n_trials else None,
                "key": single.cells.response[line] or None,
                "response_time": times_s.get(line),
            }
            for line, n_trials, n_yes in counts.itertuples()
        }

    def _held(self, cells: pd.Series, end_s: float) -> dict[str, Any]:
        keys, starts, lengths = (as_list(cells[part]) for part in _HELD_PARTS)
        meaning = {key.lower(): answer.lower() for key, answer in self._coding.items()}
        try:
            # A key still down at the end has no duration.
            spans_s = [
                (float(start), np.inf if length.lower() in NOTHING else float(length))
                for _, start, length in zip(
                    keys, starts, lengths or ["None"] * len(keys), strict=True
                )
            ]
        except ValueError:
            raise InputError(
                "the held keys, their times and their durations do not match."
            ) from None
        presses = []
        for key, (start_s, length_s) in zip(keys, spans_s, strict=True):
            if (answer := meaning.get(key.lower())) not in self._task.answers:
                raise InputError(f"the key '{key}' has no meaning. Add --answers f=one,j=two.")
            presses += [(start_s, str(answer), True), (start_s + length_s, str(answer), False)]
        times_s, states = changes_of_report(presses, end_s)
        response = prevailing(times_s, states, end_s)
        return {"report_times_s": times_s, "report_states": states, "response": response}
