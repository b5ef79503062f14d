"""Forecasts for Yerkes and colleagues' listeners, from fits to Snyder and colleagues'.

The group medians, which the phenomena page uses, go to standard error.
"""

import sys

import numpy as np
import pandas as pd
from measure import SHARED, markdown

import unbraid as ub
from unbraid.model.observers import OBSERVERS

TRIALS = SHARED / "listeners/snyder2009/trials.csv"


def main(observers):
    data = ub.read(TRIALS)
    # Reports from 4 to 6.72 s, read 0.96 s late as in the fitted data, are of cycles 7 to 12.
    late = data.trials.query("n_cycles >= 7")[list(data.condition_columns)].drop_duplicates()
    others = pd.read_csv(SHARED / "listeners/yerkes2019/proportions.csv").groupby("df_st")
    observed, se = others.prop_two_streams.mean(), others.prop_two_streams.sem()
    means = {f"{df_st} st": f"{observed[df_st]:.2f} ± {se[df_st]:.2f}" for df_st in observed.index}
    rows = [{"Model": "Observed", "Mean over": "", **means, "RMS error": ""}]
    for observer in observers:
        correlated, independent = (
            ub.fit(data, observer, rough=True, correlated=each) for each in (True, False)
        )
        assert (
            correlated.convergence.roughly_converged and independent.convergence.roughly_converged
        )
        ways = {
            "the nine fitted listeners": correlated.predict(late),
            "new listeners": correlated.predict(late, new_listeners=True),
            "new listeners, `--independent`": independent.predict(late, new_listeners=True),
        }
        for way, predicted in ways.items():
            forecast = predicted.groupby("df_st").predicted.mean()
            shares = {f"{df_st:g} st": f"{share:.2f}" for df_st, share in forecast.items()}
            error = {"RMS error": f"{np.sqrt(np.mean((forecast - observed) ** 2)):.3f}"}
            rows.append({"Model": f"`{observer}`", "Mean over": way, **shares, **error})
        print(observer, correlated.group.typical_values(), file=sys.stderr)
    print(markdown(rows))


if __name__ == "__main__":
    main(sys.argv[1:] or list(OBSERVERS))
