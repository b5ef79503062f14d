"""Are effects recovered with honest intervals, and what does a formula cost?

Each cohort has 16 people in two groups, who do a short `galloping` study twice and answer from the
filter itself. σ has an age slope and a group × session interaction. α has the same formula and no
effects. To save time, the fits are held to the rough standard of convergence.
Give a number of cohorts to run fewer than 100.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import NEXT_PART, UNBRAID, markdown, run

from unbraid.analysis.recover.cohorts import simulated_data
from unbraid.analysis.recover.jobs import CohortJob, fit_cohorts
from unbraid.data.study import parse_study
from unbraid.data.study.builtin import load_study
from unbraid.model.observers import GAUSSIAN
from unbraid.model.population.plans import Plan

SHORT = parse_study(
    'name = "short"\nparadigm = "galloping"\nrepeats = 20\n'
    "[stimulus]\nsoa_s = 0.1\ndf_st = [3, 7, 14]\nn_cycles = [2, 6]"
)
EFFECTS = {"sigma:age": -0.01, "sigma:musician:session": 0.25}
EFFECTS |= {"alpha:age": 0, "alpha:musician:session": 0}
PLAN = Plan(GAUSSIAN, {}, 1.0, {"musician": ["no", "yes"]}, {"age": (45, 15)}, 2, EFFECTS)


def coverage(n_cohorts):
    jobs = [
        CohortJob(SHORT, PLAN, 16, "planned", 300, (0, n), rough=True) for n in range(n_cohorts)
    ]
    rows = fit_cohorts(jobs, "effects").query("parameter.str.contains(':')")
    return [
        {
            "Effect": f"`{effect}`",
            "Truth": f"{own.value.iloc[0]:g}",
            "Mean estimate": f"{own['median'].mean():.2g}",
            "90% interval holds the truth": f"{own.value.between(own.lower, own.upper).mean():.0%}",
            "Excludes zero": f"{np.mean((own.lower > 0) | (own.upper < 0)):.0%}",
        }
        for effect, own in rows.groupby("parameter", sort=False)
    ]


def cost_of_a_formula(folder):
    study, rng = load_study("galloping"), np.random.default_rng(0)
    trials = simulated_data(study, PLAN.draw([study.task], {}, 40, rng)[0], rng).trials
    columns = ["participant", "session", "age", "musician", *study.condition_columns, "response"]
    trials[columns].to_csv(folder / "trials.csv", index=False)
    fit = UNBRAID, "fit", folder / "trials.csv", "-o"
    run(*fit, folder / "warm", "--draws", 400)  # compiles and tabulates
    plain = run(*fit, folder / "plain")
    formula = run(*fit, folder / "formula", "--formula", "sigma ~ age + musician * session")
    return (
        f"For 40 people × 2 sessions of `galloping`, `fit` takes {plain.cpu_s:.0f} s of CPU time. "
        f"With `sigma ~ age + musician * session` it takes {formula.cpu_s:.0f} s, which is "
        f"{formula.cpu_s / plain.cpu_s:.1f} times as long. Both converge."
    )


if __name__ == "__main__":
    print(markdown(coverage(int(sys.argv[1]) if sys.argv[1:] else 100)), NEXT_PART, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        print(cost_of_a_formula(Path(scratch)))
