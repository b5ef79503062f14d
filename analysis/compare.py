"""Rank observers and baselines by how well they predict answers that they have not seen."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from ..data.io.results import Provenance
from ..data.trials.responses import Responses, Source, read_responses
from ..errors import InputError
from ..model.observers import OBSERVERS, Observer, get_observer
from ..stimuli.tasks import STREAM_REPORT
from ..stimuli.tones import Floats
from . import sampling
from .baselines import ConditionRates, Logistic
from .cells import Cells, pool
from .fit import announce
from .jobs import fingerprint, run_jobs
from .likelihood import Likelihood, Predictor
from .verdict import Finding, worst_first

MAX_PARETO_K = 0.7


class _Job(NamedTuple):
    predictor: Predictor
    left_out: list[int]
    draws: int
    seed: int
    rough: bool


@dataclass(frozen=True, eq=False)
class Comparison:
    """`by_cell` has each model's `elpd`, `pareto_k`, `elpd_conditions` and `predicted` by cell."""

    responses: Responses
    cells: Cells
    by_cell: dict[str, pd.DataFrame]
    about: pd.DataFrame
    provenance: Provenance

    @cached_property
    def table(self) -> pd.DataFrame:
        """The content of comparison.csv, best first. Differences are from the best in each test."""
        loo = _ranked(pd.DataFrame({name: own.elpd for name, own in self.by_cell.items()}))
        # A condition's cells were left out together, so they count as one observation.
        by_condition = {
            name: own.elpd_conditions.groupby(self.cells.frame.condition).sum(min_count=1)
            for name, own in self.by_cell.items()
        }
        unseen = _ranked(pd.DataFrame(by_condition)).add_suffix("_conditions")
        table = pd.concat(
            [self.about[["kind"]], loo, unseen, self.about.drop(columns="kind")], axis=1
        )
        return table.sort_values("elpd", ascending=False).rename_axis("model").reset_index()

    @cached_property
    def findings(self) -> list[Finding]:
        table, findings = self.table.set_index("model"), []
        if not table.converged.all():
            text = f"Raise --draws, and do not rely on: {', '.join(table.index[~table.converged])}."
            findings.append(Finding("convergence", "failure", "Some fits have not converged", text))
        if table.n_high_k.any():
            counts = ", ".join(f"{name} {n}" for name, n in table.n_high_k.items() if n)
            text = (
                f"Of {len(self.cells)} cells, Pareto k is above {MAX_PARETO_K} for: {counts}. "
                "The elpd of those cells is likely too high."
            )
            findings.append(
                Finding("design", "caution", "Some leave-one-out values are unsure", text)
            )
        best, rest = table.index[0], table.iloc[1:]
        close = rest.index[rest.elpd_diff.abs() < 2 * rest.se_diff]
        text = (
            f"Within two standard errors of it, and so not clearly worse: {', '.join(close)}."
            if len(close)
            else "Every other model is more than two standard errors behind."
        )
        return worst_first([*findings, Finding("result", "ok", f"{best} predicts best", text)])


