"""Simulated listeners' trials, made in memory."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...data.continuous.keys import spans_of
from ...data.study import Study
from ...data.study.conditions import describe
from ...data.trials import Data
from ...model.adaptive import AdaptiveDesign
from ...model.cues import Cues
from ...model.listener import ModelListener
from ...model.population.plans import Cohort
from ...model.questions import cues_in
from ...model.tasks.base import Response
from ...stimuli.trials import Condition, Trial


def simulated_data(study: Study, cohort: Cohort, rng: np.random.Generator) -> Data:
    """The cohort's main trials."""
    plain = [condition.trial() for condition in study.conditions]
    design = AdaptiveDesign(plain) if study.adaptive else None
    rows: list[dict[str, object]] = []
    stimuli: dict[Trial, int] = {}
    spans = []
    for who, listener in zip(cohort.rows.to_dict("records"), cohort.listeners, strict=True):
        for condition, trial, response in _sitting(study, plain, design, listener, rng):
            if response.states:
                held = spans_of(response.times_s, response.states, trial.sequences[-1].end_s)
                spans += [(len(rows), *span) for span in held]
            rows.append(
                {
                    **who,
                    "stimulus": stimuli.setdefault(trial, len(stimuli)),
                    "response": response.answer,
                    **condition,
                    "different": int(trial.different),
                }
            )
    trials = pd.DataFrame(rows).drop(columns=["different"] * (not study.task.compares))
    return Data(
        trials.assign(study=study.name),
        list(stimuli),
        (*study.condition_columns, *["different"] * study.task.compares),
        pd.DataFrame(spans, columns=["trial", "percept", "onset_s", "offset_s"]),
        source=f"simulated {study.name}",
        sha256=study.sha256,
        simulated=True,
    )


def cues_of(study: Study) -> Cues:
    return cues_in(condition.trial() for condition in study.conditions)


def _sitting(
    study: Study,
    plain: list[Trial],
    design: AdaptiveDesign | None,
    listener: ModelListener,
    rng: np.random.Generator,
) -> Iterator[tuple[Condition, Trial, Response]]:
    """Each trial's condition, the trial, and the response."""
    conditions, earlier = [*map(describe, study.conditions)], list[str]()
    if study.staircase:
        staircases = study.staircases(int(rng.integers(2**63)))
        while (chosen := staircases.next_trial()) is not None:
            staircases.add((response := listener.respond(chosen[1], rng)).answer)
            yield describe(chosen[0]) | {"track": chosen[1].track or 1}, chosen[1], response
        return
    if study.adaptive and design:
        answered: list[tuple[int, bool]] = []
        while not study.adaptive.is_done(len(answered), design.belief(answered).widest_sds):
            index = design.choose(answered, rng)
            response = listener.respond(plain[index], rng)
            answered.append((index, response.answer == study.task.answers[-1]))
            yield conditions[index], plain[index], response
        return
    for index, different in study.order(rng):
        trial = (
            study.conditions[index].trial(different, rng) if study.task.compares else plain[index]
        )
        response = listener.respond(trial, rng, earlier)
        earlier += [response.answer] if response.answer else []
        yield conditions[index], trial, response
