"""How the hazard of a switch depends on the listener and on the phase's age. All of it is ours."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...observers.base import Values
from ...parameters import LAG, Parameter

DWELL = Parameter("dwell_s", "time scale of switching", "s", "log", 2.5, 0.8, 0.7)
RISE = Parameter("rise_s", "age at which a phase can end", "s", "log", 1.7, 0.6, 0.5)
FIRST = Parameter("first_hold", "hold of the first phase", "", "log", 1.5, 0.7, 0.4)
STEEPNESS = Parameter("steepness", "steepness of the rise", "", "log", 2.5, 0.5, 0.3, shared=True)
SETTLING = Parameter("settling", "settling of old phases", "", "linear", 0.3, 0.3, 0.2, shared=True)
TRIAL_CV = Parameter("trial_cv", "CV of the trials' rates", "", "log", 0.35, 0.5, 0.3, shared=True)
STARTS_TWO = Parameter("starts_two", "starts on “two”", "", "logit", 0.3, 1.5, 0.7, shared=True)
# Only a sound that keeps changing says much about the lag.
SHARED_LAG = replace(LAG, centre=0.5, centre_sd=1.0, shared=True)

AGEING = DWELL, RISE, FIRST, STEEPNESS, SETTLING

# The hazard is constant within each bin of age. The last bin has no end.
AGE_EDGES_S = np.array([0, *0.25 * 1.5 ** np.arange(17), np.inf])
LOG_AGES = np.log(0.25) + np.log(1.5) * (np.arange(len(AGE_EDGES_S) - 1) - 0.5)

# A phase's kind is 2 · (whether it is the first) + (whether it is "two").
IS_FIRST, TOWARDS_TWO = np.array([0.0, 0, 1, 1]), np.array([1.0, -1, 1, -1])


def ageing(values: Values) -> Any:
    """The log hazard of a later phase when neither percept is favoured, by (listener, age bin).

    With x = age / rise_s, the hazard is (1 + x)^−settling / (1 + x^−steepness) / dwell_s. It rises
    and then slowly falls, as that of a log-normal duration does.
    """
    log_x = LOG_AGES - np.log(values["rise_s"])[:, None]
    rising = np.log1p(np.exp(-values["steepness"][:, None] * log_x))
    falling = values["settling"][:, None] * np.log1p(np.exp(log_x))
    return -rising - falling - np.log(values["dwell_s"])[:, None]


def first_phases(values: Values) -> Any:
    """What being the first adds to the log hazard, by (listener, kind of phase)."""
    return -np.log(values["first_hold"])[:, None] * IS_FIRST