def compare(
    data: Responses | Source | Sequence[Source],
    observers: Sequence[str | Observer] = tuple(OBSERVERS),
    folds: int = 6,
    draws: int = 1000,
    seed: int = 0,
    scheduler: str | None = None,
    rough: bool = False,
) -> Comparison:
    """Fit every model to the stream reports, and again with each of `folds` left out.

    The first test is PSIS-LOO over cells of one listener and condition. In the second, the
    conditions are dealt at random into `folds`, and each fold is predicted from the others.
    Those refits need only R-hat ≤ 1.05 and ESS ≥ 100. With `rough`, so do the main fits.
    """
    sampling.check_draws(draws)
    responses = _stream_reports(data if isinstance(data, Responses) else read_responses(data))
    announce(responses)
    cells = pool(responses)
    predictors: list[Predictor] = [Likelihood(cells, get_observer(each)) for each in observers]
    predictors += [Logistic(cells), ConditionRates(cells)]

    dealt = np.random.default_rng(seed).permutation(len(cells.conditions))
    n_folds = min(folds, len(dealt))
    left_out = [sorted(dealt[at::n_folds].tolist()) for at in range(n_folds) if n_folds > 1]
    jobs = [
        _Job(each, out, draws, seed, rough or bool(out))
        for each in predictors
        for out in ([], *left_out)
    ]
    settings = {
        "models": [each.name for each in predictors],
        "folds": len(left_out),
        "draws": draws,
        "rough": rough,
    }
    tables = [
        each.table.splines.coefficients for each in predictors if isinstance(each, Likelihood)
    ]
    key = fingerprint(
        responses.sha256, cells.frame, settings, seed, tables, [p.parameters for p in predictors]
    )
    results = iter(run_jobs(_fit_and_score, jobs, key, "Fitting", scheduler))

    by_cell, about = {}, {}
    for predictor in predictors:
        whole, *parts = (next(results) for _ in range(1 + len(left_out)))
        own = by_cell[predictor.name] = pd.DataFrame(whole["cells"]).assign(elpd_conditions=np.nan)
        for out, part in zip(left_out, parts, strict=True):
            own.loc[cells.frame.condition.isin(out), "elpd_conditions"] = part["elpd"]
        about[predictor.name] = {
            "kind": "observer" if isinstance(predictor, Likelihood) else "baseline",
            "parameters_a_listener": len(predictor.parameters),
            "p_loo": whole["p_loo"],
            "n_high_k": int(np.sum(own.pareto_k > MAX_PARETO_K)),
            "converged": all(each["converged"] for each in (whole, *parts)),
        }
    provenance = Provenance("compare", settings, seed, responses.sha256)
    return Comparison(responses, cells, by_cell, pd.DataFrame.from_dict(about, "index"), provenance)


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
    _, ess, _ = sampling.diagnostics(log_likelihood.sum(axis=2, keepdims=True))
    return float(min(1, ess.item() / log_likelihood[..., 0].size))


def _fit_and_score(job: _Job) -> dict[str, Any]:
    predictor, frame = job.predictor, job.predictor.cells.frame
    unseen = frame.condition.isin(job.left_out).to_numpy()
    model = predictor.build_model()
    model.set_data("n_trials", frame.n_trials.to_numpy() * ~unseen)
    model.set_data("n_yes_data", frame.n_yes.to_numpy() * ~unseen)
    trace, convergence = sampling.sample(predictor, model, job.draws, job.seed, job.rough)

    posterior = trace["posterior"].to_dataset()
    posterior = posterior.isel(draw=slice(None, None, posterior.sizes["draw"] // job.draws))
    log_likelihood = predictor.log_likelihood(posterior)
    result: dict[str, Any] = {
        "converged": convergence.roughly_converged if job.rough else convergence.converged
    }
    if job.left_out:
        draws = log_likelihood[..., unseen].reshape(-1, unseen.sum())
        return result | {"elpd": (logsumexp(draws, axis=0) - np.log(len(draws))).tolist()}
    loo = leave_one_out(log_likelihood)
    by_cell = {
        "elpd": loo.elpd_i.data.tolist(),
        "pareto_k": loo.pareto_k.data.tolist(),
        "predicted": predictor.p_draws(posterior.thin(draw=4)).mean(axis=(0, 1)).tolist(),
    }
    return result | {"cells": by_cell, "p_loo": float(loo.p)}


def _ranked(pointwise: pd.DataFrame) -> pd.DataFrame:
    """Sums and their standard errors, from one column of pointwise values a model."""
    elpd, root_n = pointwise.sum(min_count=1), np.sqrt(len(pointwise))
    differences = pointwise.sub(pointwise[elpd.fillna(0).idxmax()], axis=0)
    return pd.DataFrame(
        {
            "elpd": elpd,
            "se": pointwise.std() * root_n,
            "elpd_diff": differences.sum(min_count=1),
            "se_diff": differences.std() * root_n,
        }
    )


def _stream_reports(responses: Responses) -> Responses:
    rows = responses.rows
    chosen = rows.task == STREAM_REPORT
    if not chosen.any():
        raise InputError(f"{responses.source}: compare needs reports of one or two streams.")
    notes = responses.notes
    if n_others := rows.n_trials[~chosen].sum():
        notes += (f"Left out {n_others:,} trials of other tasks, which have no baselines.",)
    return replace(responses, rows=rows[chosen], notes=notes)
