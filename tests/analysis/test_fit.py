import itertools
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import binom, norm

from unbraid.analysis.fit import fit
from unbraid.analysis.fit_report import write_fit
from unbraid.analysis.verdict import judge
from unbraid.data.study import parse_study
from unbraid.data.trials.fit_input import read_for_fit
from unbraid.experiments.simulate import simulate
from unbraid.model.listener import ModelListener
from unbraid.model.observers import GAUSSIAN
from unbraid.stimuli.paradigms import Galloping

SHORT_ORDER_STUDY = """
name = "order"
paradigm = "three-stream"
repeats = 40
[stimulus]
df_low_st = [3, 12]
df_high_st = 9
n_cycles = 3
fade_in_cycles = 0
fade_out_cycles = 0
"""


def cautions(findings):
    return [finding.title for finding in findings if finding.level != "ok"]


def test_real_listeners_converge_and_show_the_known_misfit(unbraid, shared, tmp_path):
    unbraid("fit", shared / "listeners/snyder2009/trials.csv", "-o", tmp_path)
    parameters = pd.read_csv(tmp_path / "parameters.csv")
    assert parameters.participant.nunique() == 10
    assert parameters.r_hat.max() <= 1.01 and parameters.ess.min() >= 400
    predictions = pd.read_csv(tmp_path / "predictions.csv")
    assert (len(predictions), predictions.n_trials.sum()) == (162, 648)

    report = (tmp_path / "report.html").read_text()
    assert "The model misfits" in report and "simulated listeners" not in report
    assert re.search(r"At df_st 12, n_cycles 2[^<]*too segregated", report)
    assert not re.search(r'(src|href)="(?!data:)', report)
    code = (
        "import sys, arviz; tree = arviz.from_netcdf(sys.argv[1]); arviz.loo(tree);"
        "assert 'unbraid' not in sys.modules;"
        "print(int(tree.sample_stats.diverging.sum()), float(tree.posterior.sigma_group.median()))"
    )
    reopened = subprocess.check_output([sys.executable, "-c", code, tmp_path / "posterior.nc"])
    assert list(map(float, reopened.split())) == pytest.approx([0, parameters["median"][0]])


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    truth = simulate("galloping", folder, participants=20)
    return truth, fit(folder)


def test_twenty_simulated_listeners_are_recovered(cohort, tmp_path):
    # One cohort's r swings with the spread that its 20 listeners happen to have, so take two.
    cohorts = cohort, (simulate("galloping", tmp_path, participants=20, seed=1), fit(tmp_path))
    for _, result in cohorts:
        assert result.converged
    assert "misfit" not in " ".join(cautions(cohort[1].findings))
    recovered = [result.parameters.merge(truth) for truth, result in cohorts]
    for name, least in ("sigma", 0.95), ("alpha", 0.85):
        logs = [np.log(each.loc[each.parameter == name, ["value", "median"]]) for each in recovered]
        assert np.mean([each.corr().iloc[0, 1] for each in logs]) >= least
    both = pd.concat(recovered)
    assert both.value.between(both.lower, both.upper).mean() >= 0.8


def test_a_posterior_past_the_tables_edge_is_called_so(cohort):
    _, result = cohort
    scaled = result.draws("scaled").copy()
    scaled[:, 3, 0] += 5
    findings = judge(result.likelihood, scaled, result.convergence, result.predictive)
    [edge] = [finding for finding in findings if finding.check == "edge"]
    assert "σ touches the table's edge" in edge.title and "(sim04)" in edge.text


def test_unconverged_fits_try_harder_and_never_pass_and_may_run_at_once(
    unbraid, tmp_path, monkeypatch
):
    simulate("bregman-1978", tmp_path / "data", participants=8)
    monkeypatch.setenv("UNBRAID_CACHE", str(tmp_path / "empty"))
    command = partial(unbraid, "fit", tmp_path / "data", "--draws", 10, "-o", expect=3)
    with ThreadPoolExecutor() as pool:
        result, _ = pool.map(command, [tmp_path / "out", tmp_path / "twin"])
    assert len({path.read_text() for path in tmp_path.glob("*/parameters.csv")}) == 1
    assert result.stderr.count("Trying harder") == 2
    assert "Do not use these numbers" in result.stdout
    assert "Do not use these numbers" in (tmp_path / "out/report.html").read_text()
    assert not pd.read_csv(tmp_path / "out/parameters.csv").converged.any()


def test_any_one_bad_diagnostic_fails_convergence(cohort):
    good = cohort[1].convergence
    for bad in {"r_hat": 1.011}, {"r_hat": np.nan}, {"ess_bulk": 399}, {"divergences": 1}:
        assert not replace(good, **bad).converged


