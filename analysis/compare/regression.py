"""What the baselines share: their coefficients, and what they know of a sound."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from ...model.parameters import Parameter
from ...model.questions import Question
from ...model.readings import Readings

LEAST_SEPARATION_ST = 0.25


def coefficient(name: str, spread: float = 0.75, shared: bool = False) -> Parameter:
    return Parameter(name, name, "", "linear", 0.0, centre_sd=2.5, spread=spread, shared=shared)


def summing_to_zero(name: str, shape: tuple[int, ...]) -> Any:
    """Add standard normal values, less their mean along the first axis, to the open PyMC model.

    They are sampled as orthonormal contrasts. Subtracting the mean would leave one direction that
    only the prior holds, and the sampler would crawl along it.
    """
    import pymc as pm

    contrasts = helmert(shape[0], full=True).T * (np.arange(shape[0]) > 0)
    scores = pm.Normal(f"{name}_score", pm.Data(f"{name}_mean", np.zeros(shape)))
    return pm.Data(f"{name}_contrasts", contrasts.copy()) @ scores


def features_of(readings: Readings) -> pd.DataFrame:
    """By reading: log `separation`, log `length`, log `tempo`, and the root of any other cue."""
    by_question = pd.DataFrame(map(_features, readings.questions)).fillna(0)
    return by_question.iloc[readings.question].reset_index(drop=True)


def standardised(features: pd.DataFrame) -> pd.DataFrame:
    """The columns that vary, with a mean of 0 and an SD of 1."""
    varying = features.loc[:, features.std() > 1e-6]
    return (varying - varying.mean()) / varying.std()


def _features(question: Question) -> dict[str, float]:
    onset_s, pitch_st = question.tones.onset_s, question.tones.pitch_st
    gaps_s = np.diff(np.unique(onset_s))
    separation_st = np.ptp(pitch_st[list(question.groups[0])])
    return {
        **{cue: np.sqrt(span) for cue, span in question.cues.items()},
        "separation": np.log(max(separation_st, LEAST_SEPARATION_ST)),
        "length": np.log(len(onset_s)),
        "tempo": np.log(np.quantile(gaps_s, 0.25)) if len(gaps_s) else 0.0,
    }
