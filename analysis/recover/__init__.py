"""Can a study measure σ and α? Simulate it, fit it, and see."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...data.io.results import Provenance
from ...data.study import Study
from ...data.study.adaptive import AdaptiveSettings
from ...data.study.builtin import load_study
from ...errors import InputError
from ...model.observers import Observer, get_observer
from ...model.population.cohorts import draw_cohort
from ...model.population.priors import prior_settings
from ...model.tasks import get_rule
from ..checks.design import design_findings
from ..fit.options import likelihood_for
from ..inference.arrangement import MAX_PEOPLE
from ..inference.sampling import check_draws
from ..jobs import fingerprint
from .cohorts import simulated_data
from .jobs import CohortJob, fit_cohorts
from .report import write_recovery
from .result import RecoveryResult

MAX_COHORTS = 1000
TRIAL_FACTORS, LISTENER_FACTORS = (0.25, 0.5, 1, 2), (0.5, 2)


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(RecoveryResult):
    """How well a study measures simulated listeners. `findings` has the verdict."""

    def save(self, folder: Path | str) -> None:
        """Write recovery.csv, coverage.csv, precision.csv and report.html."""
        write_recovery(self, folder)

    def __repr__(self) -> str:
        return "\n".join(map(str, self.findings))

    def _repr_html_(self) -> str:
        return "".join(f"<p>{html.escape(str(each))}</p>" for each in self.findings)


def recover(
    study: Study | Path | str,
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
    study = load_study(study)
    check_draws(draws)
    if not get_rule(study.task).is_fitted:
        raise InputError(f"{study.name}: σ and α are not fitted to the {study.task} task.")
    if not 2 <= participants <= MAX_PEOPLE // 2 or not 0 <= cohorts <= MAX_COHORTS:
        raise InputError(
            f"recover takes 2 to {MAX_PEOPLE // 2:,} participants, and 0 to "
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
    likelihood = likelihood_for(simulated_data(study, cohort, rng), observer)
    parameters = likelihood.population.parameters
    truth = [[p.unconstrain(each.values[p.name]) for p in parameters] for each in cohort.values()]
    design = design_findings(likelihood, np.array(truth))

    settings = {
        "study": study.name,
        "observer": observer.name,
        "participants": participants,
        "cohorts": cohorts,
        "centres": centres,
        "priors": prior_settings(parameters),
        "draws": draws,
    }
    key = fingerprint(study.sha256, settings, seed, likelihood.table.splines, parameters)
    rows = fit_cohorts(jobs, key, scheduler)
    provenance = Provenance("recover", settings, seed, study.sha256)
    return Recovery(study, observer, rows, main, design, provenance)


def _with_trials(study: Study, factor: float) -> Study:
    if study.adaptive and factor != 1:
        fixed_length = AdaptiveSettings(
            max_trials=max(1, round(study.adaptive.max_trials * factor))
        )
        return replace(study, adaptive=fixed_length)
    multiple = 2 if study.task.compares else 1
    return replace(study, repeats=multiple * max(1, round(study.repeats * factor / multiple)))
