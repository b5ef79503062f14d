"""Launches of an experiment, and telling when two of them are the same one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any

from ..bids.rows import Row, same_value
from ..ids import id_key

# Separate launches never share this many different response times, trial for trial.
TELLING_TIMES = 3

# A counter that runs through this many trials twice, with the same answers, is a copy.
MIN_COUNTED = 10

_NUMBERING = "trial_number", "source_line"
_OUTCOMES = "phase", "status", "different", "response", "response_time"
_HELD_OUTCOMES = "report_times_s", "report_states"


@dataclass(eq=False)
class Launch:
    """The trials of one launch, from a file or already in the dataset.

    Attributes
    ----------
    participant
        The id in the dataset. The file's own, which a renaming leaves alone, is in `source`.
    source
        The sidecar's `Imported` entry: `File`, `SHA256`, `Participant`, `Date` and more.
    place
        The file and rows, for a message.
    events
        Its events file, if it is in the dataset.
    """

    participant: str
    session: str | None
    study: str
    condition_columns: Sequence[str]
    other_columns: Sequence[str]
    rows: Sequence[Row] = field(repr=False)
    source: Mapping[str, Any]
    place: str
    events: Path | None = None

    @property
    def source_id(self) -> str:
        return str(self.source.get("Participant", self.participant))

    @property
    def task(self) -> str:
        return str(self.rows[0].get("trial_type")) if self.rows else ""

    @cached_property
    def lines(self) -> set[str]:
        return {str(row.get("source_line")) for row in self.rows}

    @cached_property
    def first_times(self) -> tuple[str, ...]:
        """Its first response times, if they are enough to know it by."""
        return telling_times(self.rows)


class Match(Enum):
    """How a launch stands to an earlier one."""

    SEPARATE = auto()
    ALIKE = auto()  # separate, as far as can be told, but with the very same answers
    SAME = auto()  # one is the other, or its beginning
    OTHER_VALUES = auto()  # the same launch, edited or imported with other options
    OTHER_LABELS = auto()  # the same trials under another id, session, date or study


def match(new: Launch, old: Launch, distinct: bool) -> Match:
    """Whether two launches are one, by their ids, dates, files and trials.

    With `distinct`, an equal id is no evidence.
    """
    if new.task != old.task:  # one launch may hold several tasks
        return Match.SEPARATE
    same_name, same_bytes = (new.source[key] == old.source[key] for key in ("File", "SHA256"))
    same_rows = same_bytes and bool(new.lines & old.lines)
    same_id = id_key(new.source_id) in {id_key(old.source_id), id_key(old.participant)}
    same_times = bool(new.first_times) and new.first_times == old.first_times
    same_session = id_key(new.session or "") == id_key(old.session or "")
    agree = first_difference(new, old) is None
    if not same_id:
        is_copy = (same_times and agree) or (same_rows and same_name and not distinct)
        return Match.OTHER_LABELS if is_copy else Match.SEPARATE
    dates = new.source["Date"], old.source["Date"]
    # A spreadsheet respells a date, and may drop its seconds.
    same_date = dates[0] == dates[1] or (agree and _could_be_one_date(*dates))
    if not (same_session and same_date and new.study == old.study):
        if same_rows or (same_times and agree):
            return Match.OTHER_LABELS
        return Match.ALIKE if agree else Match.SEPARATE
    is_proven = same_rows or same_times
    if agree and (is_proven or (_others_agree(new, old) and (dates[0] or not distinct))):
        return Match.SAME
    if is_proven:
        return Match.OTHER_VALUES
    if same_name and new.source["Selection"] != old.source.get("Selection", []):
        return Match.OTHER_VALUES if new.lines & old.lines else Match.SEPARATE
    is_that_person = not distinct and id_key(new.source_id) == id_key(old.participant)
    if (dates[0] and is_that_person) or (same_name and old.events and not distinct):
        return Match.OTHER_VALUES
    return Match.ALIKE if agree and not distinct else Match.SEPARATE


def first_difference(new: Launch, old: Launch) -> str | None:
    """Where the trials that both have first differ, however the numbers are spelled."""
    conditions = [name for name in new.condition_columns if name in old.condition_columns]
    for number, (own, other) in enumerate(zip(new.rows, old.rows, strict=False), 1):
        for name in *conditions, *_OUTCOMES, *_HELD_OUTCOMES:
            if not same_value(own.get(name), other.get(name)):
                return f"{name} in trial {number}"
    return None


def telling_times(rows: Sequence[Row]) -> tuple[str, ...]:
    """The first response times, if they differ and are not round. Otherwise nothing."""
    times: list[str] = []
    for row in rows:
        text = row.get("response_time") or row.get("report_times_s") or ""
        parts = text if isinstance(text, list | tuple) else str(text).split()
        times += [f"{float(part):.3f}" for part in parts if re.fullmatch(r"[\d.]+", str(part))]
        if len({time for time in times if not time.endswith("0")}) >= TELLING_TIMES:
            return tuple(times)
    return ()


def is_pasted_twice(launch: Launch) -> bool:
    """Whether a launch's later rows repeat its earlier ones, in a way that chance cannot."""
    rows = [{k: v for k, v in row.items() if k not in _NUMBERING} for row in launch.rows]
    counters = [name for name in launch.other_columns if re.search(r"thisn|trial|count", name)]
    for at in (at for at in range(1, len(rows)) if rows[at] == rows[0]):
        first, again = rows[:at], rows[at : 2 * at]
        is_counted = at >= MIN_COUNTED and any(len({r[c] for r in first}) == at for c in counters)
        if first[: len(again)] == again and (
            telling_times(again) or (is_counted and first == again)
        ):
            return True
    return False


def _could_be_one_date(one: str, other: str) -> bool:
    numbers = ({*map(int, re.findall(r"\d+", date))} - {0} for date in (one, other))
    fewer, more = sorted(numbers, key=len)
    return len(fewer) > 1 and fewer <= more


def _others_agree(new: Launch, old: Launch) -> bool:
    """Whether no kept column, such as `ear` or `block`, tells the two apart."""
    names = [name for name in new.other_columns if name in old.other_columns]
    pairs = zip(new.rows, old.rows, strict=False)
    # A spreadsheet respells times and dates, so those prove nothing.
    return all(
        same_value(own.get(name), other.get(name)) or re.search(r"\d[:/-]\d", str(own.get(name)))
        for own, other in pairs
        for name in names
    )
