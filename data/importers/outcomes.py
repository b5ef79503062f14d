"""How each task's answers stand in another program's file. The default is one key a trial."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from ...errors import InputError, located
from ...stimuli.quantities import Finite
from ...stimuli.tasks import HELD_KEYS, Task
from ..continuous.keys import changes_of_report, prevailing
from ..io.missing import is_missing
from ..io.tables import Table
from ..tasks import format_of
from ..tasks.coding import decode_answer
from .options import SECONDS_PER, ImportOptions
from .source_files import as_list

# A typical answer comes within this long of the sound's end, and takes at least this many ms.
SLOWEST_TYPICAL_S, QUICKEST_TYPICAL_MS = 20.0, 100.0
# Keys are held on the sound's clock unless this share of the presses come this long after its end.
LATE_SHARE, LATE_S = 0.25, 1.0

type Outcomes = dict[int, dict[str, Any]]
type Note = Callable[[str], None]


class OneKey:
    """A trial has one answer, and perhaps its time."""

    # The name that shows whether a row has an answer, and the names that may be left out.
    answer = "response"
    optional: tuple[str, ...] = ("response_time",)

    def __init__(self, task: Task, options: ImportOptions) -> None:
        self.task, self.options = task, options

    def parts(self, name: str, column: str) -> dict[str, str]:
        """The file's columns that make up our `name`, by the names under which they are read."""
        return {name: column}

    def read(self, table: Table, length_s: pd.Series, note: Note) -> Outcomes:
        """The answer columns of each row. `length_s` is how long its sounds last."""
        names = [name for name in ("response", "response_time") if name in table]
        single = table.assign(**{name: _single(table, name) for name in names})
        try:
            answers = format_of(self.task).answers(single, self.options.answers)
        except InputError as error:
            raise InputError(
                f"{error} If the row is no trial, leave it out with --where."
            ) from None
        timed = single.where(single.filled("response_time") & answers.notna())
        times_s = self._in_seconds(timed, length_s, note) if len(timed.cells) else {}
        return {
            line: {
                "response": answer if pd.notna(answer) else None,
                "key": key or None,
                "response_time": times_s.get(line),
            }
            for line, answer, key in zip(answers.index, answers, single.cells.response, strict=True)
        }

    def _in_seconds(self, timed: Table, length_s: pd.Series, note: Note) -> dict[int, float]:
        times, unit = timed.numbers("response_time", Finite), self.options.time_unit
        typical = times.median()
        if unit is None and typical > length_s.max() + SLOWEST_TYPICAL_S:
            if typical < QUICKEST_TYPICAL_MS:
                raise InputError(
                    f"{timed.source}: response_time is typically {typical:g}, which is long for "
                    "seconds and short for milliseconds. Give --time-unit s or --time-unit ms."
                )
            unit = "ms"
            note("response_time is in milliseconds, and was converted to seconds.")
        return dict((times / 1000).round(9).items() if unit == "ms" else times.items())


class HeldKeys(OneKey):
    """A keyboard component lists each trial's keys, when they went down, and for how long."""

    answer = "held"
    optional = ("sound_onset",)

    def parts(self, name: str, column: str) -> dict[str, str]:
        if name != self.answer:
            return {name: column}
        column = column.removesuffix(".keys")
        return {name: f"{column}.keys", "downs": f"{column}.rt", "lengths": f"{column}.duration"}

    def read(self, table: Table, length_s: pd.Series, note: Note) -> Outcomes:
        has_onset = "sound_onset" in table
        onsets = table.numbers("sound_onset", Finite) if has_onset else length_s * 0
        outcomes, n_presses, late = {}, 0, []
        for line, *lists in table.cells[["held", "downs", "lengths"]].itertuples():
            with located(table.place(line)):
                keys, downs, lengths = map(as_list, lists)
                holds = self._holds(keys, downs, lengths, onsets[line], note)
            n_presses += len(holds)
            late += [line for _, down_s, _ in holds if down_s > length_s[line] + LATE_S]
            presses = [
                (time_s, answer, is_down)
                for answer, down_s, up_s in holds
                for time_s, is_down in ((down_s, True), (up_s, False))
            ]
            times_s, states = changes_of_report(presses, length_s[line])
            response = prevailing(times_s, states, length_s[line])
            outcomes[line] = {
                "report_times_s": times_s,
                "report_states": states,
                "response": response,
            }
        if len(late) > LATE_SHARE * n_presses:
            raise InputError(
                f"{table.place(late[0])}: {len(late):,} of {n_presses:,} presses come after the "
                f"sound, which lasts {length_s[late[0]]:g} s. For milliseconds, give --time-unit "
                "ms. If the keys' clock began before the sound, give --column sound_onset=COLUMN. "
                "Otherwise check soa_s and n_cycles."
            )
        return outcomes

    def _holds(
        self, keys: list[str], downs: list[str], lengths: list[str], onset: float, note: Note
    ) -> list[tuple[str, float, float]]:
        """Each press's answer, and the seconds from the sound's onset to its start and its end."""
        scale = SECONDS_PER[self.options.time_unit or "s"]
        try:
            presses = sorted(
                (
                    (float(down) - onset) * scale,
                    math.inf if is_missing(length) else float(length),
                    key,
                )
                for key, down, length in zip(keys, downs, lengths or [""] * len(keys), strict=True)
            )
            is_sound = all(math.isfinite(down_s) and length >= 0 for down_s, length, _ in presses)
        except ValueError:
            is_sound = False
        if not is_sound:
            raise InputError("the held keys, their times and their durations do not match.")
        has_releases = any(math.isfinite(length) for _, length, _ in presses)
        synonyms, holds = format_of(self.task).synonyms, []
        for at, (down_s, length, key) in enumerate(presses):
            up_s, later = down_s + length * scale, presses[at + 1 :]
            # A key without a duration was down to the end, unless releases were not recorded.
            was_let_go = not has_releases or key in [other for _, _, other in later]
            if math.isinf(length) and later and was_let_go:
                up_s = later[0][0]
                note("A press whose release was not recorded counts until the next press.")
            if answer := decode_answer(key, self.task, self.options.answers, synonyms, "the key"):
                holds.append((answer, down_s, up_s))
        return holds


IMPORTERS: dict[Task, type[OneKey]] = {HELD_KEYS: HeldKeys}


def importer_of(task: Task) -> type[OneKey] | None:
    """What reads the answers of `task`, or None if they cannot be imported."""
    return IMPORTERS.get(task, OneKey if task.has_one_answer else None)


def _single(table: Table, name: str) -> pd.Series:
    def only_item(text: str) -> str:
        if len(items := as_list(text)) > 1:
            raise InputError(
                f"{name} holds several values, and a trial has one answer. For keys held during "
                "the sound, use --study build-up."
            )
        return "".join(items)

    return table.convert(name, only_item, may_be_empty=True)
