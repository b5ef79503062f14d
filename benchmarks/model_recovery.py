"""Does `compare` find the model that made the data?

Each model is fitted to the real listeners. Ten new groups of nine are drawn from each fit, and do
the same 72 trials. To save time, the 160 fits are held to the rough standard of convergence.
"""

import sys
from functools import partial

import numpy as np
from forecast import fitted, new_listeners, predictors_of
from real_listeners import TRIALS
from scipy.special import expit

from unbraid.analysis.compare import compare
from unbraid.analysis.inference.arrangement import pool
from unbraid.data.trials import read

N_DATASETS = 10
MODELS = "gaussian", "fading", "logistic", "condition-rates"


def generator(name, cells, rng):
    """A function that gives a new group's probabilities by cell."""
    for predictor in predictors_of(cells):
        if predictor.name == name:
            return partial(new_listeners, predictor, *fitted(predictor)[:2], rng)
    # Rates that follow the real ones would be the logistic model's too, so these are arbitrary.
    condition, listener = cells.frame.condition, cells.frame.listener
    return lambda: expit(rng.normal(0, 2, 18)[condition] + rng.normal(0, 0.75, 9)[listener])


def main(names):
    cells = pool(read(TRIALS))
    design = cells.conditions.iloc[cells.frame.condition].reset_index(drop=True)
    design = design.assign(participant=cells.frame.listener, n_trials=cells.frame.n_trials)
    print("| True model | First | First, or within a standard error |\n| --- | --- | --- |")
    for name in names:
        rng = np.random.default_rng(MODELS.index(name))
        generate, n_first, n_close = generator(name, cells, rng), 0, 0
        for _ in range(N_DATASETS):
            data = design.assign(n_two=rng.binomial(design.n_trials, generate()))
            own = compare(data, folds=0, draws=300, rough=True).table.set_index("model").loc[name]
            n_first += own.elpd_diff == 0
            n_close += -own.elpd_diff <= own.se_diff
            print(name, f"{own.elpd_diff:.1f} ± {own.se_diff:.1f}", file=sys.stderr)
        print(f"| `{name}` | {n_first} | {n_close} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
