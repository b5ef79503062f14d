"""Forecasts for Yerkes and colleagues' listeners, from fits to Snyder and colleagues'.

The group medians, which `analysis/phenomena.py` holds, go to standard error.
"""

import sys

import numpy as np
import pandas as pd
from measure import SHARED, markdown
from real_listeners import TRIALS

from unbraid.analysis.compare.baselines import Logistic
from unbraid.analysis.inference import sampling
from unbraid.analysis.inference.arrangement import pool
from unbraid.analysis.inference.likelihood import Likelihood
from unbraid.data.trials.responses import read_responses
from unbraid.model.observers import OBSERVERS


def fitted(predictor):
    """Draws of the group's centre, its spread and its listeners."""
    trace, convergence = sampling.sample(predictor, predictor.build_model(), 1000, 0, rough=True)
    assert convergence.roughly_converged
    names = "group_centre", "group_sd", "scaled"
    return [np.concatenate(trace["posterior"][name].data) for name in names]


def new_listeners(predictor, centres, spreads, rng):
    """Nine new listeners from a random draw of the group, and their cells' probabilities."""
    draw = rng.integers(len(centres))
    return predictor.p_answer(rng.normal(centres[draw], spreads[draw], (9, centres.shape[1])))


def correlated_listeners(predictor, centres, spreads, listeners, rng):
    """The same, with parameters that go together as that draw's fitted listeners' do."""
    draw = rng.integers(len(centres))
    covariance = np.corrcoef(listeners[draw].T) * np.outer(spreads[draw], spreads[draw])
    return predictor.p_answer(rng.multivariate_normal(centres[draw], covariance, 9))


def predictors_of(cells):
    return [*(Likelihood(cells, each) for each in OBSERVERS.values()), Logistic(cells)]


def main():
    cells, rng = pool(read_responses(TRIALS)), np.random.default_rng(0)
    about = cells.conditions.iloc[cells.frame.condition].reset_index(drop=True)
    # Reports from 4 to 6.72 s, read 0.96 s late as in the fitted data, are of cycles 7 to 12.
    late = about[about.n_cycles >= 7]
    others = pd.read_csv(SHARED / "listeners/yerkes2019/proportions.csv").groupby("df_st")
    observed, se = others.prop_two_streams.mean(), others.prop_two_streams.sem()
    means = {f"{df_st} st": f"{observed[df_st]:.2f} ± {se[df_st]:.2f}" for df_st in observed.index}
    rows = [{"Model": "Observed", "Mean over": "", **means, "RMS error": ""}]
    for predictor in predictors_of(cells):
        centres, spreads, listeners = fitted(predictor)
        ways = {
            "the nine fitted listeners": [*map(predictor.p_answer, listeners[::4])],
            "new listeners": [new_listeners(predictor, centres, spreads, rng) for _ in range(1000)],
            "new listeners, correlated": [
                correlated_listeners(predictor, centres, spreads, listeners, rng)
                for _ in range(1000)
            ],
        }
        for way, p in ways.items():
            forecast = pd.Series(np.mean(p, axis=0))[late.index].groupby(late.df_st).mean()
            shares = {f"{df_st:g} st": f"{share:.2f}" for df_st, share in forecast.items()}
            error = {"RMS error": f"{np.sqrt(np.mean((forecast - observed) ** 2)):.3f}"}
            rows.append({"Model": f"`{predictor.name}`", "Mean over": way, **shares, **error})
        medians = zip(predictor.parameters, np.median(centres, axis=0), strict=True)
        print(
            predictor.name,
            *(f"{p.name} {p.constrain(v):.2g}" for p, v in medians),
            file=sys.stderr,
        )
    print(markdown(rows))


if __name__ == "__main__":
    main()
