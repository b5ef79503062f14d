"""What the sampler tries next when its chains have not converged."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

from unbraid.analysis.checks.verdict import convergence_finding
from unbraid.analysis.inference import pymc_model, sampling
from unbraid.analysis.inference.convergence import Attempt, Convergence, autocorrelation, diagnose
from unbraid.analysis.inference.sampling import first_target_accept, next_attempt
from unbraid.model.tasks.held_keys import HELD_KEYS
from unbraid.model.tasks.report import REPORT


def attempts(r_hat, ess, divergences):
    """The draws and target acceptance of every retry, for chains that never get better."""
    made = [Attempt(1000, 200, 0.94)]
    while new := next_attempt(Convergence(r_hat, ess, ess, divergences, made[-1], len(made)), 1000):
        made.append(new)
    return [(each.draws, each.target_accept) for each in made[1:]]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ((1.0, 900, 2), [(1000, 0.98), (1000, 0.995), (1000, 0.999)]),
        ((1.0, 358, 0), [(1500, 0.94), (2250, 0.94), (3375, 0.94)]),
        ((1.02, 900, 0), [(2600, 0.94), (6000, 0.94)]),
        ((1.0, 74, 0), [(3000, 0.98), (6000, 0.98)]),
        ((float("nan"), float("nan"), 0), [(3000, 0.98), (6000, 0.98)]),
    ],
)
def test_divergences_get_smaller_steps_and_slow_mixing_more_draws(fault, expected):
    assert attempts(*fault) == expected


def test_a_rough_fit_is_lengthened_only_as_far_as_its_own_standard_needs():
    short = Convergence(1.03, 80, 90, 0, Attempt(300, 200, 0.94), 1)
    assert next_attempt(short, 300, rough=True) == Attempt(488, 200, 0.94)
    assert next_attempt(short, 300) == Attempt(900, 200, 0.98)


def trace_of(n_draws, rng, offset=0.0, n_divergent=0):
    """Independent draws, but for the first chain's lag, which is moved by `offset`."""
    draws = rng.standard_normal((4, n_draws, 3, 2))
    draws[0, :, 1, 1] += offset
    diverging = np.arange(4 * n_draws).reshape(4, n_draws) < n_divergent
    dims, names = ("chain", "draw", "participant", "parameter"), {"parameter": ["sigma", "lag_s"]}
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset({"unconstrained": (dims, draws)}, names),
            "sample_stats": xr.Dataset({"diverging": (dims[:2], diverging)}),
        }
    )


def sampled(monkeypatch, *faults, pilot_offset=0.0, settings=None, task=HELD_KEYS, in_batch=False):
    """`sample`, where each run after the pilots has the next fault. Returns those runs too."""
    settings = [] if settings is None else settings
    rng, runs, faults = np.random.default_rng(0), [], iter(faults)

    def run(draws, **given):
        settings.append(given)
        if draws < 500:
            return trace_of(draws, np.random.default_rng(1), offset=pilot_offset)
        runs.append(trace_of(draws, rng, **next(faults)))
        return runs[-1]

    monkeypatch.setattr(sampling, "_accelerator", lambda model: SimpleNamespace(sample=run))
    monkeypatch.setattr(sampling, "approximate_at", lambda *given: None)
    monkeypatch.setattr(pymc_model, "set_coordinates", lambda *given: None)
    predictor = SimpleNamespace(
        population=SimpleNamespace(people="a", coefficients="b", deviations="")
    )
    predictor.parts = [SimpleNamespace(task=task)]
    model = SimpleNamespace(free_RVs=[], data_vars=[])
    trace, verdict = sampling.sample(predictor, model, 1000, 0, in_batch=in_batch)
    draws = [each["posterior"]["unconstrained"].data for each in (trace, *runs)]
    return draws[0], verdict, draws[1:]


def test_a_near_miss_is_lengthened_and_none_of_its_draws_is_lost(monkeypatch):
    draws, verdict, runs = sampled(monkeypatch, {"offset": 0.34}, {})
    assert verdict.converged and runs[1].shape[1] < 1000
    np.testing.assert_array_equal(draws, np.concatenate(runs, axis=1))


