"""What is sampled is the PyMC model, and PyMC's own tools see the fitted listeners in it."""

import inspect
import signal
import subprocess
import sys
from importlib.metadata import version
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from listeners import counts
from numba.core.errors import TypingError
from scipy.stats import betabinom, gamma, multivariate_normal, norm

import unbraid as ub
from unbraid.analysis.inference import native, nuts, operations, sampling, whitening
from unbraid.analysis.inference.accelerator import Accelerator
from unbraid.analysis.inference.approximation import approximate_at
from unbraid.analysis.inference.convergence import Convergence
from unbraid.analysis.inference.fallback import Fallback
from unbraid.analysis.inference.pymc_model import starting_point
from unbraid.analysis.inference.sampling import model_of

pytestmark = pytest.mark.slow

SIGMAS = [15, 30, 45, 60, 90, 120, 150, 220]


@pytest.fixture(scope="module")
def result():
    who = pd.DataFrame({"participant": list("abcdefgh"), "sigma": SIGMAS, "alpha": 0.05})
    return ub.fit(counts(who, np.random.default_rng(0)))


def random_point(model, rng):
    start = starting_point(model)
    return {name: value + rng.normal(0, 0.3, value.shape) for name, value in start.items()}


def test_the_accelerator_gives_pymcs_own_log_density_and_gradient(result):
    model, point = result.model, random_point(result.model, np.random.default_rng(0))
    flat = np.concatenate([point[each.name].ravel() for each in model.value_vars])
    log_density = Accelerator(model).log_density
    logp, gradient = log_density(flat)
    assert logp == pytest.approx(model.compile_logp(mode="FAST_COMPILE")(point), rel=1e-9)
    steps = 1e-6 * np.eye(len(flat))
    numerical = [(log_density(flat + h)[0] - log_density(flat - h)[0]) / 2e-6 for h in steps]
    np.testing.assert_allclose(gradient, numerical, rtol=1e-4, atol=1e-4)


def tilted(result, weights):
    model = model_of(result.likelihood)
    with model:
        pm.Potential("tilt", (weights * model["coefficient"][0]).sum())
    return model


def test_compiled_code_is_found_only_by_the_very_same_graph(result):
    def key(weights):
        model = tilted(result, weights)
        return native._fingerprint(model.logp(), model.value_vars, "")

    weights, slightly_other = np.ones(5000), np.ones(5000)
    slightly_other[2500] += 1e-9
    assert key(weights) == key(weights.copy()) != key(slightly_other)


def test_compiled_code_of_another_model_is_noticed(result, monkeypatch):
    monkeypatch.setattr(
        native, "_loaded", {"stale": Accelerator(result.model).log_density.function}
    )
    monkeypatch.setattr(native, "_fingerprint", lambda *_: "stale")
    with pytest.raises(NotImplementedError, match="not the model's"):
        Accelerator(tilted(result, np.array([0.01])))


def test_a_new_release_or_gradient_expires_compiled_code(result, monkeypatch):
    def key():
        return native._fingerprint(logp, result.model.value_vars, "")

    logp, read = result.model.logp(), inspect.getsource
    keys = [key()]
    monkeypatch.setattr(inspect, "getsource", lambda own: read(own) + "#" * (own is operations))
    keys.append(key())
    monkeypatch.setattr(operations.WhiteningGradients, "checksum", lambda: 0)
    keys.append(key())
    monkeypatch.setattr(
        native, "version", lambda name: "99" if name == "unbraid" else version(name)
    )
    assert len({*keys, key()}) == 4


def test_a_compiled_gradient_that_is_slightly_wrong_is_noticed(result, monkeypatch):
    right = native.NativeDensity.__call__

    def wrong(self, point):
        logp, gradient = right(self, point)
        gradient[3:6] *= 1.05  # of the SDs between listeners
        return logp, gradient

    monkeypatch.setattr(native.NativeDensity, "__call__", wrong)
    with pytest.raises(NotImplementedError, match="gradient"):
        Accelerator(result.model)


@pytest.mark.parametrize("error", [ValueError("unknown setting"), TypingError("no such\nfunction")])
def test_any_failure_of_the_accelerator_leaves_the_sampling_to_pymc(
    result, error, monkeypatch, caplog
):
    monkeypatch.setattr(native, "_fingerprint", Mock(side_effect=error))
    assert sampling._accelerator(result.model) is None
    assert "Using PyMC's own sampler" in caplog.text


