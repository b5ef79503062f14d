"""Answers pooled into binomial cells, and tied to the questions that the model must answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..data.trials.responses import Responses
from ..errors import InputError, located
from ..model.questions import Question, questions_of
from ..stimuli.tones import Floats, Ints

MAX_PARTICIPANTS = 2000
MAX_QUESTIONS = 50_000
SAMPLE_COLUMNS = ["time_s", "step_s", "previous"]


@dataclass(frozen=True, eq=False)
class Cells:
    """A cell is one listener's trials of one condition that ask the same questions.

    `frame` is sorted by `task`. It has `listener` (a row of `listeners`), `condition` (a row of
    `conditions`), `asks` (indices into `questions`), `different`, `n_trials` and `n_yes`. A held
    key's cell is one sample, with its `time_s`, the `step_s` since the last and that one's state,
    `previous`, in the `series` that is its condition apart from time. `listeners` has a
    `participant` and a `level`: someone heard at two levels, such as before and after, is two
    listeners.
    """

    frame: pd.DataFrame
    listeners: pd.DataFrame
    conditions: pd.DataFrame
    questions: list[Question]

    @cached_property
    def names(self) -> list[str]:
        """A name for each listener."""
        who, level = self.listeners.participant, self.listeners.level
        return list(who if who.is_unique else who + " (" + level + ")")

    @cached_property
    def levels(self) -> list[str]:
        return sorted(self.listeners.level.unique())

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def by_listener_and_condition(self) -> tuple[pd.DataFrame, sparse.csr_array]:
        """Each pair's counts, and the matrix that sums cells into pairs."""
        pairs = self.frame.groupby(["listener", "condition"])
        counts = pairs[["n_trials", "n_yes"]].sum().reset_index()
        return counts, indicator(pairs.ngroup().to_numpy())


def indicator(group: Ints) -> sparse.csr_array:
    """The (items, groups) matrix with a one where an item is in a group."""
    return sparse.csr_array((np.ones(len(group)), (np.arange(len(group)), group)))


def interval(draws: Floats) -> tuple[Floats, Floats]:
    """The central 90% along the first axis."""
    lower, upper = np.quantile(draws, [0.05, 0.95], axis=0)
    return lower, upper


def pool(responses: Responses) -> Cells:
    rows = responses.rows
    level = rows[responses.by] if responses.by else ""
    by_listener = pd.DataFrame({"participant": rows.participant, "level": level}).groupby(
        ["participant", "level"]
    )
    if by_listener.ngroups > MAX_PARTICIPANTS:
        raise InputError(f"{responses.source}: over the limit of {MAX_PARTICIPANTS:,} listeners.")

    questions: list[Question] = []
    index_of: dict[object, int] = {}
    asks = {}
    trial_id = rows.trial.map(id)
    for trial in rows.trial[~trial_id.duplicated()]:
        with located(responses.source):
            own = questions_of(trial)
        for question in own:
            if index_of.setdefault(question.key, len(questions)) == len(questions):
                questions.append(question)
        asks[id(trial)] = tuple(sorted(index_of[question.key] for question in own))
    if len(questions) > MAX_QUESTIONS:
        raise InputError(
            f"{responses.source}: over the limit of {MAX_QUESTIONS:,} distinct sounds."
        )

    # Everything is sorted by content, so that the order of a file's rows cannot change a fit.
    order = sorted(range(len(questions)), key=lambda index: questions[index].key)
    rank = np.argsort(order)
    asks = {trial: tuple(sorted(rank[list(own)].tolist())) for trial, own in asks.items()}
    by_condition = rows.groupby(["task", *responses.condition_columns], dropna=False)
    steady = [name for name in responses.condition_columns if name != "time_s"]
    keys = pd.DataFrame(
        {
            "task": rows.task,
            "listener": by_listener.ngroup(),
            "condition": by_condition.ngroup(),
            "series": rows.groupby(["task", *steady], dropna=False).ngroup(),
            "different": rows.trial.map(lambda trial: int(trial.different)),
            "asks": trial_id.map(asks.__getitem__),
        }
    )
    keys = keys.join(rows.reindex(columns=SAMPLE_COLUMNS).fillna(0.0))
    return Cells(
        keys.join(rows[["n_trials", "n_yes"]]).groupby(list(keys)).sum().reset_index(),
        by_listener.size().index.to_frame(index=False),
        by_condition.size().index.to_frame(index=False),
        [questions[index] for index in order],
    )
