"""A first fit compiles its model from a stand-in, while another process compiles the kernels."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from listeners import counts

import unbraid as ub
from unbraid.analysis.fit.options import fitted_trials, likelihood_for
from unbraid.analysis.inference import native, sampling
from unbraid.model.observers import GAUSSIAN

pytestmark = pytest.mark.slow


def test_the_stand_in_compiles_the_very_function_that_the_fit_needs(monkeypatch):
    who = pd.DataFrame({"participant": list("abcdefgh"), "sigma": 60, "alpha": 0.05})
    trials = fitted_trials(ub.read(counts(who, np.random.default_rng(0))), [], [], [GAUSSIAN])
    monkeypatch.setattr(sampling, "is_first_use", lambda: True)
    monkeypatch.setattr(native, "_loaded", {})
    model = sampling.model_of(likelihood := likelihood_for(trials, GAUSSIAN))
    [compiled] = native._loaded.values()
    assert sampling._accelerator(model).log_density.function is compiled
    assert likelihood.table.error < 0.015


def test_the_other_process_leaves_the_filter_on_disk(tmp_path):
    code = (
        "from unbraid.analysis.inference.first_use import compiling_kernels, is_first_use\n"
        "with compiling_kernels(): print(is_first_use())\n"
        "print(is_first_use())"
    )
    empty = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "UNBRAID_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=empty, text=True)
    assert printed.split() == ["True", "False"]