def test_one_listener_and_one_condition(tmp_path):
    name = "<b>$x_^$</b>"
    counts = {"participant": [name], "n_trials": 60, "n_two": 24}
    result = fit(pd.DataFrame(counts).assign(pattern="ABA_", df_st=6, soa_s=0.12, n_cycles=4))
    assert "This design cannot separate σ from α" in cautions(result.findings)
    write_fit(result, tmp_path)
    report = (tmp_path / "report.html").read_text()
    assert name not in report and "&lt;b&gt;" in report

    # Importance sampling from the documented prior is an independent route to the posterior.
    sd = np.sqrt(np.array([1, 2, 1]) ** 2 + 1.5 * np.array([0.4, 1, 0.7]) ** 2)
    draws = norm([np.log(60), np.log(0.05), logit(0.04)], sd).rvs((200_000, 3), random_state=0)
    log_odds, _ = result.likelihood.table.log_odds(np.zeros(len(draws), int), draws[:, :2])
    lapse = expit(draws[:, 2])
    weights = binom.pmf(24, 60, lapse / 2 + (1 - lapse) * expit(-log_odds))
    expected = np.average(draws, axis=0, weights=weights)
    np.testing.assert_allclose(result.draws("scaled")[:, 0].mean(axis=0), expected, atol=0.2)


def test_two_tasks_share_sigma_and_alpha(tmp_path):
    centres = {"sigma": 45, "alpha": 0.02}
    simulate("galloping", tmp_path / "reports", 3, centres, spread=0)
    simulate(parse_study(SHORT_ORDER_STUDY), tmp_path / "order", 3, centres | {"bias": 0.25}, 0)
    result = fit([tmp_path / "reports", tmp_path / "order"])
    write_fit(result, tmp_path / "out")
    assert result.converged
    assert result.predictions.groupby("task").n_trials.sum().tolist() == [240, 945]
    medians = (
        result.parameters.query("participant != 'group'").groupby("parameter")["median"].mean()
    )
    assert medians["sigma"] == pytest.approx(45, rel=0.15)
    assert medians["bias"] == pytest.approx(0.25, abs=0.12)

    # The sampler's likelihood, the predictions and the simulated listener must be one model.
    values = {"sigma": 45, "alpha": 0.02, "lapse": 0.1, "bias": 0.25}
    scaled = np.tile([p.to_scale(values[p.name]) for p in result.likelihood.parameters], (3, 1))
    frame, p = result.likelihood.cells.frame, result.likelihood.p_answer(scaled)
    listener, rows = ModelListener(GAUSSIAN, values), result.responses.rows
    direct = rows.trial.map(listener.p_answer).groupby(rows.task).mean()
    tabulated = (p * frame.n_trials).groupby(frame.task).sum() / frame.groupby(
        "task"
    ).n_trials.sum()
    np.testing.assert_allclose(tabulated, direct, atol=0.004)
    centring = result.model["centring"].get_value()
    point = {"group_centre": scaled[0], "group_sd_log__": np.zeros(4), "raw": centring * scaled}
    in_pymc = result.model.compile_logp(result.model.observed_RVs, mode="FAST_COMPILE")(point)
    assert in_pymc == pytest.approx(binom.logpmf(frame.n_yes, frame.n_trials, p).sum())


@pytest.mark.parametrize("same_people", [False, True])
def test_a_level_shifts_sigma_and_leaves_alpha(same_people, tmp_path):
    rng, rows = np.random.default_rng(0), []
    for number in range(8):
        sigma, alpha = rng.lognormal([np.log(45), np.log(0.05)], [0.15, 0.3])
        for level in ("before", "Trained") if same_people else [("before", "Trained")[number % 2]]:
            values = {
                "sigma": sigma * (1 if level == "before" else 1.6),
                "alpha": alpha,
                "lapse": 0.03,
            }
            listener = ModelListener(GAUSSIAN, values)
            for df_st, n_cycles in itertools.product((2, 5, 8, 12), (2, 6)):
                stimulus = {"pattern": "ABA_", "df_st": df_st, "soa_s": 0.1, "n_cycles": n_cycles}
                n_two = rng.binomial(30, listener.p_answer(Galloping(**stimulus).trial()))
                rows.append({"participant": number, "Stage": level, "n_two": n_two, **stimulus})
    result = fit(read_for_fit(pd.DataFrame(rows).assign(n_trials=30), by="stage"))
    write_fit(result, tmp_path)
    ratios = result.parameters.query("level == 'trained / before'").set_index("parameter")
    assert 1 < ratios.lower.sigma_ratio < 1.6 < ratios.upper.sigma_ratio
    assert ratios.lower.alpha_ratio < 1 < ratios.upper.alpha_ratio
    assert "Differences by stage" in (tmp_path / "report.html").read_text()
