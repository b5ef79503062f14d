"""Simulated listeners. They answer from the filter itself, never from a prediction table."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, suggestion
from ..stimuli.tasks import STREAM_REPORT, Task
from ..stimuli.tones import Floats
from ..stimuli.trials import Trial
from .filter import Query, estimate
from .observers import Observer
from .observers.base import lingering
from .parameters import Parameter
from .questions import Question, questions_of, recent

MAX_LISTENERS = 10_000


@dataclass(frozen=True, eq=False)
class ModelListener:
    """An observer with its parameters set. `tolerance` is the filter's standard error."""

    observer: Observer
    values: Mapping[str, float]
    tolerance: float = 0.005
    seed: int = 0
    memory: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def p_answer(self, trial: Trial) -> float:
        """The probability of "two", or of "different"."""
        questions = questions_of(trial)
        if self.observer.lingers and trial.task is STREAM_REPORT:
            p_together = self._p_lingering(questions[0])
        else:
            p_together = prod(self.p_yes(question) for question in questions)
        return float(self.observer.p_answer(trial.task, p_together, trial.different, self.values))

    def answer(self, trial: Trial, rng: np.random.Generator) -> str:
        return trial.task.answers[rng.random() < self.p_answer(trial)]

    def p_yes(self, question: Question) -> float:
        if question.key not in self.memory:
            [self.memory[question.key]] = self.p_yes_along([question])
        return float(self.memory[question.key])

    def _p_lingering(self, question: Question) -> float:
        key = "lingering", question.key
        if key not in self.memory:
            questions, ages_s = recent(question)
            p_one = self.p_yes_along(questions[::-1])[::-1]
            self.memory[key] = lingering(p_one, ages_s, self.values["hold_s"])
        return float(self.memory[key])

    def p_yes_along(self, questions: Sequence[Question]) -> Floats:
        """Answer questions whose tones are all beginnings of the last one's, in one pass."""
        # Seeded by the question and listener, so the order of trials changes nothing.
        seed = zlib.crc32(questions[-1].key[0] + repr(sorted(self.values.items())).encode())
        return estimate(
            self.observer.links(questions[-1].intervals, self.values),
            [Query(len(each.tones), each.groups) for each in questions],
            np.array([self.values["alpha"]], float),
            np.random.default_rng([seed, self.seed]),
            self.tolerance,
        ).p[:, 0]


def draw_cohort(
    observer: Observer,
    tasks: Collection[Task],
    n_listeners: int,
    centres: Mapping[str, float],
    rng: np.random.Generator,
    spread: float | Mapping[str, float] = 1.0,
) -> dict[str, ModelListener]:
    """Listeners around `centres`, by id. A centre that is not given is the prior's.

    Each parameter varies between listeners by `spread` times its prior mean SD.
    """
    if not 1 <= n_listeners <= MAX_LISTENERS:
        raise InputError(f"participants must be 1 to {MAX_LISTENERS:,}, but is {n_listeners}.")
    if not isinstance(spread, Mapping) and not 0 <= spread <= 5:
        raise InputError(f"spread must be 0 to 5, but is {spread:g}.")
    parameters = {parameter.name: parameter for parameter in observer.parameters(tasks)}
    for name, centre in centres.items():
        if name not in parameters:
            raise InputError(f"there is no parameter '{name}' here. {suggestion(name, parameters)}")
        parameters[name].check(centre)

    def draw(name: str) -> float:
        parameter = parameters[name]
        with np.errstate(divide="ignore"):  # a lapse rate of zero is allowed
            centre = parameter.to_scale(centres.get(name, parameter.centre))
        sd = parameter.spread * (spread[name] if isinstance(spread, Mapping) else spread)
        return float(parameter.from_scale(rng.normal(centre, sd)))

    width = max(2, len(str(n_listeners)))
    return {
        f"sim{number:0{width}}": ModelListener(observer, {name: draw(name) for name in parameters})
        for number in range(1, n_listeners + 1)
    }


def draw_population(
    parameters: Sequence[Parameter], rng: np.random.Generator
) -> tuple[dict[str, float], dict[str, float]]:
    """Centres and spreads for `draw_cohort`, drawn from the fit's own priors."""
    centres = {
        each.name: float(each.from_scale(rng.normal(each.to_scale(each.centre), each.centre_sd)))
        for each in parameters
    }
    return centres, {each.name: rng.gamma(2, 1 / 2) for each in parameters}


def truth_table(cohort: Mapping[str, ModelListener]) -> pd.DataFrame:
    """The content of truth.csv."""
    rows = [
        (participant, name, value)
        for participant, listener in cohort.items()
        for name, value in listener.values.items()
    ]
    return pd.DataFrame(rows, columns=["participant", "parameter", "value"])
