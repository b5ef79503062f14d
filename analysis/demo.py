"""Simulate a small cohort and fit it."""

from pathlib import Path

import numpy as np

from ..data.io.results import Provenance
from ..data.study import Study
from ..model.listener import draw_cohort, truth_table
from ..model.observers import GAUSSIAN
from .cohorts import simulated_responses
from .fit import Fit, fit
from .fit_report import write_fit

N_LISTENERS = 6


def demo(study: Study, folder: Path | str, seed: int = 0) -> Fit:
    """Write a fit of simulated listeners in a study, with their truth.csv."""
    rng = np.random.default_rng(seed)
    cohort = draw_cohort(GAUSSIAN, {study.task}, N_LISTENERS, {}, rng)
    result = fit(simulated_responses(study, cohort, rng), seed=seed)
    provenance = Provenance("demo", {"study": study.name}, seed, study.sha256)
    write_fit(result, folder, truth_table(cohort), provenance)
    return result
