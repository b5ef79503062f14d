import numpy as np
import pandas as pd
import pytest
from sittings import edited

from unbraid.analysis.cells import pool
from unbraid.analysis.cohorts import simulated_responses
from unbraid.analysis.fit import fit
from unbraid.analysis.fit_report import write_fit
from unbraid.analysis.likelihood import Likelihood
from unbraid.analysis.predictive import predict_answers
from unbraid.data.study import parse_study
from unbraid.data.trials.fit_input import read_for_fit
from unbraid.data.trials.time_courses import Course, n_trials_in, transition_rows
from unbraid.errors import InputError
from unbraid.experiments.builtin import builtin_text
from unbraid.experiments.run import run
from unbraid.experiments.simulate import simulate
from unbraid.model.listener import ModelListener
from unbraid.model.observers import GAUSSIAN
from unbraid.stimuli.paradigms import Galloping

SHORT = builtin_text("build-up").replace("n_cycles = 30", "n_cycles = 10")


def transitions(rows):
    return rows[rows.n_trials > 0][["time_s", "previous", "n_yes"]].to_numpy().tolist()


def test_keys_and_samples_give_the_same_transitions():
    tones = Galloping(df_st=6, soa_s=0.12, n_cycles=3).as_pattern().tones()
    keys = Course.from_keys("a", {}, tones, [0.3, 0.5, 0.9, 1.0], ["one", "two", "none", "one"])
    samples = pd.DataFrame({"time_s": 0.24 * np.arange(1, 6), "two_streams": [0, 0, 1, 1, 0]})
    samples = samples.assign(participant="a", trial=1, df_st=6)[::-1]
    expected = [[0.24, 0, 0], [0.48, 0, 0], [0.72, 0, 1], [0.96, 1, 1], [1.2, 1, 0]]
    assert transitions(transition_rows([keys])[0]) == expected
    assert transitions(read_for_fit(samples, soa_s=0.12).rows) == expected
    with pytest.raises(InputError, match="--soa-s"):
        read_for_fit(samples)
    with pytest.raises(InputError, match="that time twice"):
        read_for_fit(pd.concat([samples, samples]), soa_s=0.12)


def test_a_fit_counts_as_left_out_only_what_it_leaves_out(tmp_path):
    data, stimulus = tmp_path / "data", {"df_st": 6, "soa_s": 0.12, "n_cycles": 4}
    sitting = {"practice_trials": 0, "catch_trials": 2}
    for paradigm in "build-up", "galloping":
        run(edited(tmp_path, paradigm, 3, stimulus, sitting), "1", data, simulate=True)
        unanswered = pd.DataFrame([stimulus]).assign(participant=2, pattern="AB", response="")
        responses = read_for_fit([data, unanswered])
        assert responses.notes == (
            f"Trials left out of data: {2 * len(responses.tasks)} catch.",
            "the DataFrame: left out 1 row (2): no answer.",
        )
    assert n_trials_in(responses) == 6


def test_simulated_samples_are_marked():
    samples = pd.DataFrame({"time_s": [0.24, 0.48], "two_streams": [0, 1]})
    samples = samples.assign(participant="a", trial=1, df_st=6, soa_s=0.12)
    assert not read_for_fit(samples).simulated
    assert read_for_fit(samples.assign(simulated=True)).simulated


def test_real_samples_use_each_trials_first_sequence(shared):
    responses = read_for_fit(shared / "listeners/snyder2009/samples.csv", soa_s=0.12)
    assert n_trials_in(responses) == 648 and "22,032 rows" in responses.notes[-1]
    samples = pd.read_csv(shared / "listeners/snyder2009/samples.csv")
    first = (samples.period == "context") ^ (samples.context == "silence") & (
        samples.period != "gap"
    )
    assert responses.rows.n_yes.sum() == samples.two_streams[first].sum()


def test_the_likelihood_matches_listeners_simulated_in_continuous_time():
    values = {"sigma": 45, "alpha": 0.05, "lapse": 0.05, "hold_s": 0.8, "lag_s": 0.9}
    study = parse_study(SHORT.replace("repeats = 10", "repeats = 2500"))
    cohort = {"a": ModelListener(GAUSSIAN, values, tolerance=0.002)}
    cells = pool(simulated_responses(study, cohort, np.random.default_rng(0)))
    likelihood = Likelihood(cells, GAUSSIAN)
    scaled = np.array([[each.to_scale(values[each.name]) for each in likelihood.parameters]])

    p, frame = likelihood.p_answer(scaled), cells.frame
    z = (frame.n_yes - frame.n_trials * p) / np.sqrt(frame.n_trials * p * (1 - p))
    assert np.mean(z[frame.n_trials > 200] ** 2) == pytest.approx(1, abs=0.35)
    curves = predict_answers(likelihood, scaled[None], np.random.default_rng(0)).table()
    np.testing.assert_allclose(curves.predicted, curves.observed, atol=0.035)


def test_a_build_up_dataset_is_fitted(tmp_path):
    truth = simulate(parse_study(SHORT), tmp_path / "data", participants=5)
    result = fit(tmp_path / "data")
    write_fit(result, tmp_path / "out")
    recovered = result.parameters.merge(truth)
    assert result.converged and len(recovered) == 25
    assert recovered.value.between(recovered.lower, recovered.upper).mean() >= 0.75
    assert "150 trials" in (tmp_path / "out/report.html").read_text()
