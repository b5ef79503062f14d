"""Everything that a fit can use, from any mix of sources."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ...stimuli.tasks import HELD_KEYS
from ..io.tables import column_name, read_table
from .events import one_account
from .held_reports import read_held_reports
from .responses import (
    KNOWN_COLUMNS,
    ONE_ANSWER_TASKS,
    NoAnswersError,
    Responses,
    Source,
    marked_simulated,
    read_responses,
    refuse_lookalike_ids,
)
from .time_courses import SAMPLE_COLUMNS, Course, sampled_courses, transition_rows


def read_for_fit(
    data: Source | Sequence[Source],
    coding: Mapping[str, str] | None = None,
    by: str | None = None,
    soa_s: float | None = None,
) -> Responses:
    """As `read_responses`, with held keys from datasets and from tables of samples as well.

    `soa_s` is the tempo for a table of samples that does not state it.
    """
    sources = [data] if isinstance(data, Path | str | pd.DataFrame) else list(data)
    by = column_name(by) if by else None
    plain, parts, datasets = [], [], []
    notes: list[str] = []
    for source in sources:
        name = "a DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name
        if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
            table = read_table(source, [*KNOWN_COLUMNS, *SAMPLE_COLUMNS])
            if "two_streams" in table:
                courses = sampled_courses(table, soa_s, by, notes)
                simulated = marked_simulated(table)
                parts.append(_from_courses(courses, name, table.sha256, simulated, by))
                continue
        else:
            datasets.append(Path(source))
            held = read_held_reports(source, by)
            notes += held.notes
            if courses := [
                Course.from_keys(
                    each.participant, each.condition, each.tones, each.times_s, each.states
                )
                for each in held.reports
            ]:
                parts.append(_from_courses(courses, name, held.sha256, held.simulated, by))
        plain.append(source)
    try:
        parts += [read_responses(plain, coding, by)] if plain else []
    except NoAnswersError as error:
        if not parts:
            raise
        notes += error.notes
    responses = _merged(parts)
    refuse_lookalike_ids(responses.rows.participant, responses.source)
    fitted = [*ONE_ANSWER_TASKS, HELD_KEYS]
    return replace(responses, notes=one_account([*notes, *responses.notes], datasets, fitted))


def _from_courses(
    courses: list[Course],
    name: str,
    sha256: str,
    simulated: bool,
    by: str | None,
) -> Responses:
    if not courses:
        raise InputError(f"{name}: no trial has a report.")
    rows, columns = transition_rows(courses)
    return Responses(rows, tuple(columns), name, sha256, simulated, (), {}, by)


def _merged(parts: list[Responses]) -> Responses:
    if len(parts) == 1:
        return parts[0]
    if len({part.sha256 for part in parts}) < len(parts):
        raise InputError("the same data are given twice. Give them only once.")
    return Responses(
        pd.concat([part.rows for part in parts], ignore_index=True),
        tuple(dict.fromkeys(name for part in parts for name in part.condition_columns)),
        ", ".join(dict.fromkeys(part.source for part in parts)),
        hashlib.sha256("".join(part.sha256 for part in parts).encode()).hexdigest(),
        any(part.simulated for part in parts),
        tuple(note for part in parts for note in part.notes),
        parts[-1].coding,
        parts[-1].by,
    )
