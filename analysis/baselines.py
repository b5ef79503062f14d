"""Models that know nothing of clustering, as yardsticks for the observers.

They get what the observers get: listeners drawn from a group, weak priors, and the same sampler.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from ..model.parameters import Parameter
from ..model.questions import Question
from ..stimuli.tones import Floats
from .cells import Cells
from .likelihood import Predictor

LEAST_SEPARATION_ST = 0.25


class Logistic(Predictor):
    """Logistic regression on log separation, log length and log tempo, each where it varies.

    They are read from the tones and standardised. Each listener has their own coefficients.
    """

    name = "logistic"

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        by_question = pd.DataFrame(map(_features, cells.questions))
        features = by_question.iloc[cells.frame.asks.str[0]]
        features = features.loc[:, features.std() > 1e-6]
        design = ((features - features.mean()) / features.std()).assign(intercept=1.0)
        self.design = np.ascontiguousarray(design, float)
        self.parameters = tuple(Parameter(n, n, "", "linear", 0.0, 2.5, 0.75) for n in design)

    def p_answer(self, scaled: Floats) -> Floats:
        return np.asarray(expit((scaled[self.cells.frame.listener] * self.design).sum(axis=-1)))

    def build_model(self) -> Any:
        import pytensor.tensor as pt

        from .pymc_model import argument, empty_model, listener_parameters, observe

        with empty_model(self.cells) as model:
            own = listener_parameters(self.parameters, self.cells)[
                argument(self.cells.frame.listener)
            ]
            observe(self.cells, pt.sigmoid((own * argument(self.design)).sum(axis=-1)))
        return model


class ConditionRates(Predictor):
    """One rate for each condition, which each listener shifts on the log odds."""

    name = "condition-rates"
    parameters: tuple[Parameter, ...] = (
        Parameter("offset", "offset", "", "linear", 0.0, 2.5, 0.75),
    )

    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    def p_answer(self, scaled: Floats) -> Floats:
        """With every condition alike, which is enough to choose the sampler's coordinates."""
        return np.asarray(expit(scaled[self.cells.frame.listener, 0]))

    def p_draws(self, posterior: xr.Dataset) -> Floats:
        frame = self.cells.frame
        offset = posterior["scaled"].data[:, :, frame.listener, 0]
        return np.asarray(
            expit(offset + posterior["condition_log_odds"].data[:, :, frame.condition])
        )

    def build_model(self) -> Any:
        import pymc as pm
        import pytensor.tensor as pt

        from .pymc_model import argument, empty_model, listener_parameters, observe

        frame = self.cells.frame
        with empty_model(self.cells) as model:
            model.add_coord("condition", range(len(self.cells.conditions)))
            offset = listener_parameters(self.parameters, self.cells)[argument(frame.listener), 0]
            sd = pm.Gamma("condition_sd", alpha=2, beta=1)
            raw = pm.Normal("condition_raw", dims="condition")
            rate = pm.Deterministic("condition_log_odds", sd * (raw - raw.mean()), dims="condition")
            observe(self.cells, pt.sigmoid(offset + rate[argument(frame.condition)]))
        return model


def _features(question: Question) -> dict[str, float]:
    gaps_s = np.diff(np.unique(question.tones.onset_s))
    separation_st = np.ptp(question.tones.pitch_st[list(question.groups[0])])
    return {
        "separation": np.log(max(separation_st, LEAST_SEPARATION_ST)),
        "length": np.log(len(question.tones)),
        "tempo": np.log(np.quantile(gaps_s, 0.25)) if len(gaps_s) else 0.0,
    }