def test_a_lengthening_that_diverges_is_repeated_and_the_first_run_is_kept(monkeypatch):
    draws, verdict, runs = sampled(monkeypatch, {"offset": 0.34}, {"n_divergent": 1}, {})
    assert verdict.converged and verdict.attempt.target_accept == 0.98
    np.testing.assert_array_equal(draws, np.concatenate([runs[0], runs[2]], axis=1))


def test_a_stuck_chain_does_not_spoil_the_good_run_that_follows(monkeypatch):
    draws, verdict, runs = sampled(monkeypatch, {"offset": 5}, {})
    assert verdict.converged and verdict.attempt.draws == 2000
    np.testing.assert_array_equal(draws, runs[1])


def test_the_best_attempt_is_reported_and_not_the_last(monkeypatch):
    worse = {"offset": 3, "n_divergent": 5}
    draws, verdict, runs = sampled(monkeypatch, worse, {"n_divergent": 1}, worse, worse)
    assert (verdict.divergences, verdict.n_attempts, verdict.converged) == (1, 4, False)
    np.testing.assert_array_equal(draws, runs[1])


@pytest.mark.parametrize(
    ("offset", "words"),
    [(0.4, "mix slowly in lag_s. Try --draws"), (3, "disagree about lag_s.*--fix")],
)
def test_a_failure_names_the_parameter_and_what_to_do(offset, words):
    trace = trace_of(1000, np.random.default_rng(0), offset)
    verdict = diagnose(trace, ["unconstrained"], Attempt(1000, 200, 0.94), 1)
    assert re.search(words, convergence_finding(verdict).text)


@pytest.mark.parametrize(
    ("pilot_offset", "faults", "depths"),
    [
        (0, [{}], [3]),
        (9, [{}], [None]),
        (0, [{"offset": 0.34}, {}], [3, 3]),
        (0, [{"n_divergent": 1}, {}], [3, None]),
        (0, [{"offset": 5}, {}], [3, None]),
    ],
)
def test_trajectories_are_short_only_while_the_chains_mix_well(
    monkeypatch, pilot_offset, faults, depths
):
    sampled(monkeypatch, *faults, pilot_offset=pilot_offset, settings=(settings := []))
    assert [each.get("maxdepth") for each in settings[-len(faults) :]] == depths


@pytest.mark.parametrize(("in_batch", "depth"), [(False, None), (True, 3)])
def test_a_single_fit_of_reports_always_takes_whole_trajectories(monkeypatch, in_batch, depth):
    sampled(monkeypatch, {}, settings=(settings := []), task=REPORT, in_batch=in_batch)
    assert settings[-1].get("maxdepth") == depth


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
def test_the_autocorrelation_is_that_of_the_slowest_variable(correlation):
    trace = trace_of(5000, np.random.default_rng(0))
    draws = trace["posterior"]["unconstrained"].data
    draws[..., 2, 0] = lfilter([1], [1, -correlation], draws[..., 2, 0])
    assert autocorrelation(trace, ["unconstrained"]) == pytest.approx(correlation, abs=0.02)


def test_only_large_models_begin_with_a_lower_acceptance():
    assert [*map(first_target_accept, (3, 50, 200, 6000))] == [0.93, 0.93, 0.86, 0.85]


def test_one_bad_variable_among_many_fails_the_fit():
    draws = np.random.default_rng(0).standard_normal((4, 1000, 200))
    draws[0, :, 7] += 1
    groups = {
        "posterior": xr.Dataset({"x": (("chain", "draw", "which"), draws)}),
        "sample_stats": xr.Dataset({"diverging": (("chain", "draw"), np.zeros((4, 1000), bool))}),
    }
    verdict = diagnose(xr.DataTree.from_dict(groups), ["x"], Attempt(1000, 200, 0.94), 1)
    # Two of its eight half-chains have a mean of 1, and the rest 0. The variance of those means is
    # 8/7 × 1/4 × 3/4, and that within a chain is 1. The mean R-hat of all 200 is under 1.001.
    assert verdict.r_hat == pytest.approx(np.sqrt(1 + 8 / 7 * 3 / 16), abs=0.015)
    assert verdict.ess_bulk < 100 and not verdict.converged
