import numpy as np
import pandas as pd
import pytest
from listeners import unconstrained
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import betabinom, binom

from unbraid.analysis.compare import compare
from unbraid.analysis.compare.scores import leave_one_out
from unbraid.analysis.fit.options import likelihood_for
from unbraid.analysis.recover.cohorts import simulated_data
from unbraid.data.study import parse_study
from unbraid.model.listener import ModelListener
from unbraid.model.observers import FADING
from unbraid.model.population.plans import Cohort


def test_leave_one_out_matches_the_beta_binomial():
    rng = np.random.default_rng(0)
    n_yes = rng.binomial(4, 0.3, 30)
    p = rng.beta(1 + n_yes.sum(), 1 + (4 - n_yes).sum(), (4, 2000, 1))
    rest = n_yes.sum() - n_yes
    exact = betabinom.logpmf(n_yes, 4, 1 + rest, 1 + 116 - rest)
    np.testing.assert_allclose(leave_one_out(binom.logpmf(n_yes, 4, p)).elpd_i, exact, atol=0.02)


def test_data_that_no_clustering_could_give_rank_the_regression_first(tmp_path):
    design = pd.MultiIndex.from_product(
        [list("abcde"), [3, 6, 12], [2, 4, 8]], names=["participant", "df_st", "n_cycles"]
    ).to_frame(index=False)
    p = expit(2 * np.log(design.df_st / 6) - 1.5 * np.log(design.n_cycles / 4))
    n_two = np.random.default_rng(0).binomial(10, p)
    data = design.assign(pattern="ABA_", soa_s=0.12, n_trials=10, n_two=n_two)
    (result := compare(data, ["gaussian"], folds=2, draws=500)).save(tmp_path)
    ranking, answers = Figure().subplots(1, 2)
    result.plot_ranking("conditions", ax=ranking), result.plot_answers(ax=answers)
    dots, lines = ranking.collections[-1], {each.get_label(): each for each in answers.lines}
    assert dots.get_offsets()[:, 0].tolist() == result.table.elpd_diff_conditions.tolist()
    colours = [to_hex(lines[name].get_color()) for name in result.table.model]
    assert [*map(to_hex, dots.get_facecolors())] == colours

    table = pd.read_csv(tmp_path / "comparison.csv", index_col="model")
    assert table.kind.to_dict() == {
        "logistic": "baseline", "condition-rates": "baseline", "gaussian": "observer",
    }  # fmt: skip
    assert table.index[0] == "logistic" and table.converged.all()
    assert table.elpd.logistic == pytest.approx(binom.logpmf(n_two, 10, p).sum(), abs=8)
    assert table.elpd_diff.gaussian < -3 * table.se_diff.gaussian
    # Rates know nothing of a condition that they have not seen.
    assert table.elpd_conditions["condition-rates"] < table.elpd["condition-rates"] - 20
    assert "logistic predicts best" in (tmp_path / "report.html").read_text()


def test_the_fading_table_and_rule_match_its_simulated_listener():
    study = parse_study(
        'name="x"\nparadigm="galloping"\n[stimulus]\ndf_st=[4,9]\nsoa_s=0.1\nn_cycles=[1,3]'
    )
    values = {"sigma": 40, "memory_s": 0.4, "alpha": 0.01, "lapse": 0.1, "hold_s": 0.5}
    listener = ModelListener(FADING, values, tolerance=0.001)
    data = simulated_data(study, Cohort.of({"a": listener}), np.random.default_rng(0))
    likelihood = likelihood_for(data, FADING)
    point = unconstrained(likelihood, values)
    expected = [listener.p_answer(condition.trial()) for condition in study.conditions]
    np.testing.assert_allclose(likelihood.at(point)[0].p, expected, atol=0.01)
    assert likelihood.table_error_at(point) < 0.015
