"""Posterior predictive checks: where the answers are not what the fitted model would give."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm

from ..stimuli.tones import Floats
from ..stimuli.trials import Task
from .predictive import BIN, Layout, Pooled, Predictive, label

LEVEL = 0.05
MAX_LISTED = 6


@dataclass(frozen=True)
class Misfit:
    """`p_value` is the share of replicated studies that stray as far as the real one."""

    task: Task
    p_value: float
    found: bool
    places: list[str]


def find_misfit(predictive: Predictive, task: Task) -> Misfit:
    """Check conditions, trends along the x axis, and listeners.

    A misfit is declared by the overall test or by a check that survives Bonferroni's correction.
    Only then are the single conditions outside their 95% range listed.
    """
    layout = predictive.layout(task)
    pooled = predictive.pooled(layout.columns, task)
    frame, answer = pooled.frame, f"“{task.answers[1]}”"
    observed, replicated = _discrepancies(pooled)
    p_value = float(np.mean(replicated.sum(axis=1) >= observed.sum(axis=1)))

    z = _z(frame.observed.to_numpy(), pooled.replicated, 1 / frame.n_trials.to_numpy())
    conditions = [
        f"At {label(frame.loc[row, layout.columns])}, listeners said {answer} "
        f"{frame.observed[row]:.0%} of the time and the model {frame.predicted[row]:.0%}."
        for row in np.argsort(-np.abs(z))[:MAX_LISTED]
        if abs(z[row]) > norm.isf(LEVEL / 2)
    ]
    trends = _trends(pooled, layout, answer) if layout.is_curve and layout.x != [BIN] else []
    listeners = _listeners(predictive, task, layout)
    stray_condition = np.abs(z).max() > norm.isf(LEVEL / 2 / len(z))
    found = bool(p_value < LEVEL or stray_condition or trends or listeners)
    return Misfit(task, p_value, found, trends + conditions + listeners if found else [])


def _discrepancies(pooled: Pooled) -> tuple[Floats, Floats]:
    """Pearson's χ² terms of the answers and of their replicates, by (draw, group)."""
    variance = pooled.expected * (1 - pooled.expected) / pooled.frame.n_trials.to_numpy()
    return (
        (pooled.frame.observed.to_numpy() - pooled.expected) ** 2 / variance,
        (pooled.replicated - pooled.expected) ** 2 / variance,
    )


def _z(observed: Floats, replicated: Floats, one_trial: Floats) -> Floats:
    """Standard scores on the arcsine scale, where small counts are near normal."""
    half = np.sign(replicated.mean(axis=0) - observed) * one_trial / 2
    angles = np.arcsin(np.sqrt(replicated))
    distance = np.arcsin(np.sqrt(np.clip(observed + half, 0, 1))) - angles.mean(axis=0)
    return np.asarray(distance / np.maximum(angles.std(axis=0), np.sqrt(one_trial) / 2))


def _trends(pooled: Pooled, layout: Layout, answer: str) -> list[str]:
    """Panels in which the share climbs along x more or less than the model's."""
    [x], frame = layout.x, pooled.frame
    panels = [
        own for _, own in frame.groupby(layout.panel or (lambda _: 0)) if own[x].nunique() > 1
    ]
    sentences = []
    for own in panels:
        # The rise of the weighted least-squares line, from the first level of x to the last.
        position = own[x].rank(method="dense") - 1
        position = position / position.max()
        centred = position - np.average(position, weights=own.n_trials)
        contrast = (own.n_trials * centred / (own.n_trials * centred**2).sum()).to_numpy()
        rise, replicated = own.observed @ contrast, pooled.replicated[:, own.index] @ contrast
        if abs(rise - replicated.mean()) > norm.isf(LEVEL / 2 / len(panels)) * replicated.std() > 0:
            where = f"At {label(own[layout.panel].iloc[0])}, the" if layout.panel else "The"
            amount = "too little" if rise > replicated.mean() else "too much"
            verb = "builds up" if x == "n_cycles" else f"rises with {x}"
            sentences.append(
                f"{where} model {verb} {amount}: from {x} {own[x].min():g} to {own[x].max():g}, "
                f"the share of {answer} changes by {rise:+.2f} for listeners and "
                f"{replicated.mean():+.2f} for the model."
            )
    return sentences


def listener_p_values(predictive: Predictive, task: Task, layout: Layout) -> pd.Series:
    """Each listener's χ² check, with a smooth tail so that it can pass below 1 / draws."""
    pooled = predictive.pooled(["participant", *layout.columns], task)
    observed, replicated = (
        np.cbrt(pd.DataFrame(terms.T).groupby(pooled.frame.participant).sum())
        for terms in _discrepancies(pooled)
    )
    excess = observed - replicated
    return pd.Series(norm.sf(excess.mean(axis=1) / excess.std(axis=1)), excess.index)


def _listeners(predictive: Predictive, task: Task, layout: Layout) -> list[str]:
    p_values = listener_p_values(predictive, task, layout)
    stray = p_values[p_values < LEVEL / len(p_values)].index
    return [f"It fits these listeners poorly: {', '.join(stray)}."] if len(stray) else []
