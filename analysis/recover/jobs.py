"""One simulated cohort, fitted and set beside its truth."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...data.ids import GROUP
from ...data.study import Study
from ...model.observers import Observer
from ...model.population.cohorts import Group, simulated_ids, truth_table
from ...model.population.structure import Population
from ...model.tasks import RULES, parameters_of
from ...model.tasks.base import ResponseRule
from ..fit.options import likelihood_for
from ..inference.intervals import central
from ..inference.sampling import model_of, sample
from ..jobs import run_jobs
from .cohorts import simulated_data


class CohortJob(NamedTuple):
    """Without `centres`, the group is drawn from the prior."""

    study: Study
    observer: Observer
    n_listeners: int
    centres: Mapping[str, float] | None
    draws: int
    seed: tuple[int, int]
    rough: bool = False


def fit_cohorts(jobs: list[CohortJob], key: str, scheduler: str | None = None) -> pd.DataFrame:
    """The content of recovery.csv."""
    with_rules = [(job, RULES[job.study.task]) for job in jobs]
    results = run_jobs(_simulate_and_fit, with_rules, key, "Fitting cohorts", scheduler)
    frames = [pd.DataFrame(each).assign(cohort=at) for at, each in enumerate(results)]
    return pd.concat(frames, ignore_index=True)


def _simulate_and_fit(given: tuple[CohortJob, ResponseRule]) -> dict[str, list[Any]]:
    job, rule = given
    RULES.setdefault(rule.task, rule)  # a worker has not seen the user's own
    rng, people = np.random.default_rng(job.seed), simulated_ids(job.n_listeners)
    population = Population(
        parameters_of(job.observer, [job.study.task]), pd.DataFrame({"participant": people})
    )
    is_prior = job.centres is None
    group = (
        Group.from_prior(population, rng) if is_prior else Group.typical(population, job.centres)
    )
    cohort = dict(zip(people, group.listeners(job.observer, rng), strict=True))
    data = simulated_data(job.study, cohort, rng)
    likelihood, seed = likelihood_for(data, job.observer), int(rng.integers(2**31))
    trace, convergence = sample(likelihood, model_of(likelihood), job.draws, seed, job.rough)

    centres = zip(population.free, group.coefficients, strict=False)
    truth = [(GROUP, each.name, float(each.constrain(centre))) for each, centre in centres]
    listeners = truth_table(cohort)
    rows = pd.concat([pd.DataFrame(truth, columns=listeners.columns), listeners], ignore_index=True)
    posterior = trace["posterior"]
    draws = np.column_stack(
        [
            posterior[f"{name}_group"].data.ravel()
            if who == GROUP
            else posterior[name].data[..., people.index(who)].ravel()
            for who, name in zip(rows.participant, rows.parameter, strict=True)
        ]
    )
    rows["median"] = np.median(draws, axis=0)
    rows["lower"], rows["upper"] = central(draws)
    rows["r_hat"], rows["ess"] = convergence.r_hat, convergence.ess_bulk
    columns: dict[str, list[Any]] = rows.assign(
        converged=convergence.converged,
        rank=np.mean(draws < rows.value.to_numpy(), axis=0),
        population="prior" if is_prior else "typical",
        n_listeners=job.n_listeners,
        n_trials=round(data.n_trials / job.n_listeners),
    ).to_dict("list")
    return columns
