"""From the table's probabilities to those of the cells' answers, a task at a time.

A rule works on NumPy arrays and PyTensor variables alike. `data` turns its own arrays into
whichever is wanted.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..model.held_keys import course_of, p_two_between_cycles
from ..model.observers.base import Observer, Values, lingering, with_lapses
from ..model.questions import Question, recent
from ..stimuli.tasks import HELD_KEYS, STREAM_REPORT, get_task

type Data = Callable[[Any], Any]


class Lookups:
    """Numbers each distinct question, and each distinct pair of a listener and a question."""

    def __init__(self) -> None:
        self.questions: list[Question] = []
        self.pairs: dict[tuple[int, int], int] = {}
        self._numbers: dict[object, int] = {}

    def add(self, listener: int, questions: Sequence[Question]) -> list[int]:
        indices = []
        for question in questions:
            number = self._numbers.setdefault(question.key, len(self.questions))
            if number == len(self.questions):
                self.questions.append(question)
            indices.append(self.pairs.setdefault((listener, number), len(self.pairs)))
        return indices


class Rule(Protocol):
    def __call__(self, p_yes: Any, values: Values, data: Data) -> Any:
        """`p_yes` is by lookup and `values` by cell. Returns each cell's probability."""


def rule_for(
    task: str, cells: pd.DataFrame, questions: list[Question], observer: Observer, lookups: Lookups
) -> Rule:
    if task == HELD_KEYS:
        return _held(cells, questions, lookups)
    if task == STREAM_REPORT and observer.lingers:
        return _lingering(cells, questions, observer, lookups)
    index = np.array(
        [
            lookups.add(cell.listener, [questions[q] for q in cell.asks])
            for cell in cells.itertuples()
        ]
    )
    columns, different = index.T.copy(), cells.different.to_numpy()

    def rule(p_yes: Any, values: Values, data: Data) -> Any:
        p_together = reduce(operator.mul, [p_yes[data(column)] for column in columns])
        return observer.p_answer(get_task(task), p_together, data(different), values)

    return rule


def _lingering(
    cells: pd.DataFrame, questions: list[Question], observer: Observer, lookups: Lookups
) -> Rule:
    cycles = {asks: recent(questions[asks[0]]) for asks in cells.asks.unique()}
    width = max(len(earlier) for earlier, _ in cycles.values())
    # Padding repeats the oldest age, and so has no weight.
    index, ages_s = np.zeros((len(cells), width), np.int64), np.empty((len(cells), width + 1))
    for row, cell in enumerate(cells.itertuples()):
        earlier, own_ages_s = cycles[cell.asks]
        index[row, : len(earlier)] = lookups.add(cell.listener, earlier)
        ages_s[row, len(earlier) :], ages_s[row, : len(own_ages_s)] = own_ages_s[-1], own_ages_s

    def rule(p_yes: Any, values: Values, data: Data) -> Any:
        p_one = lingering(p_yes[data(index)], data(ages_s), values["hold_s"][:, None])
        return observer.p_answer(STREAM_REPORT, p_one, False, values)

    return rule


def _held(cells: pd.DataFrame, questions: list[Question], lookups: Lookups) -> Rule:
    """A sample repeats the one before it unless the listener has judged afresh in between."""
    courses = {asks: course_of(questions[asks[0]]) for asks in cells.asks.unique()}
    index: list[int] = []
    starts = {}
    for listener, asks in cells[["listener", "asks"]].drop_duplicates().itertuples(index=False):
        starts[listener, asks] = len(index)
        index += lookups.add(listener, courses[asks][0])
    first = np.array([starts[cell.listener, cell.asks] for cell in cells.itertuples()])
    n_cycles = np.array([len(courses[asks][0]) for asks in cells.asks])
    first_s, cycle_s = np.array([courses[asks][1:] for asks in cells.asks]).T.copy()
    step_s, previous = cells.step_s.to_numpy(), cells.previous.to_numpy()
    midway_s = cells.time_s.to_numpy() - step_s / 2 - first_s
    along = np.array(index)

    def rule(p_yes: Any, values: Values, data: Data) -> Any:
        position = (data(midway_s) - values["lag_s"]) / data(cycle_s)
        p_two = p_two_between_cycles(1 - p_yes[data(along)], data(first), data(n_cycles), position)
        unchanged = np.exp(-data(step_s) / values["hold_s"])
        return unchanged * data(previous) + (1 - unchanged) * with_lapses(p_two, values)

    return rule
