"""Does `compare` find the model that made the data?

Each model is fitted to the real listeners. Ten new groups of nine are drawn from each fit, and do
the same 72 trials. To save time, the 160 fits are held to the rough standard of convergence.
"""

import numpy as np
from forecast import fitted, new_listeners, predictors_of
from measure import markdown
from real_listeners import TRIALS
from scipy.special import expit

from unbraid.analysis.cells import pool
from unbraid.analysis.compare import compare
from unbraid.data.responses import read_responses

N_DATASETS = 10


def generators(cells, rng):
    """For each model, a function that gives a new group's probabilities by cell."""
    for predictor in predictors_of(cells):
        group = fitted(predictor)[:2]
        yield predictor.name, lambda p=predictor, group=group: new_listeners(p, *group, rng)
    # Rates that follow the real ones would be the logistic model's too, so these are arbitrary.
    condition, listener = cells.frame.condition, cells.frame.listener
    yield (
        "condition-rates",
        lambda: expit(rng.normal(0, 2, 18)[condition] + rng.normal(0, 0.75, 9)[listener]),
    )


def main():
    cells, rng = pool(read_responses(TRIALS)), np.random.default_rng(0)
    design = cells.conditions.iloc[cells.frame.condition].reset_index(drop=True)
    design = design.assign(participant=cells.frame.listener, n_trials=cells.frame.n_trials)
    rows = []
    for name, generate in generators(cells, rng):
        n_first = n_close = 0
        for _ in range(N_DATASETS):
            data = design.assign(n_two=rng.binomial(design.n_trials, generate()))
            own = compare(data, folds=0, draws=300, rough=True).table.set_index("model").loc[name]
            n_first += own.elpd_diff == 0
            n_close += -own.elpd_diff <= own.se_diff
        rows.append(
            {
                "True model": f"`{name}`",
                "First": n_first,
                "First, or within a standard error": n_close,
            }
        )
    print(markdown(rows))


if __name__ == "__main__":
    main()
