"""Every model on Snyder and colleagues' listeners, and its forecast for Yerkes and colleagues'.

Also prints the group medians that `analysis/phenomena.py` holds.
"""

import numpy as np
import pandas as pd
from measure import SHARED, markdown

from unbraid.analysis import sampling
from unbraid.analysis.baselines import Logistic
from unbraid.analysis.cells import pool
from unbraid.analysis.compare import compare
from unbraid.analysis.likelihood import Likelihood
from unbraid.data.responses import read_responses
from unbraid.model.observers import OBSERVERS

TRIALS = SHARED / "listeners/snyder2009/trials.csv"


def fitted_group(predictor):
    """Draws of the group's centre and spread, each shaped (draws, parameters)."""
    trace, convergence = sampling.sample(
        predictor, predictor.build_model(), sampling.attempts(1000), 0, rough=True
    )
    assert convergence.roughly_converged
    shape = -1, len(predictor.parameters)
    return [trace["posterior"][name].data.reshape(shape) for name in ("group_centre", "group_sd")]


def new_listeners(predictor, centres, spreads, rng):
    """Nine new listeners from a random draw of the group, and their cells' probabilities."""
    draw = rng.integers(len(centres))
    return predictor.p_answer(rng.normal(centres[draw], spreads[draw], (9, centres.shape[1])))


def predictors_of(cells):
    return [*(Likelihood(cells, each) for each in OBSERVERS.values()), Logistic(cells)]


def main():
    responses = read_responses(TRIALS)
    result = compare(responses)
    rows = [
        {
            "Model": f"`{row.model}`",
            "Parameters a listener": row.parameters_a_listener,
            "elpd": f"{row.elpd:.1f}",
            "From the best": f"{row.elpd_diff:.1f} ± {row.se_diff:.1f}",
            "Unseen conditions": f"{row.elpd_diff_conditions:.1f} ± {row.se_diff_conditions:.1f}",
            "Cells with k > 0.7": row.n_high_k,
            "Converged": "yes" if row.converged else "no",
        }
        for row in result.table.itertuples()
    ]
    print(markdown(rows), end="\n\n", flush=True)

    cells, rng = pool(responses), np.random.default_rng(0)
    about = cells.conditions.iloc[cells.frame.condition].reset_index(drop=True)
    # Reports from 4 to 6.72 s, read 0.96 s late as in the fitted data, are of cycles 7 to 12.
    late = about[about.n_cycles >= 7]
    others = pd.read_csv(SHARED / "listeners/yerkes2019/proportions.csv").groupby("df_st")
    observed, se = others.prop_two_streams.mean(), others.prop_two_streams.sem()
    means = {f"{df_st} st": f"{observed[df_st]:.2f} ± {se[df_st]:.2f}" for df_st in observed.index}
    rows = [{"Share of “two”": "Listeners", **means, "RMS error": ""}]
    for predictor in predictors_of(cells):
        centres, spreads = fitted_group(predictor)
        p = np.mean([new_listeners(predictor, centres, spreads, rng) for _ in range(1000)], axis=0)
        forecast = pd.Series(p[late.index], late.index).groupby(late.df_st).mean()
        shares = {f"{df_st:g} st": f"{share:.2f}" for df_st, share in forecast.items()}
        error = np.sqrt(np.mean((forecast - observed) ** 2))
        rows.append(
            {"Share of “two”": f"`{predictor.name}`", **shares, "RMS error": f"{error:.3f}"}
        )
        medians = zip(predictor.parameters, np.median(centres, axis=0), strict=True)
        print(predictor.name, {p.name: float(f"{p.from_scale(value):.2g}") for p, value in medians})
    print(f"\n{markdown(rows)}")


if __name__ == "__main__":
    main()
