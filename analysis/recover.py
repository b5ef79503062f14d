"""Can a study measure σ and α? Simulate it, fit it, and see."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.io.results import Provenance
from ..data.study import Study
from ..data.study.adaptive import AdaptiveSettings
from ..data.trials.responses import GROUP
from ..data.trials.time_courses import n_trials_in
from ..errors import InputError
from ..model.listener import draw_cohort, draw_population, truth_table
from ..model.observers import Observer, get_observer
from ..stimuli.tasks import ORDER
from . import sampling
from .cells import MAX_PARTICIPANTS, pool
from .cohorts import simulated_responses
from .fit import fit
from .jobs import fingerprint, run_jobs
from .likelihood import Likelihood
from .verdict import Finding, design_findings, worst_first

MAX_COHORTS = 1000
NAMES = ["sigma", "alpha"]
TRIAL_FACTORS, LISTENER_FACTORS = (0.25, 0.5, 1, 2), (0.5, 2)
# "Measured" means a typical 90% interval that reaches this factor to either side (ours).
AIMS = {"sigma": 1.15, "alpha": 2.0}
NOMINAL = 0.9


class CohortJob(NamedTuple):
    """Without `centres`, the population is drawn from the prior."""

    study: Study
    observer: Observer
    n_listeners: int
    centres: Mapping[str, float] | None
    draws: int
    seed: tuple[int, int]
    rough: bool = False


@dataclass(frozen=True, eq=False)
class Recovery:
    """`rows` is recovery.csv: each simulated value beside its estimate.

    `population` is "prior" for the cohorts that test calibration, and "typical" for those that
    measure precision. `main_cohort` is the typical one at the study's own size.
    """

    study: Study
    observer: Observer
    rows: pd.DataFrame
    main_cohort: int
    design: list[Finding]
    provenance: Provenance

    @cached_property
    def coverage(self) -> pd.DataFrame:
        return coverage(self.rows)

    @cached_property
    def precision(self) -> pd.DataFrame:
        """By size: the typical interval's `factor` to either side, and the RMS error of the log."""
        own = self.rows.query("population == 'typical' and parameter in @NAMES")
        own = own.assign(
            of=np.where(own.participant == GROUP, GROUP, "listener"),
            factor=np.sqrt(own.upper / own.lower),
            squared=np.log(own["median"] / own.value) ** 2,
        )
        sizes = own.groupby(["of", "parameter", "n_listeners", "n_trials"])
        summary = sizes.agg(factor=("factor", "median"), rms_error=("squared", "mean"))
        return summary.assign(rms_error=np.sqrt(summary.rms_error)).reset_index()

    @property
    def main(self) -> pd.DataFrame:
        return self.rows[(self.rows.cohort == self.main_cohort) & (self.rows.participant != GROUP)]

    @cached_property
    def findings(self) -> list[Finding]:
        findings = [*self.design, *map(self._trials_needed, NAMES)]
        failed = self.rows.cohort[~self.rows.converged].nunique()
        if failed:
            text = f"{failed} of {self.rows.cohort.nunique()} did not, and are marked in the table."
            findings.append(Finding("convergence", "caution", "Not every fit converged", text))
        shown = self.coverage[self.coverage.parameter.isin(NAMES)]
        if len(shown):
            text = "; ".join(
                f"{r.parameter} {r.coverage:.0%} ± {r.se:.0%}" for r in shown.itertuples()
            )
            text = f"Of {shown.n_listeners.max()} listeners' 90% intervals, these held: {text}."
            if any(abs(shown.coverage - NOMINAL) > 3 * shown.se):
                findings.append(
                    Finding("result", "caution", "The intervals are miscalibrated", text)
                )
            else:
                findings.append(
                    Finding("result", "ok", "The intervals are as sure as they say", text)
                )
        return worst_first(findings)

    def _trials_needed(self, name: str) -> Finding:
        size = self.main.iloc[0]
        own = self.precision.query(
            "of == 'listener' and parameter == @name and n_listeners == @size.n_listeners"
        )
        symbol, aim = {"sigma": "σ", "alpha": "α"}[name], AIMS[name]
        factor = own.factor[own.n_trials == size.n_trials].item()
        title = f"{size.n_trials} trials give a listener's {symbol} within a factor of {factor:.2f}"
        slope, intercept = np.polyfit(np.log(own.n_trials), np.log(np.log(own.factor)), 1)
        needed = np.exp((np.log(np.log(aim)) - intercept) / min(slope, -1e-2))
        if any("cannot separate" in each.title for each in self.design):
            text = "That rests on the priors, and more trials of this design will not mend it."
        elif needed > 4 * own.n_trials.max():
            text = f"A factor of {aim:g} would take over {4 * own.n_trials.max():,} trials."
        elif needed < own.n_trials.min():
            text = f"Even {own.n_trials.min()} trials reach a factor of {aim:g}."
        else:
            text = f"A factor of {aim:g} would take about {float(f'{needed:.2g}'):,.0f} trials."
        return Finding("result", "ok", title, text)


