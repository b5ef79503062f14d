from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sittings import assert_valid_bids, edited, events

from unbraid.analysis.behaviour.detection import sensitivity
from unbraid.analysis.behaviour.summary import analyse
from unbraid.experiments.run import run

QUICK = {"practice_trials": 0, "catch_trials": 0}


@pytest.mark.parametrize(
    ("counts", "d_prime", "criterion"),
    [
        ((20, 25, 10, 25), 1.095, -0.294),  # z(.8) = 0.842 and z(.4) = -0.253
        ((99, 100, 1, 100), 4.653, 0),
        ((69, 100, 31, 100), 0.992, 0),
        ((10, 10, 0, 10), 3.290, 0),  # as .95 and .05
    ],
)
def test_d_prime_agrees_with_the_normal_table(counts, d_prime, criterion):
    found = sensitivity(*counts)
    assert (found.d_prime, found.criterion) == pytest.approx((d_prime, criterion), abs=1e-3)


def test_the_same_different_model_recovers_a_simulated_observer():
    rng = np.random.default_rng(0)
    kinds = rng.integers(2, size=(200_000, 2))
    judged = rng.normal(2.0 * kinds) > 1.0
    different, said = kinds[:, 0] != kinds[:, 1], judged[:, 0] != judged[:, 1]
    counts = said[different].sum(), different.sum(), said[~different].sum(), (~different).sum()
    assert sensitivity(*map(int, counts)).d_prime_independent == pytest.approx(2, abs=0.02)


@given(st.integers(1, 60), st.integers(1, 60), st.data())
def test_exchanging_the_answers_mirrors_the_scores(n_different, n_same, data):
    hits, alarms = data.draw(st.integers(0, n_different)), data.draw(st.integers(0, n_same))
    one = sensitivity(hits, n_different, alarms, n_same)
    other = sensitivity(n_different - hits, n_different, n_same - alarms, n_same)
    assert (one.d_prime, one.criterion, one.lower) == pytest.approx(
        (-other.d_prime, -other.criterion, -other.upper), abs=1e-6
    )


def test_guessers_score_near_zero_and_intervals_cover_the_truth():
    rng, z = np.random.default_rng(1), NormalDist().inv_cdf
    rows = [
        (f"p{listener}", df_st, 3, different, 20, rng.binomial(20, p))
        for listener in range(400)
        for df_st, rates in ((15, (0.3, 0.3)), (3, (0.25, 0.8)))
        for different, p in enumerate(rates)
    ]
    names = ["participant", "df_low_st", "df_high_st", "different", "n_trials", "n_different"]
    table = analyse(pd.DataFrame(rows, columns=names)).d_primes.table
    for df_st, truth in (15, 0), (3, z(0.8) - z(0.25)):
        own = table[table.df_low_st == df_st]
        assert own.d_prime.mean() == pytest.approx(truth, abs=0.06 + 0.05 * truth)
        assert ((own.lower < truth) & (truth < own.upper)).mean() == pytest.approx(0.9, abs=0.045)


def test_every_measure_matches_the_events_files(command, tmp_path):
    root = tmp_path / "<b>data"
    short = {"n_cycles": 4, "fade_in_cycles": 1, "fade_out_cycles": 1}
    for paradigm, stimulus in {
        "galloping": {"df_st": [2, 6, 12], "soa_s": 0.1, "n_cycles": 2},
        "three-stream": {"df_low_st": [3, 15], "df_high_st": 3, **short},
        "bregman-campbell-order": {"standard": ["within", "across"], **short},
        "build-up": {"df_st": 6, "soa_s": 0.1, "n_cycles": 6},
        "bregman-1978-adjust": {"n_tones": [4, 16], "n_speeds": 8},
    }.items():
        run(edited(tmp_path, paradigm, 8, stimulus, QUICK), "007", root, simulate=True)
    command("analyse", root, "-o", tmp_path / "out")
    rows = dict(list(events(root).groupby("trial_type")))

    def result(name):
        return pd.read_csv(tmp_path / f"out/{name}.csv", dtype={"participant": str})

    shares = (rows["stream-report"].response == "two").groupby(rows["stream-report"].df_st).mean()
    assert result("reports").share_two.tolist() == shares.tolist()
    d_primes = result("dprime")
    assert len(d_primes) == 4 and set(d_primes.participant) == {"007"}
    assert d_primes.hits.sum() == len(
        rows["order"].query("different == 1 and response == 'different'")
    )
    logs = np.log(rows["adjust"].threshold_soa_s).groupby(rows["adjust"].n_tones).mean()
    np.testing.assert_allclose(result("thresholds").threshold_soa_s, np.exp(logs))
    assert logs[16] > logs[4]
    at_2_s = [
        [
            state
            for t, state in zip(str(times).split(), states.split(), strict=True)
            if float(t) <= 2
        ][-1]
        for times, states in rows["held-keys"][["report_times_s", "report_states"]].to_numpy()
    ]
    assert result("buildup").set_index("time_s").share_two[2] == at_2_s.count("two") / 8

    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert (
        "not people" in page
        and "<b>data" not in page
        and page.count("<img") == len(list(tmp_path.glob("out/*.png"))) >= 6
    )
    assert analyse(root).data.tasks == sorted(rows) and len(rows) == 4
    assert_valid_bids(root)
