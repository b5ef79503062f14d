"""Models that know nothing of clustering, as yardsticks for the observers.

They get what the observers get: listeners drawn from a group, weak priors, and the same sampler.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ...model.observers import GAUSSIAN
from ...model.parameters import Parameter, logistic
from ...model.population.structure import Population
from ...model.questions import Question
from ...model.readings import Readings
from ...model.tasks.choice import ChoiceLikelihood
from ...model.tasks.distributions import Binomial, Distribution
from ...stimuli.tasks import STREAM_REPORT
from ..inference.arrangement import Arrangement
from ..inference.likelihood import Arrays, Predictor, task_parts

LEAST_SEPARATION_ST = 0.25


class _OnLogOdds(Predictor):
    """A baseline for two answers, on the same cells as the observers'."""

    def __init__(self, arranged: Arrangement) -> None:
        self.conditions, self.readings = arranged.conditions, Readings()
        self.parts = task_parts(arranged.trials, GAUSSIAN, self.readings)

    def _binomial(self, log_odds: Any, backend: Arrays) -> list[Distribution]:
        return [Binomial(backend.data(self.cells.n_trials.to_numpy()), logistic(log_odds))]


class Logistic(_OnLogOdds):
    """Logistic regression on log separation, log length and log tempo, each where it varies.

    They are read from the tones and standardised. Each listener has their own coefficients.
    """

    name = "logistic"
    methods = (
        "The logistic baseline gave each listener an intercept and slopes on standardised log "
        "separation, log length and log tempo, where these varied. Their group means had "
        "N(0, 2.5²) priors on the log odds."
    )

    def __init__(self, arranged: Arrangement) -> None:
        super().__init__(arranged)
        [part] = self.parts
        assert isinstance(part, ChoiceLikelihood)
        by_question = pd.DataFrame(map(_features, self.readings.questions)).fillna(0)
        features = by_question.iloc[self.readings.question[part.reading[:, 0]]]
        features = features.loc[:, features.std() > 1e-6]
        design = ((features - features.mean()) / features.std()).assign(intercept=1.0)
        self.design, self._listener = design.to_numpy(float), part.cells.listener.to_numpy()
        self.population = Population([*map(_coefficient, design)], arranged.listeners)

    def distributions(self, unconstrained: Any, backend: Arrays) -> list[Distribution]:
        own = unconstrained[backend.data(self._listener)]
        return self._binomial((own * backend.data(self.design)).sum(axis=-1), backend)


class ConditionRates(_OnLogOdds):
    """One rate for each condition, which each listener shifts on the log odds."""

    name = "condition-rates"
    methods = (
        "The condition-rates baseline had one rate a condition, drawn from a common distribution, "
        "and an offset for each listener."
    )
    other_variables = ("condition_log_odds",)

    def __init__(self, arranged: Arrangement) -> None:
        super().__init__(arranged)
        self.population = Population([_coefficient("offset")], arranged.listeners)
        self._listener, self._condition = self.cells[["listener", "condition"]].to_numpy().T

    def add_variables(self) -> None:
        import pymc as pm

        pm.modelcontext(None).add_coord("condition", range(len(self.conditions)))
        sd = pm.Gamma("condition_sd", alpha=2, beta=1)
        scores = pm.Normal("condition_score", dims="condition")
        pm.Deterministic("condition_log_odds", sd * (scores - scores.mean()), dims="condition")

    def distributions(self, unconstrained: Any, backend: Arrays) -> list[Distribution]:
        # Before sampling, every condition is taken to be alike.
        rates = backend.others.get("condition_log_odds", np.zeros(len(self.conditions)))
        offset = unconstrained[:, 0][backend.data(self._listener)]
        return self._binomial(offset + rates[backend.data(self._condition)], backend)


# A task that is not listed has no yardstick, and its observers are compared among themselves.
BASELINES: dict[str, tuple[Callable[[Arrangement], Predictor], ...]] = {
    STREAM_REPORT: (Logistic, ConditionRates),
}


def _coefficient(name: str) -> Parameter:
    return Parameter(name, name, "", "linear", centre=0.0, centre_sd=2.5, spread=0.75)


def _features(question: Question) -> dict[str, float]:
    onset_s, pitch_st = question.tones.onset_s, question.tones.pitch_st
    gaps_s = np.diff(np.unique(onset_s))
    separation_st = np.ptp(pitch_st[list(question.groups[0])])
    return {
        "separation": np.log(max(separation_st, LEAST_SEPARATION_ST)),
        "length": np.log(len(onset_s)),
        "tempo": np.log(np.quantile(gaps_s, 0.25)) if len(gaps_s) else 0.0,
        **{cue: np.sqrt(span) for cue, span in question.cues.items()},
    }