def test_without_nutpie_pymc_finds_the_same_posterior_and_compiles_once(result, monkeypatch):
    def short_once(trace, names, attempt, number):
        return Convergence(1.0, 900, 300 if number == 1 else 900, 0, attempt, number)

    monkeypatch.setattr(nuts.nutpie, "PySampler", object)
    monkeypatch.setattr(sampling, "diagnose", short_once)
    monkeypatch.setattr(sampling, "FALLBACK_TUNE", 100)
    compiled, compile_gradient = [], pm.Model.logp_dlogp_function
    monkeypatch.setattr(
        pm.Model,
        "logp_dlogp_function",
        lambda *given, **named: compiled.append(1) or compile_gradient(*given, **named),
    )
    slow = result.resample(draws=300)
    assert len(compiled) == 1 and slow.convergence.n_attempts == 2
    assert slow.trace["sample_stats"].attrs["inference_library"] == "pymc"
    own, expected = (np.log(each.draws("sigma")) for each in (slow, result))
    np.testing.assert_array_less(abs(own.mean(0) - expected.mean(0)), 0.4 * expected.std(0))
    np.testing.assert_allclose(own.std(axis=0), expected.std(axis=0), rtol=0.3)
    assert len(slow.parameters) == len(result.parameters) and slow.to_arviz()["log_likelihood"]


def test_an_interrupt_stops_the_fallback_too(result):
    def interrupt(n_finished):
        if n_finished == 15:
            raise KeyboardInterrupt

    settings = {"draws": 20, "tune": 5, "target_accept": 0.8, "chains": 2, "cores": 1, "seed": 0}
    with pytest.raises(KeyboardInterrupt):
        Fallback(result.model).sample(interrupt, **settings)


def test_the_kernels_load_without_pytensors_private_registry():
    code = (
        "import pytensor.link.numba.dispatch.basic as basic;"
        "del basic.register_funcify_default_op_cache_key;"
        "import unbraid.analysis.inference.fallback"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_prior_sds_between_listeners_are_those_of_the_manual(result):
    sds = np.array([0.4, 0.5, 1.4])
    found = pm.logp(result.model["group_sd"], sds).eval(mode="FAST_COMPILE")
    # A gamma of shape 2 and mean m has the density 4x / m² · exp(−2x / m). m is 0.4, 1 and 0.7.
    np.testing.assert_allclose(np.exp(found), [10 / np.e**2, 2 / np.e, 80 / 7 / np.e**4])


def test_a_fit_leaves_the_garbage_collector_as_it_was(tmp_path):
    who = pd.DataFrame({"participant": list("abcdefgh"), "sigma": SIGMAS, "alpha": 0.05})
    counts(who, np.random.default_rng(0)).to_csv(tmp_path / "counts.csv", index=False)
    code = (
        "import gc, sys, unbraid; gc.set_threshold(900); unbraid.fit(sys.argv[1], draws=10);"
        "print(gc.get_threshold()[0])"
    )
    command = [sys.executable, "-c", code, tmp_path / "counts.csv"]
    assert subprocess.check_output(command, text=True).strip() == "900"


def test_chains_that_are_merely_short_are_lengthened(result, monkeypatch):
    judged = []

    def short_twice(trace, names, attempt, number):
        judged.append(trace["posterior"]["sigma_group"].data)
        return Convergence(1.0, 900, 300 if number < 3 else 900, 0, attempt, number)

    monkeypatch.setattr(sampling, "diagnose", short_twice)
    trace, verdict = sampling.sample(result.likelihood, model_of(result.likelihood), 20, seed=0)
    assert [each.shape for each in judged[:3]] == [(4, 20), (4, 35), (4, 61)] and verdict.converged
    assert (judged[2][:, :35] == judged[1]).all() and (judged[2][:, 35:55] != judged[0]).all()
    assert trace["sample_stats"].draw.values.tolist() == list(range(61))


def test_a_curved_ridge_and_a_skewed_variable_get_their_known_distributions(result):
    with model_of(result.likelihood) as model:
        leader = pm.Normal("leader")
        pm.Normal("follower", leader**2, 0.5)
        pm.Gamma("skewed", 2, 1)
    trace, verdict = sampling.sample(result.likelihood, model, 4000, seed=0)
    leader, follower, skewed = (
        trace["posterior"][name].data.ravel() for name in ("leader", "follower", "skewed")
    )
    assert verdict.converged
    shares = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
    for ranks in norm.cdf(leader), norm.cdf(follower, leader**2, 0.5), gamma.cdf(skewed, 2):
        # These are four standard errors at an effective sample size of 4,000.
        allowed = 4 * np.sqrt(shares * (1 - shares) / 4000)
        np.testing.assert_array_less(abs((ranks[:, None] < shares).mean(axis=0) - shares), allowed)


def test_the_coordinates_from_draws_give_back_their_means(result):
    posterior = result.trace["posterior"].to_dataset()
    found = approximate_at(result.likelihood, posterior)
    pull = found.pull - found.coupling @ found.coefficients
    root = np.linalg.cholesky(found.covariance)
    means = whitening.deviations_from(0 * pull, root, found.information, pull)[0]
    np.testing.assert_allclose(means, posterior["deviation"].mean(["chain", "draw"]), atol=1e-9)


def test_an_interrupt_stops_the_fit_and_gives_no_short_chains(result, request):
    # A job that a shell puts in the background begins with this signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))

    def interrupt(n_finished):
        if n_finished and not sent:
            sent.append(signal.raise_signal(signal.SIGINT))

    sent, settings = [], {"draws": 20_000, "tune": 50, "chains": 4, "cores": 1}
    with pytest.raises(KeyboardInterrupt):
        Accelerator(result.model).sample(interrupt, seed=0, **settings)


def test_the_model_is_a_normal_group_with_beta_binomial_counts(result):
    model, point = result.model, random_point(result.model, np.random.default_rng(1))
    names = "unconstrained", "deviation", "group_sd", "correlation"
    outputs = [
        *model.replace_rvs_by_values([model[name] for name in names]),
        model.logp(model.observed_RVs),
        model.logp([model["deviation"]], jacobian=False),
    ]
    evaluate = model.compile_fn(outputs, mode="FAST_COMPILE", on_unused_input="ignore")
    listeners, deviations, sd, correlation, of_answers, of_deviations = evaluate(point)
    [cells], [part] = result.likelihood.at(listeners), result.likelihood.parts
    size = 1 / cells.correlation - 1
    expected = betabinom.logpmf(part.observed, cells.n, size * cells.p, size * (1 - cells.p))
    assert of_answers == pytest.approx(expected.sum())
    group = multivariate_normal(cov=correlation * np.outer(sd, sd))
    assert of_deviations == pytest.approx(group.logpdf(deviations).sum())


def test_the_samplers_coordinates_have_the_right_jacobian():
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(2, 3, 3))
    precision, information = roots @ roots.mT
    pull, root = rng.normal(size=(1, 3)), np.linalg.cholesky(np.linalg.inv(precision))

    def mapped(scores):
        return whitening.deviations_from(scores[None], root, information[None], pull)

    mean, [log_jacobian], _ = mapped(np.zeros(3))
    slopes = np.concatenate([mapped(each)[0] - mean for each in np.eye(3)])
    assert log_jacobian == pytest.approx(np.linalg.slogdet(slopes)[1])
    np.testing.assert_allclose(mean[0], np.linalg.solve(precision + information, pull[0]))


