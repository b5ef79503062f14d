"""Simulate a small cohort and fit it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.responses import read_responses
from ..data.results import Provenance
from ..data.study import Study
from ..model.listener import draw_cohort, truth_table
from ..model.observers import GAUSSIAN
from .fit import Fit, fit
from .fit_report import write_fit

N_LISTENERS = 6


def demo(study: Study, folder: Path | str, seed: int = 0) -> Fit:
    """Write a fit of simulated listeners in a `galloping` study, with their truth.csv."""
    rng = np.random.default_rng(seed)
    cohort = draw_cohort(GAUSSIAN, {study.task}, N_LISTENERS, {}, rng)
    rows = [
        {"participant": name, **condition, "response": listener.answer(trial, rng)}
        for name, listener in cohort.items()
        for condition, trial in study.trials(rng)
    ]
    responses = read_responses(pd.DataFrame(rows).assign(simulated=True))
    result = fit(replace(responses, source="demo"), seed=seed)
    provenance = Provenance("demo", {"study": study.name}, seed, study.sha256)
    write_fit(result, folder, truth_table(cohort), provenance)
    return result
