"""One simulated cohort, fitted and set beside its truth."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ..._support.arrays import Floats
from ...data.ids import GROUP
from ...data.study import Study
from ...model.population.cohorts import Group
from ...model.population.fitted import FittedGroup
from ...model.population.plans import SESSION, Cohort, Plan
from ...model.tasks import RULES, TASKS
from ...model.tasks.base import ResponseRule
from ...stimuli.tasks import Task
from ..fit.options import likelihood_for
from ..fit.order import with_last_answers
from ..inference.intervals import DEFAULT_INTERVAL, central
from ..inference.likelihood import Likelihood
from ..inference.sampling import model_of, sample
from ..jobs import run_jobs
from ..power import standard_errors
from .cohorts import cues_of, simulated_data


class CohortJob(NamedTuple):
    """`population` says what the cohort is for.

    A "typical" one measures precision at some size, and a "planned" one is a repeat of the study
    as planned. A "prior" one tests calibration: its group is drawn from the fit's own priors.
    `further` and `only` are for a protocol, as `simulated_data` takes them.
    """

    study: Study
    plan: Plan
    n_people: int
    population: Literal["typical", "planned", "prior"]
    draws: int
    seed: tuple[int, int]
    interval: float = DEFAULT_INTERVAL
    rough: bool = False
    further: tuple[Study, ...] = ()
    only: Mapping[str, Mapping[str, str]] | None = None

    @property
    def studies(self) -> tuple[Study, ...]:
        return self.study, *self.further

    @property
    def tasks(self) -> list[Task]:
        return [*dict.fromkeys(study.task for study in self.studies)]


def fit_cohorts(jobs: list[CohortJob], key: str, scheduler: str | None = None) -> pd.DataFrame:
    """The content of recovery.csv."""
    with_rules = [(job, [RULES[task] for task in job.tasks]) for job in jobs]
    results = run_jobs(_simulate_and_fit, with_rules, key, "Fitting cohorts", scheduler)
    frames = [pd.DataFrame(each).assign(cohort=at) for at, each in enumerate(results)]
    return pd.concat(frames, ignore_index=True)


def simulate_cohort(job: CohortJob, rng: np.random.Generator) -> tuple[Cohort, Group, Likelihood]:
    plan, drawn = job.plan, (job.tasks, cues_of(*job.studies), job.n_people, rng)
    if job.population == "prior":
        group = Group.from_prior(plan.group(*drawn).population, rng)
        cohort = Cohort(group.population.listeners, group.listeners(plan.observer, rng))
    else:
        cohort, group = plan.draw(*drawn)
    data = simulated_data(job.study, cohort, rng, job.further, job.only)
    formulas = [each.text for each in plan.formulas]
    data = with_last_answers(data) if plan.is_sticky else data
    return cohort, group, likelihood_for(data, plan.observer, formulas)


def fitted_rows(cohort: Cohort, likelihood: Likelihood) -> list[int]:
    """Which of the fit's listeners each of the cohort's is."""
    fitted = likelihood.population.listeners.filter(["participant", SESSION])
    return list(cohort.rows[list(fitted)].merge(fitted.reset_index(), how="left")["index"])


def _simulate_and_fit(given: tuple[CohortJob, list[ResponseRule]]) -> dict[str, list[Any]]:
    job, rules = given
    for rule in rules:  # a worker has not seen the user's own
        RULES.setdefault(rule.task, rule)
        TASKS.setdefault(rule.task, rule.task)
    cohort, group, likelihood = simulate_cohort(job, rng := np.random.default_rng(job.seed))
    seed = int(rng.integers(2**31))
    model = model_of(likelihood)
    trace, convergence = sample(likelihood, model, job.draws, seed, job.rough, in_batch=True)
    posterior = trace["posterior"].to_dataset()
    fitted = FittedGroup(job.plan.observer, job.tasks, likelihood.population, posterior)

    rows, draws = _truth_and_draws(cohort, group, fitted, fitted_rows(cohort, likelihood))
    rows["median"] = np.median(draws, axis=0)
    rows["lower"], rows["upper"] = central(draws, job.interval)
    rows["r_hat"], rows["ess"] = convergence.r_hat, convergence.ess_bulk
    if job.plan.effects:
        errors = standard_errors(likelihood, fitted, job.plan.covariance(group))
        rows["standard_error"] = pd.Series(map(errors.get, rows.parameter), dtype=object)
    columns: dict[str, list[Any]] = rows.assign(
        converged=convergence.roughly_converged if job.rough else convergence.converged,
        rank=np.mean(draws < rows.value.to_numpy(), axis=0),
        population=job.population,
        n_listeners=job.n_people,
        n_trials=round(likelihood.n_trials / len(cohort.rows)),
    ).to_dict("list")
    return columns


def _truth_and_draws(
    cohort: Cohort, group: Group, fitted: FittedGroup, listeners: list[int]
) -> tuple[pd.DataFrame, Floats]:
    """The group's centres and effects and then each listener's values, with draws of each."""
    centres = zip(group.population.free, group.coefficients, strict=False)
    names = [each.name for each in fitted.population.free]  # a fit assumes some parameters
    truth = {p.name: float(p.constrain(centre)) for p, centre in centres if p.name in names}
    draws = [fitted.draws(f"{name}_group") for name in truth]
    effects = fitted.effects()
    draws += [effects[term].ravel() for term in group.effects]
    own = {name: fitted.draws(name) for name in truth}
    draws += [values[:, at] for at in listeners for values in own.values()]
    rows = pd.DataFrame((truth | group.effects).items(), columns=["parameter", "value"])
    people = cohort.truth[cohort.truth.parameter.isin(list(truth))]
    rows = pd.concat([rows.assign(participant=GROUP), people], ignore_index=True)
    return rows[cohort.truth.columns].fillna(""), np.column_stack(draws)
