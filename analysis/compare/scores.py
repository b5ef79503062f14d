"""One model's fit, scored on the data that it did not see."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from ...stimuli.tones import Floats
from ..inference.convergence import diagnostics
from ..inference.likelihood import Predictor
from ..inference.predictive import predict_answers
from ..inference.sampling import model_of, sample


class Job(NamedTuple):
    """`left_out` are the conditions to predict from the rest. With none, the score is PSIS-LOO."""

    predictor: Predictor
    left_out: list[int]
    draws: int
    seed: int
    rough: bool


def leave_one_out(log_likelihood: Floats) -> Any:
    """ArviZ's PSIS-LOO of values shaped (chain, draw, cell)."""
    from arviz_stats import loo

    values = xr.Dataset({"n_yes": (("chain", "draw", "cell"), log_likelihood)})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # high Pareto k values are reported in the verdict
        return loo(
            xr.DataTree.from_dict({"log_likelihood": values, "posterior": values}),
            pointwise=True,
            reff=_efficiency(log_likelihood),
        )


def _efficiency(log_likelihood: Floats) -> float:
    _, ess, _ = diagnostics(log_likelihood.sum(axis=2, keepdims=True))
    return float(min(1, ess.item() / log_likelihood[..., 0].size))


def fit_and_score(job: Job) -> dict[str, Any]:
    predictor, seen = job.predictor, job.predictor.without(job.left_out)
    trace, convergence = sample(seen, model_of(seen), job.draws, job.seed, job.rough)
    posterior = trace["posterior"].to_dataset()
    posterior = posterior.thin(draw=posterior.sizes["draw"] // job.draws)
    log_likelihood = predictor.log_likelihood(posterior)
    result: dict[str, Any] = {
        "converged": convergence.roughly_converged if job.rough else convergence.converged
    }
    if job.left_out:
        draws = np.concatenate(log_likelihood[..., predictor.cells.condition.isin(job.left_out)])
        return result | {"elpd": (logsumexp(draws, axis=0) - np.log(len(draws))).tolist()}
    loo, rng = leave_one_out(log_likelihood), np.random.default_rng(job.seed)
    expected = predict_answers(predictor, predictor.draws_in(posterior), rng).expected_counts
    return result | {
        "cells": {"elpd": loo.elpd_i.data.tolist(), "pareto_k": loo.pareto_k.data.tolist()},
        "expected": expected.mean(axis=0).tolist(),
        "p_loo": float(loo.p),
    }
