"""Simulated listeners' counts, made quickly enough for tests."""

import numpy as np
import pandas as pd

from unbraid.model.listener import ModelListener
from unbraid.model.observers import GAUSSIAN
from unbraid.stimuli.paradigms import Galloping

SHORT = [
    {"pattern": "ABA_", "df_st": df_st, "soa_s": 0.1, "n_cycles": n_cycles}
    for df_st in (2, 5, 8, 12)
    for n_cycles in (2, 6)
]


def counts(people, rng, n_trials=30):
    """A table of counts. Each row of `people` has `sigma`, `alpha`, and columns to pass on."""
    rows = []
    for person in people.to_dict("records"):
        values = {"sigma": person.pop("sigma"), "alpha": person.pop("alpha"), "lapse": 0.03}
        listener = ModelListener(GAUSSIAN, values)
        for stimulus in SHORT:
            n_two = rng.binomial(n_trials, listener.p_answer(Galloping(**stimulus).trial()))
            rows.append({**person, **stimulus, "n_trials": n_trials, "n_two": n_two})
    return pd.DataFrame(rows)


def unconstrained(likelihood, values):
    """The same values for each of the likelihood's listeners."""
    population = likelihood.population
    own = [each.unconstrain(values[each.name]) for each in population.parameters]
    return np.tile(own, (len(population.listeners), 1))


def cautions(result):
    return [finding.code for finding in result.findings if finding.severity != "ok"]
