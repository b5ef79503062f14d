"""Whether each observer converges on short trials, and whether `adapting`'s σ and κ come back.

python benchmarks/observers.py [--cohorts N] [--recovered N] [OBSERVER ...]
"""

import argparse
import sys

import numpy as np
import pandas as pd
from measure import NEXT_PART, markdown
from scipy.special import expit

import unbraid as ub
from unbraid.analysis.recover.jobs import CohortJob, fit_cohorts
from unbraid.data.study import parse_study
from unbraid.model.observers import ADAPTING, OBSERVERS
from unbraid.model.population.plans import Plan

RECOMMENDED = """
name = "adaptation"
paradigm = "build-up"
repeats = 6
[stimulus]
df_st = [2, 4, 7, 12]
soa_s = 0.125
n_cycles = 120
"""


def flat_to_steep(seed):
    """Eight listeners × nine conditions × 20 trials, from a regression and not from an observer.

    The flattest say "two" in 60 to 90% of trials everywhere. The steepest go from 0 to 1, mostly
    with length.
    """
    rng = np.random.default_rng(seed)
    levels = [range(8), [4, 7, 10], [3, 7, 10]]
    table = pd.MultiIndex.from_product(levels, names=["participant", "df_st", "n_cycles"])
    table = table.to_frame(index=False)
    logs = np.log(table[["df_st", "n_cycles"]])
    separation, length = ((logs - logs.mean()) / logs.std()).to_numpy().T
    steepness = np.linspace(0, 1, 8)
    means = [1.1 - 1.4 * steepness, 0.3 + 0.8 * steepness, 0.2 + 2.6 * steepness]
    a, b, c = rng.normal(means, [[0.4], [0.25], [0.25]])[:, table.participant]
    n_two = rng.binomial(20, expit(a + b * separation + c * length))
    return table.assign(pattern="ABA_", soa_s=0.1, n_trials=20, n_two=n_two)


def convergence_row(observer, n_cohorts):
    attempts = []
    for seed in range(n_cohorts):
        found = ub.fit(flat_to_steep(seed), observer).convergence
        attempts.append(found.n_attempts if found.converged else np.inf)
        print(observer, seed, attempts[-1], found, file=sys.stderr)
    counts = {f"Within {n}": sum(each <= n for each in attempts) for n in (1, 2, 4)}
    return {"Observer": f"`{observer}`", "Cohorts": n_cohorts, **counts}


def recovery_rows(n_cohorts):
    study = parse_study(RECOMMENDED)
    jobs = [
        CohortJob(study, Plan(ADAPTING), 8, "prior", 300, (0, n), rough=True)
        for n in range(n_cohorts)
    ]
    rows = fit_cohorts(jobs, f"observers {study.sha256}")
    is_group = rows.participant == "group"
    for title, own in {
        "σ of a listener": rows[~is_group & (rows.parameter == "sigma")],
        "σ of the group": rows[is_group & (rows.parameter == "sigma")],
        "κ": rows[is_group & (rows.parameter == "kappa")],
    }.items():
        scale = (lambda values: values) if title == "κ" else np.log
        true, found = scale(own.value), scale(own["median"])
        inside = own.value.between(own.lower, own.upper)
        yield {
            "Parameter": title,
            "Inside the 90% interval": f"{inside.sum()} of {len(own)}",
            "r with the truth": f"{true.corr(found):.2f}",
            "RMS error (of log σ)": f"{np.sqrt(np.mean((true - found) ** 2)):.2f}",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("observers", nargs="*", default=list(OBSERVERS))
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--recovered", type=int, default=20)
    given = parser.parse_args()
    if given.cohorts:
        print(markdown([convergence_row(each, given.cohorts) for each in given.observers]))
    if given.recovered:
        print(NEXT_PART, markdown([*recovery_rows(given.recovered)]), sep="\n")
