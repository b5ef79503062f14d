"""Thresholds of a choice between two intervals: from all trials, and from a track's reversals."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from ...stimuli.tones import Floats

THRESHOLD = "threshold_s"  # its column in the tables
SHARE_AT_THRESHOLD = 0.5**0.5
# Reversals that a track makes on its way down, and that its mean leaves out.
FIRST_REVERSALS = 4
# The priors are ours. The threshold's is flat in its logarithm, and reaches this many times beyond
# the values that were played. The slope's is log-normal, and the lapse rate's falls exponentially.
REACH = 8.0
N_THRESHOLDS = 300
_SLOPE_SCORES = np.linspace(-2.5, 2.5, 11)
SLOPES = 1.25 * np.exp(0.45 * _SLOPE_SCORES)
LAPSES = np.array([0.005, 0.02, 0.05, 0.1, 0.2])
_LOG_PRIOR = -0.5 * _SLOPE_SCORES[:, None] ** 2 + np.log(np.gradient(LAPSES)) - LAPSES / 0.05


def psychometric_threshold(
    values: Floats, n_right: Floats, n_trials: Floats, interval: float
) -> Floats:
    """The value that is judged rightly in 70.7% of trials: its posterior median and interval.

    A Weibull function from chance is fitted, with its slope and lapse rate integrated out. This
    holds however the values were chosen. It is NaN if no value is above 0.

    Examples
    --------
    >>> values, n_right = np.array([1.0, 2, 4, 8]), np.array([560, 630, 707, 880])
    >>> psychometric_threshold(values, n_right, np.full(4, 1000), 0.9).round()
    array([4., 3., 4.])
    """
    values, n_right, n_trials = (each[values > 0] for each in (values, n_right, n_trials))
    if not len(values):
        return np.full(3, np.nan)
    logs = np.linspace(np.log(values.min() / REACH), np.log(values.max() * REACH), N_THRESHOLDS)
    scale = -np.log(1 - (2 * SHARE_AT_THRESHOLD - 1) / (1 - LAPSES))
    log_posterior = np.tile(_LOG_PRIOR, (N_THRESHOLDS, 1, 1))
    for value, right, n in zip(values, n_right, n_trials, strict=True):
        drive = np.exp((np.log(value) - logs)[:, None, None] * SLOPES[:, None]) * scale
        p_right = 0.5 - (1 - LAPSES) * np.expm1(-drive) / 2
        log_posterior += xlogy(right, p_right) + xlogy(n - right, 1 - p_right)
    weights = np.exp(log_posterior - log_posterior.max()).sum(axis=(1, 2))
    below = (weights.cumsum() - weights / 2) / weights.sum()
    return np.exp(np.interp([0.5, (1 - interval) / 2, (1 + interval) / 2], below, logs))


def reversals(values: Floats, is_right: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The trials of one track after which it turned. Its rule is read from its first descent."""
    turned = np.zeros(len(values), bool)
    if not (descents := np.flatnonzero(np.diff(values) < 0)).size:
        return turned
    n_down = np.argmin([*is_right[descents[0] :: -1], False])
    n_right = direction = 0
    for at, right in enumerate(is_right):
        n_right = (n_right + 1) * right
        if not right or n_right == n_down:
            step, n_right = -1 if right else 1, 0
            turned[at], direction = step == -direction, step
    return turned


def counted(turned: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Of a track's reversals, the last even number of those after the first four."""
    later = np.flatnonzero(turned)[FIRST_REVERSALS:]
    return np.isin(np.arange(len(turned)), later[len(later) % 2 :])
