"""Listeners simulated from `adapting`'s fits, beside the real ones that it was fitted to.

    python benchmarks/alternation.py [--draws N] [--listeners N] [--fits FOLDER]

With --draws, the fits stop at the rough standard of convergence. --fits keeps them for next time.
The group medians, which the phenomena page uses, go to standard error.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measure import NEXT_PART, markdown
from real_listeners import SETS, read

import unbraid as ub
from unbraid.analysis.recover.cohorts import simulated_data
from unbraid.analysis.replicate import long_trials as measures
from unbraid.data.study import parse_study
from unbraid.model.listener import ModelListener
from unbraid.model.population.plans import Cohort, Plan

HEAD = 'name="x"\nparadigm="build-up"\nrepeats={}\n[stimulus]\n'
STUDIES = {
    "rankin": HEAD.format(3) + "df_st=[1,2,3,5,7,9,11,15]\nsoa_s=0.125\nn_cycles=480",
    "byrne": HEAD.format(4) + "df_st=5\nsoa_s=0.125\nn_cycles=360\ndf_depth_st=1.5\ndf_period_s=10",
    "snyder-held": HEAD.format(18) + "df_st=6\nsoa_s=0.12\nn_cycles=14\ncontext_cycles=14\n"
    "context_gap_s=1.44\ncontext_df_st=[3,12]",
}


def fitted(name, draws, folder):
    if folder and (folder / name).exists():
        return ub.load(folder / name)
    result = ub.fit(read(name), "adapting", draws=draws or 1000, rough=bool(draws))
    if folder:
        result.save(folder / name)
    return result


def phases_of(data):
    columns = ["participant", *data.condition_columns]
    return data.phases.join(data.trials[columns], on="trial")


def real_and_simulated(name, fit, n_listeners):
    """Phases of the real listeners, of their fitted selves, and of new ones from the group."""
    study, rng = parse_study(STUDIES[name]), np.random.default_rng(0)
    population = fit.group.population
    medians = np.median(fit.draws("unconstrained"), axis=0)
    selves = [
        ModelListener(
            fit.group.observer,
            {
                p.name: float(p.constrain(v))
                for p, v in zip(population.parameters, own, strict=True)
            },
        )
        for own in medians
    ] * max(1, n_listeners // len(medians))
    new, _ = Plan.of(from_fit=fit).draw([study.task], {}, n_listeners, rng)
    return {
        "Real": phases_of(fit.data),
        "Fitted listeners": phases_of(
            simulated_data(study, Cohort.of(dict(enumerate(selves))), rng)
        ),
        "New listeners": phases_of(simulated_data(study, new, rng)),
    }


def rankin_rows(by_source):
    for title, measure, form in (
        ("First phase if “one”, median (s)", measures.first_phase_s, ".1f"),
        ("Share of “two”", share_of_listed_time, ".2f"),
    ):
        for at, (source, phases) in enumerate(by_source.items()):
            found = {f"{df:g} st": f"{measure(own):{form}}" for df, own in phases.groupby("df_st")}
            yield {"Measure": "" if at else title, "Listeners": source, **found}


def share_of_listed_time(phases):
    """The source omits a trial's unfinished last phase, unless it is the first."""
    return measures.share_two(phases[phases["first"] | (phases.offset_s < 239.8)], 0, 240)


def other_rows(phases):
    def swing(own):
        return measures.swing(own[own.df_depth_st > 0], 10, 180)

    def context_effect(own):
        late = [measures.share_two(own[own.context_df_st == each], 12, 14.7) for each in (3, 12)]
        return late[0] - late[1]

    for title, name, measure in (
        ("Rankin: SD of a later phase's log duration", "rankin", measures.log_duration_sd),
        ("Rankin: correlation of successive phases", "rankin", measures.successive_correlation),
        ("Byrne: swing in the share of “two”, ±", "byrne", lambda own: swing(own)[0]),
        ("Byrne: how late it comes (s)", "byrne", lambda own: swing(own)[1]),
        ("Snyder: “two” late in the test, after 3 less after 12 st", "snyder-held", context_effect),
    ):
        yield {"Measure": title, **{k: f"{measure(own):.2f}" for k, own in phases[name].items()}}


def parameter_row(name, fit):
    group = fit.parameters[fit.parameters.participant == "group"].set_index("parameter")
    shown = {
        title: "{median:.3g} ({lower:.3g} to {upper:.3g})".format(**group.loc[each])
        for title, each in (("σ", "sigma"), ("κ", "kappa"), ("Gain", "gain"), ("Lean", "lean"))
    }
    roughly = "roughly" if fit.convergence.roughly_converged else "no"
    return {"Data": SETS[name][0], **shown, "Converged": "yes" if fit.converged else roughly}


def main(draws, listeners, fits):
    results = {name: fitted(name, draws, fits) for name in SETS}
    for name, fit in results.items():
        print(name, pd.Series(fit.group.typical_values()).round(4).to_dict(), file=sys.stderr)
    phases = {name: real_and_simulated(name, results[name], listeners) for name in STUDIES}
    tables = (
        [parameter_row(*each) for each in results.items()],
        [*rankin_rows(phases["rankin"])],
        [*other_rows(phases)],
    )
    print(*map(markdown, tables), sep=f"\n{NEXT_PART}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int)
    parser.add_argument("--listeners", type=int, default=320)
    parser.add_argument("--fits", type=Path)
    main(**vars(parser.parse_args()))
