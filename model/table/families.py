"""Finding the questions that one filter pass can answer together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...stimuli.tones import Floats
from ..filter import Query
from ..questions import Question, fingerprint


class Member(NamedTuple):
    """A question, by index. Its family's σ is its own divided by exp(`log_speed`)."""

    question: int
    query: Query
    log_speed: float


@dataclass
class Family:
    """Questions whose tones are, up to scale, the beginnings of one sequence."""

    intervals: Floats
    members: list[Member] = field(default_factory=list)

    @property
    def queries(self) -> list[Query]:
        return sorted({member.query for member in self.members})


def find_families(questions: Sequence[Question], scales_with: Collection[str]) -> list[Family]:
    lengths = {len(question.tones) for question in questions}
    scaled = [axis in scales_with for axis in ("time", "pitch")]
    families: list[Family] = []
    by_beginning: dict[bytes, Family] = {}
    longest_first = sorted(
        enumerate(questions), key=lambda item: (-len(item[1].tones), item[1].key)
    )
    for index, question in longest_first:
        units = np.where(scaled, _units(question.intervals), 1.0)
        intervals = (question.intervals / units).round(9) + 0.0
        family = by_beginning.get(fingerprint(intervals))
        if family is None:
            families.append(family := Family(intervals))
            for length in lengths:
                by_beginning.setdefault(fingerprint(intervals[:length]), family)
        query = Query(len(intervals), question.groups)
        family.members.append(Member(index, query, float(np.log(abs(units[1] / units[0])))))
    return families


def _units(intervals: Floats) -> Floats:
    """The first step in time and in pitch, which every beginning of a sequence shares."""
    steps = [column[np.abs(column) > 1e-6] for column in intervals.T]
    return np.array([step[0] if len(step) else 1.0 for step in steps])
