"""Measures of held keys, for real and simulated listeners alike.

Each takes phases as in `Data.phases`. Those that compare phases need `participant` and `df_st` too.
"""

import numpy as np
import pandas as pd

# The swing is measured once adaptation has settled, at this many moments of each period.
SETTLED_S, MOMENTS_A_PERIOD = 20.0, 20


def first_phase_s(phases: pd.DataFrame) -> float:
    """The median length of a first phase that is "one"."""
    first = phases[phases["first"] & (phases.percept == "one")]
    return float((first.offset_s - first.onset_s).median())


def mean_later_s(phases: pd.DataFrame, percept: str) -> float:
    """The mean length of a percept's complete phases after the first."""
    later = _later(phases[phases.percept == percept])
    return float((later.offset_s - later.onset_s).mean())


def log_duration_sd(phases: pd.DataFrame) -> float:
    return float(_relative_logs(phases).std())


def successive_correlation(phases: pd.DataFrame) -> float:
    logs = _relative_logs(phases)
    return float(logs.corr(logs.groupby(phases.trial).shift()))


def share_two(phases: pd.DataFrame, from_s: float, to_s: float) -> float:
    """The share of the reported time between two moments that is "two"."""
    inside_s = phases.offset_s.clip(from_s, to_s) - phases.onset_s.clip(from_s, to_s)
    return float(inside_s[phases.percept == "two"].sum() / inside_s.sum())


def swing(phases: pd.DataFrame, period_s: float, length_s: float) -> tuple[float, float]:
    """The amplitude of the share of "two" at a moving separation's period, and its delay in s."""
    step_s = period_s / MOMENTS_A_PERIOD
    starts_s = SETTLED_S + step_s * np.arange((length_s - SETTLED_S) // period_s * MOMENTS_A_PERIOD)
    shares = np.array([share_two(phases, each, each + step_s) for each in starts_s])
    wave = 2j * np.mean(shares * np.exp(-2j * np.pi * (starts_s + step_s / 2) / period_s))
    return float(abs(wave)), float(-np.angle(wave) * period_s / (2 * np.pi))


def _later(phases: pd.DataFrame) -> pd.DataFrame:
    return phases[~phases["first"] & ~phases.censored]


def _relative_logs(phases: pd.DataFrame) -> pd.Series:
    """Later phases' log durations, less their mean for that listener, separation and percept."""
    later = _later(phases)
    logs = np.log(later.offset_s - later.onset_s)
    return logs - logs.groupby([later.participant, later.df_st, later.percept]).transform("mean")
