"""Rank observers and baselines by how well they predict answers that they have not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...data.io.results import Provenance
from ...data.trials import Data, Sources, read
from ...errors import InputError
from ...model.observers import Observer, get_observer
from ...model.population.priors import prior_settings
from ..checks.trials import data_findings
from ..fit import announce
from ..fit.options import fitted_trials, likelihood_for
from ..inference.arrangement import arrange
from ..inference.likelihood import Likelihood, Predictor
from ..inference.predictive import from_counts
from ..inference.sampling import check_draws
from ..jobs import fingerprint, run_jobs
from ..plots import ranking
from ..plots.answers import draw_models
from ..plots.choices import chosen, rows_where
from ..plots.style import plotting_on
from ..reports.notebook import notebook_html
from .baselines import BASELINES
from .report import write_comparison
from .result import MAX_PARETO_K, ComparisonResult
from .scores import Job, fit_and_score

DEFAULT_OBSERVERS = "gaussian", "fading"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ComparisonResult):
    """Models ranked by their predictions. `table` has the ranking, and `findings` the verdict."""

    def save(self, folder: Path | str) -> None:
        """Write comparison.csv, the figures and report.html."""
        write_comparison(self, folder)

    def plot_ranking(self, test: str = "cells", *, ax: Axes | None = None) -> Axes:
        """Each model's elpd less the best one's, with one standard error of that difference.

        `test` says what was left out: "cells", or whole "conditions".
        """
        chosen(test, dict.fromkeys(ranking.tests_in(self.table)), "test that was run")
        with plotting_on(ax, self.caveat) as axes:
            ranking.draw_ranking(axes, self.table, test)
        return axes

    def plot_answers(
        self, *, where: Mapping[str, Any] | None = None, ax: Axes | None = None
    ) -> Axes:
        """Observed shares as dots, and each model's as a line.

        Conditions that are not along x are pooled. `where` picks some, such as ``{"df_st": 6}``.
        """
        kept = {name: rows_where(each, where) for name, each in self.ranked_predictions.items()}
        with plotting_on(ax, self.caveat) as axes:
            draw_models(axes, kept, self.data.tasks[0])
        return axes

    def __repr__(self) -> str:
        return str(self.table.iloc[:, :8].to_string(index=False, float_format="%.1f"))

    def _repr_html_(self) -> str:
        tables = {"Ranking": self.table.dropna(axis="columns", how="all")}
        figures = {"Differences, with one standard error": ranking.ranking_figure(self.table)}
        return notebook_html(self.findings, tables, figures, self.caveat)


def compare(
    data: Sources,
    observers: Sequence[str | Observer] = DEFAULT_OBSERVERS,
    folds: int = 6,
    draws: int = 1000,
    seed: int = 0,
    scheduler: str | None = None,
    rough: bool = False,
    **reading: Any,
) -> Comparison:
    """Fit every model to one task's trials, and score its predictions.

    The first test is PSIS-LOO over cells of one listener and condition. In the second, the
    conditions are dealt at random into `folds`, and each fold is predicted from the others.

    Parameters
    ----------
    data
        As for `fit`. Where it has several tasks, one that has baselines is used.
    observers
        Names, or `Observer` objects of your own.
    folds
        0 skips the second test. Its refits need only R-hat ≤ 1.05 and ESS ≥ 100.
    draws, seed, rough, **reading
        As for `fit`.
    scheduler
        The address of a Dask scheduler. Default: all local cores.

    Examples
    --------
    >>> compare("trials.csv", ["gaussian", "fading"], folds=0).table  # doctest: +SKIP
    """
    check_draws(draws)
    named = {each.name: each for each in map(get_observer, observers)}
    if not named:
        raise InputError("compare needs at least one observer.")
    trials = _one_task(fitted_trials(read(data, **reading)))
    announce(trials, doubts := data_findings(trials, next(iter(named.values()))))
    likelihoods = [likelihood_for(trials, each) for each in named.values()]
    baselines = [make(arrange(trials)) for make in BASELINES.get(trials.tasks[0], ())]
    predictors: list[Predictor] = [*likelihoods, *baselines]

    dealt = np.random.default_rng(seed).permutation(len(predictors[0].conditions))
    n_folds = min(folds, len(dealt))
    left_out = [sorted(dealt[at::n_folds].tolist()) for at in range(n_folds) if n_folds > 1]
    jobs = [
        Job(each, out, draws, seed, rough or bool(out))
        for each in predictors
        for out in ([], *left_out)
    ]
    settings = {
        **trials.settings,
        "models": [each.name for each in predictors],
        "priors": {each.name: prior_settings(each.population.parameters) for each in predictors},
        "folds": len(left_out),
        "draws": draws,
        "rough": rough,
    }
    # Asking for the tables here also builds each once, for all of its jobs.
    tables = [each.table.splines.coefficients for each in likelihoods]
    key = fingerprint(trials.sha256, predictors[0].cells, settings, seed, tables)
    results = iter(run_jobs(fit_and_score, jobs, key, "Fitting", scheduler))

    by_cell, predictions, about = {}, {}, {}
    for predictor in predictors:
        whole, *parts = (next(results) for _ in range(1 + len(left_out)))
        own = by_cell[predictor.name] = pd.DataFrame(whole["cells"]).assign(elpd_conditions=np.nan)
        for out, part in zip(left_out, parts, strict=True):
            own.loc[predictor.cells.condition.isin(out), "elpd_conditions"] = part["elpd"]
        expected = np.array([whole["expected"]], np.float32)
        predictions[predictor.name] = from_counts(predictor, expected, expected)
        about[predictor.name] = {
            "kind": "observer" if isinstance(predictor, Likelihood) else "baseline",
            "parameters_a_listener": sum(not p.shared for p in predictor.population.free),
            "p_loo": whole["p_loo"],
            "n_high_k": int(np.sum(own.pareto_k > MAX_PARETO_K)),
            "converged": all(each["converged"] for each in (whole, *parts)),
        }
    provenance = Provenance("compare", settings, seed, trials.sha256, inputs=trials.paths)
    summary = pd.DataFrame.from_dict(about, "index")
    return Comparison(trials, predictors, by_cell, predictions, summary, doubts, provenance)


def _one_task(data: Data) -> Data:
    task = next((each for each in BASELINES if each in data.tasks), data.tasks[0])
    return data.select(data.trials.task == task, f"only the {task} task is compared")
