"""Simulated cohorts with groups, sessions and effects, and new listeners from a fit."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import unbraid as ub
from unbraid.model.observers import GAUSSIAN
from unbraid.model.population.fitted import FittedGroup
from unbraid.model.population.formulas import parse_formula
from unbraid.model.population.plans import Plan
from unbraid.model.population.structure import Population
from unbraid.model.tasks import parameters_of

DESIGN = {"groups": {"musician": ["No", "Yes"]}, "covariates": {"age": (45, 15)}, "sessions": 2}


def log_values(plan, n_people, tasks=("stream-report",)):
    cohort, _ = plan.draw(tasks, {}, n_people, np.random.default_rng(0))
    return cohort.rows.join(np.log(pd.DataFrame(each.values for each in cohort.listeners)))


def test_a_simulated_dataset_carries_its_design_and_effects():
    effects = {"sigma:age": -0.01, "σ: musician:session": 0.3}
    simulation = ub.simulate("bregman-1978", participants=4, spread=0, effects=effects, **DESIGN)
    data = simulation.data
    truth = simulation.truth.query("parameter == 'sigma'").merge(data.participants)
    expected = -0.01 * truth.age + 0.3 * ((truth.musician == "yes") & (truth.session == "2"))
    np.testing.assert_allclose(np.log(truth.value / 60), expected - expected.mean(), atol=1e-9)
    assert data.participants.age.std(ddof=0) == pytest.approx(15, abs=0.1)
    assert len(data.trials.groupby(["participant", "session"])) == len(truth) == 8


@pytest.mark.parametrize(
    "plan, message",
    [
        ({"effects": {"sigma:age": 0.1}}, "needs age as a --group"),
        ({"effects": {"sigma": 0.1}}, "a parameter and a term"),
        ({"groups": {"site": list("abc")}, "effects": {"sigma:site": 1}}, r"site\[b\], sigma:site"),
        ({"groups": {"site": ["a", "A"]}}, "two or more different"),
        ({"groups": {"site": ["=1", "b"]}}, "different words"),
        ({"covariates": {"age": (45,)}}, "a mean and an SD"),
        ({"groups": {"session": ["a", "b"]}}, "cannot name a column"),
    ],
)
def test_a_mistaken_plan_is_named(plan, message):
    with pytest.raises(ub.InputError, match=message):
        ub.simulate("galloping", **plan)


@pytest.fixture(scope="module")
def fitted():
    """σ is 40, a fifth higher in group b, and goes with α."""
    people = pd.DataFrame({"participant": list("abcdefgh"), "site": ["a", "b"] * 4})
    parameters = parameters_of(GAUSSIAN, ["stream-report"])
    population = Population(parameters, people, [parse_formula("sigma ~ site")])
    contrast = 0.2 / population.designs["sigma"].to_terms.item()
    draw = {
        "coefficient": ("contrast", [np.log(40), np.log(0.01), -3, contrast]),
        "group_sd": ("varying", [0.3, 0.5, 0.1]),
        "correlation": (("varying", "varying_2"), [[1, 0.7, 0], [0.7, 1, 0], [0, 0, 1]]),
    }
    posterior = xr.Dataset(draw).expand_dims(["chain", "draw"])
    return FittedGroup(GAUSSIAN, ["stream-report"], population, posterior)


def test_new_listeners_are_like_the_fitted_group(fitted):
    values = log_values(Plan(GAUSSIAN, fitted=fitted), 4000, ["order"])
    by_site = values.groupby("site").sigma
    np.testing.assert_allclose(by_site.mean(), np.log(40) + np.array([-0.1, 0.1]), atol=0.02)
    np.testing.assert_allclose([*by_site.std(), values.alpha.std()], [0.3, 0.3, 0.5], rtol=0.05)
    own = values.sigma - by_site.transform("mean")
    assert own.corr(values.alpha) == pytest.approx(0.7, abs=0.03)
    assert np.exp(values.bias).std() > 0.08  # the fit has no bias, so it is the prior's


def test_planned_effects_go_on_top_of_a_fitted_group(fitted):
    plan = Plan(GAUSSIAN, {"alpha": 0.1}, effects={"sigma:age": 0.02}, fitted=fitted, **DESIGN)
    values = log_values(plan, 2000)
    slope, intercept = np.polyfit(values.age - 45, values.sigma, 1)
    assert (slope, intercept) == pytest.approx((0.02, np.log(40)), rel=0.06)
    assert values.alpha.mean() == pytest.approx(np.log(0.1), abs=0.04) and "site" not in values
