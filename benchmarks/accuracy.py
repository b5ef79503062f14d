"""Errors of enumeration, the filter and the prediction table."""

import json

import numpy as np
import pandas as pd
from measure import HERE, markdown
from scipy.special import expit

from unbraid.experiments.builtin import load_study
from unbraid.model.clustering import Clustering
from unbraid.model.filter import Query, estimate, probability
from unbraid.model.observers import GAUSSIAN
from unbraid.model.posterior import infer
from unbraid.model.questions import one_stream, order_audible
from unbraid.model.table import tabulate
from unbraid.model.tasks import get_rule
from unbraid.stimuli.patterns import Pattern
from unbraid.stimuli.tones import ToneSequence


def long_cases():
    """Each row of the long reference as (question, model, probability)."""
    for row in pd.read_csv(HERE.parent / "tests/reference/long.csv").itertuples():
        names = row.pattern.split() if " " in row.pattern else row.pattern.strip("_")
        pitches_st = dict(zip(names, map(float, row.pitches_st.split()), strict=True))
        timing = {"soa_s": row.soa_s, "n_cycles": row.n_cycles}
        tones = Pattern(pattern=row.pattern, pitches_st=pitches_st, **timing).tones()
        groups = tuple((medium, outer) for medium in ("M1", "M2") for outer in "LH")
        question = one_stream(tones) if row.pattern == "ABA_" else order_audible(tones, groups)
        yield question, Clustering(row.sigma, row.alpha), row.value


def enumeration_errors():
    for case in json.loads((HERE.parent / "tests/reference/exact.json").read_text()).values():
        tones = ToneSequence.of(case["onset_s"], 0.05, 440 * 2 ** (np.array(case["pitch_st"]) / 12))
        result = infer(tones, Clustering(case["sigma"], case["alpha"]))
        yield from (result.coassignment - case["coassignment"]).ravel()


def table_errors(study, n_points):
    trials = [each.trial() for each in load_study(study).conditions]
    questions = [q for each in trials for q in get_rule(each.task).questions(each, GAUSSIAN)]
    table, rng = tabulate(questions, GAUSSIAN), np.random.default_rng(0)
    for index in rng.integers(len(questions), size=n_points):
        question = questions[index]
        sigma, alphas = 5 * 200 ** rng.random(), 1e-5 * 5e5 ** rng.random(20)
        links = Clustering(sigma, 1).links(question.tones)
        queries = [Query(len(links), question.groups)]
        [truth] = estimate(links, queries, alphas, rng, tolerance=0.0015, threaded=True).p
        points = np.log([[sigma, alpha] for alpha in alphas])
        yield from expit(table.log_odds(np.full(len(alphas), index), points)[0]) - truth


def main():
    errors = {
        "Enumeration, against seven enumerated cases": enumeration_errors(),
        "Filter, against 20 cases from 400,000 particles (good to 0.005)": (
            probability(question, model)[0] - p for question, model, p in long_cases()
        ),
        "`galloping` table, at 200 random σ × 20 random α": table_errors("galloping", 200),
        "`three-stream` table, at 80 random σ × 20 random α": table_errors("three-stream", 80),
    }
    rows = []
    for name, values in errors.items():
        misses = np.abs(list(values))
        rms = np.sqrt(np.mean(misses**2))
        rows.append({"Check": name, "Largest error": f"{misses.max():.2g}", "RMS": f"{rms:.2g}"})
    print(markdown(rows))


if __name__ == "__main__":
    main()
