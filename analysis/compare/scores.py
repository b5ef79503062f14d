"""One model's fit, scored on the data that it did not see."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy.special import logsumexp

from ..._support.arrays import Floats, Ints
from ..inference.approximation import Approximation
from ..inference.convergence import diagnostics
from ..inference.likelihood import Predictor
from ..inference.predictive import predict_answers
from ..inference.sampling import model_of, sample
from ..jobs import fingerprint, run_jobs

# Above this, importance sampling is unsafe.
MAX_PARETO_K = 0.7
# A refit gives only a mean, and starts from what the whole fit found.
REFIT_DRAWS = 250
MAX_CELL_REFITS = 2
N_CURVE_DRAWS = 100


class WholeFit(NamedTuple):
    """`folds` has the cells of each set of conditions."""

    predictor: Predictor
    folds: list[Ints]
    draws: int
    seed: int
    rough: bool


class Refit(NamedTuple):
    """The cells that are `left_out` are predicted from the rest."""

    predictor: Predictor
    left_out: Ints
    approximation: dict[str, Any]
    seed: int


class Scores(NamedTuple):
    """`by_cell` has `elpd`, `pareto_k`, `refitted`, `fitted` and `elpd_conditions`.

    `expected` is the mean prediction, by (1, row of the predictor's shares).
    """

    by_cell: pd.DataFrame
    expected: NDArray[np.float32]
    n_refits: int
    converged: bool


def score(jobs: Sequence[WholeFit], key: str, scheduler: str | None) -> list[Scores]:
    """Fit each model once, and then refit it wherever importance sampling was unsafe."""
    wholes = run_jobs(fit_and_score, jobs, key, "Fitting", scheduler)
    tables, refits, places = [], [], []
    for at, (job, whole) in enumerate(zip(jobs, wholes, strict=True)):
        tables.append(own := pd.DataFrame(whole["cells"]).assign(refitted=False))
        own["elpd_conditions"] = np.nan
        unsafe = [(c, "elpd") for c in unsafe_rounds(own.pareto_k, job.predictor.cells.listener)]
        for cells, _ in unsafe:
            own.loc[cells, "refitted"] = True
        for cells, fold in zip(job.folds, whole["folds"], strict=True):
            own.loc[cells, "elpd_conditions"] = fold["elpd"]
            unsafe += [(cells, "elpd_conditions")] * (fold["pareto_k"] > MAX_PARETO_K)
        refits += [Refit(job.predictor, c, whole["approximation"], job.seed) for c, _ in unsafe]
        places += [(at, *each) for each in unsafe]

    key += fingerprint([each.left_out for each in refits])
    results = run_jobs(refit_and_score, refits, key, "Refitting", scheduler) if refits else []
    converged = [[whole["converged"]] for whole in wholes]
    for (at, cells, column), result in zip(places, results, strict=True):
        tables[at].loc[cells, column] = result["elpd"]
        converged[at].append(result["converged"])
    return [
        Scores(table, np.array([whole["expected"]], np.float32), len(own) - 1, all(own))
        for table, whole, own in zip(tables, wholes, converged, strict=True)
    ]


def fit_and_score(job: WholeFit) -> dict[str, Any]:
    """Fit all the data, and leave out each cell and each fold by importance sampling."""
    from ..inference.pymc_model import get_coordinates

    predictor = job.predictor
    model = model_of(predictor)
    trace, convergence = sample(predictor, model, job.draws, job.seed, job.rough, in_batch=True)
    posterior = _thinned(trace, job.draws)
    log_likelihood = predictor.log_likelihood(posterior)
    elpd, pareto_k = leave_out(log_likelihood, log_likelihood)
    folds = []
    for cells in job.folds:
        own = log_likelihood[..., cells]
        scores, [k] = leave_out(own, own.sum(axis=-1, keepdims=True))
        folds.append({"elpd": scores.tolist(), "pareto_k": float(k)})

    draws, rng = predictor.draws_in(posterior), np.random.default_rng(job.seed)
    curves = predict_answers(predictor, draws[:: max(1, len(draws) // N_CURVE_DRAWS)], rng)
    return {
        "converged": convergence.roughly_converged if job.rough else convergence.converged,
        "cells": {
            "elpd": elpd.tolist(),
            "pareto_k": pareto_k.tolist(),
            "fitted": _log_mean(log_likelihood).tolist(),
        },
        "folds": folds,
        "expected": curves.expected_counts.mean(axis=0).tolist(),
        "approximation": {
            name: (own.shape, own.ravel().tolist())
            for name, own in vars(get_coordinates(model)).items()
        },
    }


def refit_and_score(job: Refit) -> dict[str, Any]:
    seen = job.predictor.without(np.isin(job.predictor.cells.index, job.left_out))
    arrays = {name: np.reshape(flat, shape) for name, (shape, flat) in job.approximation.items()}
    model = model_of(seen, Approximation(**arrays))
    trace, convergence = sample(seen, model, REFIT_DRAWS, job.seed, rough=True, in_batch=True)
    log_likelihood = job.predictor.log_likelihood(_thinned(trace, REFIT_DRAWS))
    elpd = _log_mean(log_likelihood[..., job.left_out])
    return {"converged": convergence.roughly_converged, "elpd": elpd.tolist()}


def leave_out(log_likelihood: Floats, left_out: Floats) -> tuple[Floats, Floats]:
    """Each cell's elpd by Pareto-smoothed importance sampling, and the Pareto k of the weights.

    Both arguments are by (chain, draw, cell). `left_out` is the log likelihood of the data that
    are taken away: each cell's own, or one sum for all of them.
    """
    from arviz_stats.base import array_stats

    _, ess, _ = diagnostics(log_likelihood.sum(axis=2, keepdims=True))
    efficiency = float(np.fmin(1, ess.item() / log_likelihood[..., 0].size))
    by_cell = np.concatenate(left_out).T
    log_weights, pareto_k = np.full(by_cell.shape, -np.log(by_cell.shape[1])), by_cell[:, 0] * 0
    # A cell that every draw finds as probable needs no weights, and has no tail to fit.
    if (varies := np.ptp(by_cell, axis=1) > 1e-9).any():
        # `psislw` takes the log likelihood, and negates it to get the log weights.
        log_weights[varies], pareto_k[varies] = array_stats.psislw(by_cell[varies], efficiency)
    elpd = logsumexp(log_weights + np.concatenate(log_likelihood).T, axis=1)
    return elpd, np.nan_to_num(pareto_k, nan=1.0, posinf=1e3)


def unsafe_rounds(pareto_k: pd.Series, listener: pd.Series) -> list[Ints]:
    """The cells to leave out in each refit.

    Listeners are nearly independent, so one refit serves an unsafe cell of each, the worst first.
    """
    unsafe = pareto_k[pareto_k > MAX_PARETO_K].sort_values(ascending=False, kind="stable")
    turn = unsafe.groupby(listener).cumcount()
    rounds = (np.sort(turn.index[turn == each]) for each in range(MAX_CELL_REFITS))
    return [cells for cells in rounds if len(cells)]


def _thinned(trace: xr.DataTree, n_draws: int) -> xr.Dataset:
    posterior = trace["posterior"].to_dataset()
    return posterior.thin(draw=posterior.sizes["draw"] // n_draws)


def _log_mean(log_likelihood: Floats) -> Floats:
    draws = np.concatenate(log_likelihood)
    return np.asarray(logsumexp(draws, axis=0) - np.log(len(draws)))
