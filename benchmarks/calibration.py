"""How often 90% intervals hold the truth, for cohorts of ten drawn from the prior.

To save time, the 60 fits are held to the rough standard of convergence.
"""

from measure import markdown

from unbraid.analysis.recover.jobs import CohortJob, fit_cohorts
from unbraid.analysis.recover.result import coverage
from unbraid.data.study import parse_study
from unbraid.data.study.builtin import builtin_text, load_study
from unbraid.model.observers import GAUSSIAN
from unbraid.model.population.plans import Plan


def main():
    held = builtin_text("build-up").replace("n_cycles = 30", "n_cycles = 14")
    designs = {
        "`galloping`, 315 trials": (load_study("galloping"), 40),
        "`build-up` with 14 cycles, 30 trials": (parse_study(held), 20),
    }
    table = []
    for name, (study, n_cohorts) in designs.items():
        jobs = [
            CohortJob(study, Plan(GAUSSIAN), 10, "prior", 500, (0, n), rough=True)
            for n in range(n_cohorts)
        ]
        rows = fit_cohorts(jobs, f"calibration {study.sha256}")
        found = coverage(rows).set_index("parameter")
        table.append(
            {
                "Design": name,
                "Listeners": found.n_listeners.sigma,
                **{
                    symbol: f"{found.coverage[each]:.1%} ± {100 * found.se[each]:.1f}"
                    for symbol, each in (("σ", "sigma"), ("α", "alpha"))
                },
            }
        )
    print(markdown(table))


if __name__ == "__main__":
    main()