def recover(
    study: Study,
    participants: int = 10,
    cohorts: int = 10,
    centres: Mapping[str, float] | None = None,
    observer: str | Observer = "gaussian",
    draws: int = 1000,
    seed: int = 0,
    scheduler: str | None = None,
) -> Recovery:
    """Fit simulated cohorts of `participants`, whose answers come from the filter itself.

    `cohorts` of them are drawn from the prior, for coverage and simulation-based calibration. Six
    more lie around `centres`, with fewer and more trials and listeners, for precision.
    """
    observer, centres = get_observer(observer), dict(centres or {})
    sampling.check_draws(draws)
    if not 2 <= participants <= MAX_PARTICIPANTS // 2 or not 0 <= cohorts <= MAX_COHORTS:
        raise InputError(
            f"recover takes 2 to {MAX_PARTICIPANTS // 2:,} participants, and 0 to "
            f"{MAX_COHORTS:,} cohorts."
        )
    sizes = [(_with_trials(study, factor), participants) for factor in TRIAL_FACTORS]
    sizes += [(study, max(2, round(participants * factor))) for factor in LISTENER_FACTORS]
    distinct = {(each.sha256, n): (each, n) for each, n in sizes}
    # The typical cohorts share a seed, so that they differ in size and not in who is in them.
    jobs = [
        CohortJob(each, observer, n, centres, draws, (seed, 0)) for each, n in distinct.values()
    ]
    jobs += [
        CohortJob(study, observer, participants, None, draws, (seed, 1 + n)) for n in range(cohorts)
    ]
    main = list(distinct).index((study.sha256, participants))

    # This also builds the prediction table once, for local workers to share.
    rng = np.random.default_rng(jobs[main].seed)
    cohort = draw_cohort(observer, {study.task}, participants, centres, rng)
    likelihood = Likelihood(pool(simulated_responses(study, cohort, rng)), observer)
    truth = [
        [p.to_scale(each.values[p.name]) for p in likelihood.parameters] for each in cohort.values()
    ]
    design = design_findings(likelihood, np.array(truth))

    settings = {
        "study": study.name,
        "observer": observer.name,
        "participants": participants,
        "cohorts": cohorts,
        "centres": centres,
        "draws": draws,
    }
    key = fingerprint(study.sha256, settings, seed, likelihood.table.splines, likelihood.parameters)
    rows = fit_cohorts(jobs, key, scheduler)
    provenance = Provenance("recover", settings, seed, study.sha256)
    return Recovery(study, observer, rows, main, design, provenance)


def fit_cohorts(jobs: list[CohortJob], key: str, scheduler: str | None = None) -> pd.DataFrame:
    results = run_jobs(_simulate_and_fit, jobs, key, "Fitting cohorts", scheduler)
    frames = [pd.DataFrame(each).assign(cohort=at) for at, each in enumerate(results)]
    return pd.concat(frames, ignore_index=True)


def coverage(rows: pd.DataFrame) -> pd.DataFrame:
    """How often 90% intervals hold the truth. The error treats a cohort as one unit."""
    own = rows.query("population == 'prior' and participant != @GROUP")
    held = own.value.between(own.lower, own.upper).groupby([own.parameter, own.cohort])
    by_cohort, n_listeners = held.mean().groupby("parameter"), own.groupby("parameter").size()
    least_se = np.sqrt(NOMINAL * (1 - NOMINAL) / n_listeners)
    frame = {"coverage": by_cohort.mean(), "se": np.fmax(by_cohort.sem(), least_se)}
    return pd.DataFrame(frame).assign(n_listeners=n_listeners).reset_index()


def _with_trials(study: Study, factor: float) -> Study:
    if study.adaptive and factor != 1:
        fixed_length = AdaptiveSettings(
            max_trials=max(1, round(study.adaptive.max_trials * factor))
        )
        return replace(study, adaptive=fixed_length)
    multiple = 2 if study.task is ORDER else 1
    return replace(study, repeats=multiple * max(1, round(study.repeats * factor / multiple)))


def _simulate_and_fit(job: CohortJob) -> dict[str, list[Any]]:
    rng, tasks = np.random.default_rng(job.seed), {job.study.task}
    parameters = job.observer.parameters(tasks)
    centres, spread = (
        draw_population(parameters, rng)
        if job.centres is None
        else ({each.name: each.centre for each in parameters} | dict(job.centres), 1.0)
    )
    cohort = draw_cohort(job.observer, tasks, job.n_listeners, centres, rng, spread)
    responses = simulated_responses(job.study, cohort, rng)
    result = fit(responses, job.observer, int(rng.integers(2**31)), job.draws, job.rough)

    group = pd.DataFrame(
        {"participant": GROUP, "parameter": centres.keys(), "value": centres.values()}
    )
    rows = pd.concat([group, truth_table(cohort)]).merge(result.parameters)
    posterior = result.trace["posterior"]
    rows["rank"] = [
        float(np.mean(posterior[f"{name}_group"].data < value))
        if who == GROUP
        else float(np.mean(posterior[name].sel(participant=who).data < value))
        for who, name, value in rows[["participant", "parameter", "value"]].itertuples(index=False)
    ]
    about = {
        "population": "prior" if job.centres is None else "typical",
        "n_listeners": job.n_listeners,
        "n_trials": round(n_trials_in(responses) / job.n_listeners),
    }
    columns: dict[str, list[Any]] = rows.assign(**about).to_dict("list")
    return columns
