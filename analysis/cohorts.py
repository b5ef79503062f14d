"""Simulated listeners' answers, made in memory."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ..data.study import Study, describe
from ..data.trials.responses import Responses
from ..data.trials.time_courses import Course, transition_rows
from ..errors import InputError
from ..model.adaptive import AdaptiveDesign
from ..model.held_keys import held_key_report
from ..model.listener import ModelListener
from ..stimuli.tasks import HELD_KEYS, ORDER
from ..stimuli.trials import Condition, Trial


def simulated_responses(
    study: Study, cohort: Mapping[str, ModelListener], rng: np.random.Generator
) -> Responses:
    """The cohort's main trials."""
    if study.task is HELD_KEYS:
        rows, columns = transition_rows(_courses(study, cohort, rng))
    elif study.task.has_one_answer:
        rows = pd.DataFrame(
            {
                **condition,
                "different": int(trial.different),
                "participant": name,
                "task": study.task,
                "trial": trial,
                "n_trials": 1,
                "n_yes": int(said_yes),
            }
            for name, condition, trial, said_yes in _answers(study, cohort, rng)
        )
        columns = [*study.condition_columns, *["different"] * (study.task is ORDER)]
    else:
        raise InputError(f"{study.name}: σ and α are not fitted to the {study.task} task.")
    return Responses(rows, tuple(columns), f"simulated {study.name}", study.sha256, True, (), {})


def _answers(
    study: Study, cohort: Mapping[str, ModelListener], rng: np.random.Generator
) -> Iterator[tuple[str, Condition, Trial, bool]]:
    conditions, trials = [*map(describe, study.conditions)], [c.trial() for c in study.conditions]
    design = AdaptiveDesign(trials) if study.adaptive else None
    for name, listener in cohort.items():
        if study.adaptive and design:
            answered: list[tuple[int, bool]] = []
            while not study.adaptive.is_done(len(answered), design.belief(answered).sd):
                index = design.choose(answered, rng)
                answered.append((index, rng.random() < listener.p_answer(trials[index])))
                yield name, conditions[index], trials[index], answered[-1][1]
            continue
        for index, different in study.order(rng):
            is_order = study.task is ORDER
            trial = study.conditions[index].trial(different, rng) if is_order else trials[index]
            yield name, conditions[index], trial, rng.random() < listener.p_answer(trial)


def _courses(
    study: Study, cohort: Mapping[str, ModelListener], rng: np.random.Generator
) -> Iterator[Course]:
    for condition in study.conditions:
        [tones] = condition.trial().sequences
        for name, listener in cohort.items():
            for _ in range(study.repeats):
                report = held_key_report(listener, tones, rng)
                yield Course.from_keys(name, describe(condition), tones, *report)
