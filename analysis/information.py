"""How much a design can tell about each listener: Fisher information, on the parameters' scales."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ..model.parameters import Parameter
from ..stimuli.tones import Floats
from .cells import indicator
from .likelihood import Predictor

STEP = 0.05
# With less than this share of their information apart, σ and α trade off along a ridge.
RIDGE_SHARE = 0.01


def fisher_information(likelihood: Predictor, scaled: Floats) -> Floats:
    """A matrix for each listener, at the (listeners, parameters) values in `scaled`."""
    frame = likelihood.cells.frame
    p = likelihood.p_answer(scaled)
    slopes = np.column_stack(
        [
            (likelihood.p_answer(scaled + step) - likelihood.p_answer(scaled - step)) / (2 * STEP)
            for step in STEP * np.eye(scaled.shape[1])
        ]
    )
    weights = frame.n_trials.to_numpy() / (p * (1 - p)).clip(1e-12)
    by_cell = np.einsum("c,ci,cj->cij", weights, slopes, slopes).reshape(len(p), -1)
    by_listener = indicator(frame.listener.to_numpy()).T @ by_cell
    return np.asarray(by_listener.reshape(len(scaled), scaled.shape[1], -1))


def own_errors(information: Floats, parameters: Sequence[Parameter]) -> Floats:
    """Each parameter's standard error from a listener's answers, given priors on the others."""
    prior = np.diag([each.listener_sd**-2 for each in parameters])
    variance = np.diagonal(np.linalg.inv(information + prior), axis1=1, axis2=2)
    return np.asarray(np.maximum(1 / variance - np.diag(prior), 1e-12) ** -0.5)


def on_a_ridge(information: Floats, parameters: Sequence[Parameter]) -> bool:
    """Whether, for most listeners, a change in σ can be undone by a change in α."""
    names = [each.name for each in parameters]
    sigma, alpha = names.index("sigma"), names.index("alpha")
    apart = information[:, sigma, sigma] * information[:, alpha, alpha]
    return bool(np.mean(information[:, sigma, alpha] ** 2 >= (1 - RIDGE_SHARE) * apart) > 0.5)


def centring(predictor: Predictor, posterior: xr.Dataset | None) -> Floats:
    """The share of a listener's value that the data settle, which is how far to centre it.

    Centred coordinates fail where the spread is small, so these suit its lower end.
    """
    if posterior is None or "group_sd" not in posterior:
        centres = [each.to_scale(each.centre) for each in predictor.parameters]
        scaled = np.tile(centres, (len(predictor.cells.names), 1))
        spread = np.array([each.spread / 3 for each in predictor.parameters])
    else:
        scaled = posterior["scaled"].median(["chain", "draw"]).to_numpy()
        spread = posterior["group_sd"].quantile(0.1, ["chain", "draw"]).to_numpy()
    precision = fisher_information(predictor, scaled) + np.diag(spread**-2.0)
    variance = np.diagonal(np.linalg.inv(precision), axis1=1, axis2=2)
    return np.asarray(1 - np.median(variance, axis=0) / spread**2)
