"""Does `compare` find the model that made the data?

    python benchmarks/model_recovery.py [--datasets N] [MODEL ...]

Each model is fitted to Snyder and colleagues' single reports. New groups of nine are drawn from
each fit, and do the same 72 trials. To save time, all fits stop at the rough standard.
"""

import argparse
import sys

import numpy as np
from measure import markdown
from real_listeners import read
from scipy.special import expit

import unbraid as ub
from unbraid.analysis.compare.choice_baselines import Logistic
from unbraid.analysis.fit.options import likelihood_for
from unbraid.analysis.inference.arrangement import arrange
from unbraid.analysis.inference.sampling import model_of, sample
from unbraid.model.observers import GAUSSIAN, OBSERVERS
from unbraid.model.population.fitted import FittedGroup

MODELS = *OBSERVERS, "logistic", "condition-rates"


def datasets(name, data, n_datasets):
    """Tables of counts from new listeners of one model."""
    rng = np.random.default_rng(MODELS.index(name))
    is_observer = name in OBSERVERS
    predictor = likelihood_for(data, OBSERVERS[name]) if is_observer else Logistic(arrange(data))
    cells = predictor.cells
    design = predictor.conditions.iloc[cells.condition].reset_index(drop=True).drop(columns="task")
    design = design.assign(participant=cells.listener, n_trials=cells.n_trials)
    if name == "condition-rates":
        # Rates that follow the real ones would be the logistic model's too, so these are arbitrary.
        rates = rng.normal(0, 2, (n_datasets, len(predictor.conditions)))[:, cells.condition]
        shares = expit(rates + rng.normal(0, 0.75, (n_datasets, 9))[:, cells.listener])
    else:
        trace, _ = sample(predictor, model_of(predictor), 300, 0, rough=True)
        posterior = trace["posterior"].to_dataset()
        fitted = FittedGroup(OBSERVERS.get(name, GAUSSIAN), [], predictor.population, posterior)
        shares = [predictor.at(group.draw(rng))[0].p for group in fitted.groups(n_datasets)]
    return [design.assign(n_two=rng.binomial(design.n_trials, each)) for each in shares]


def main(models, n_datasets):
    data, rows = read("snyder"), []
    for name in models:
        n_first = n_close = 0
        for each in datasets(name, data, n_datasets):
            result = ub.compare(each, list(OBSERVERS), folds=0, draws=300, rough=True)
            own = result.table.set_index("model").loc[name]
            n_first += own.elpd_diff == 0
            n_close += -own.elpd_diff <= own.se_diff
            print(name, f"{own.elpd_diff:.1f} ± {own.se_diff:.1f}", file=sys.stderr)
        counts = {"First": n_first, "First, or within a standard error": n_close}
        rows.append({"True model": f"`{name}`", "Datasets": n_datasets, **counts})
    print(markdown(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--datasets", type=int, default=10, dest="n_datasets")
    main(**vars(parser.parse_args()))