def test_posterior_predictions_keep_the_fitted_listeners(result, tmp_path):
    result.save(tmp_path)
    cells, observed = result.likelihood.cells, result.likelihood.parts[0].observed
    for each in result, ub.load(tmp_path):
        drawn = pm.sample_posterior_predictive(
            each.trace.isel(draw=slice(0, 50)),
            model=each.model,
            random_seed=0,
            progressbar=False,
            compile_kwargs={"mode": "FAST_COMPILE"},
        )
        expected = drawn["posterior_predictive"]["n_yes"].mean(["chain", "draw"]).data
        shares = pd.DataFrame({"observed": observed, "expected": expected}) / 30
        shares = shares.groupby(cells.listener).mean()
        assert np.ptp(shares.observed) > 0.5
        np.testing.assert_allclose(shares.expected, shares.observed, atol=0.05)


def test_a_term_added_to_the_model_is_sampled(result, tmp_path):
    result.save(tmp_path)
    own = ub.load(tmp_path)
    before = np.log(own.draws("sigma_group"))
    with own.model as model:
        pm.Potential("tilt", -(((model["coefficient"][0] - 4.6) / 0.25) ** 2) / 2)
    changed = own.resample(draws=600)
    # Weighting the earlier draws by the same term is an independent route to the new mean.
    expected = np.average(before, weights=np.exp(-(((before - 4.6) / 0.25) ** 2) / 2))
    assert expected - before.mean() > 0.1
    assert np.log(changed.draws("sigma_group")).mean() == pytest.approx(expected, abs=0.04)
    assert changed.settings["added_to_model"] == ["tilt"]
    # PyMC would redraw the listeners of a trace whose named data were no longer the model's.
    for each in own, changed:
        for data in each.model.data_vars:
            np.testing.assert_array_equal(data.get_value(), each.trace["constant_data"][data.name])
