import numpy as np
import pytest
from scipy.optimize import approx_fprime

from unbraid.analysis.inference.standardising import pull_back, to_point
from unbraid.analysis.inference.straightening import straightened

N_OF_GROUP, N = 6, 36
PEOPLE = [slice(at, at + 3) for at in range(N_OF_GROUP, N, 3)]


def arrow(rng):
    """A normal posterior whose deviations are independent once the group's unknowns are given."""
    root = np.eye(N)
    root[:N_OF_GROUP, :N_OF_GROUP] = np.tril(rng.normal(0, 0.1, (N_OF_GROUP, N_OF_GROUP)))
    root[:N_OF_GROUP, :N_OF_GROUP] += np.diag(rng.uniform(0.3, 2, N_OF_GROUP))
    root[N_OF_GROUP:, :N_OF_GROUP] = rng.normal(0, 0.6, (N - N_OF_GROUP, N_OF_GROUP))
    return root, rng.normal(size=N), np.linalg.inv(root @ root.T)


def ridge(rng, n_draws, leader, followers):
    """Draws and scores of standard normals, where `followers` lie around a parabola in `leader`."""
    draws = rng.standard_normal((n_draws, N))
    scores = -draws
    scores[:, leader] += draws[:, followers].sum(axis=1) * 2 * draws[:, leader]
    draws[:, followers] += draws[:, [leader]] ** 2
    return draws, scores


def pulled_back(found, u, scores):
    of_u = np.empty(u.shape)
    for own, score, result in zip(u, scores, of_u, strict=True):
        pull_back(score, tuple(found), to_point(own.copy(), tuple(found), np.empty(N)), result)
    return of_u


def jacobian(found, u):
    return approx_fprime(u, found.to_points, 1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_a_normal_posterior_becomes_round(seed):
    root, mean, precision = arrow(rng := np.random.default_rng(seed))
    draws = mean + rng.standard_normal((400, N)) @ root.T
    found, _ = straightened(draws, (mean - draws) @ precision, PEOPLE)
    matrix = jacobian(found, np.zeros(N))
    assert np.linalg.cond(precision) > 100
    assert np.linalg.cond(matrix.T @ precision @ matrix) < 2


@pytest.mark.parametrize(("leader", "followers"), [(1, [2, 7, 10, 20]), (9, [11])])
def test_a_curved_ridge_of_the_group_or_of_one_person_is_straightened(leader, followers):
    draws, scores = ridge(np.random.default_rng(0), 5000, leader, followers)
    found, u = straightened(draws, scores, PEOPLE)

    def misfit(draws, scores):
        """It is 1 for any normal distribution, and no linear map changes it."""
        return np.sqrt(np.linalg.eigvals(np.cov(draws.T) @ np.cov(scores.T)).real.max())

    assert misfit(draws, scores) > 2
    assert misfit(u, pulled_back(found, u, scores)) < 1.4


@pytest.mark.parametrize("seed", range(4))
def test_the_map_gives_back_the_draws_keeps_volumes_and_carries_the_gradient(seed):
    """If the determinant changed from place to place, the sampler would have a wrong posterior."""
    draws, scores = ridge(rng := np.random.default_rng(seed), 300, 1, [2, 7, 10])
    draws[:, 13] += draws[:, 12] ** 2
    found, u = straightened(draws, scores, PEOPLE)
    assert found.curves[:, 1].any()
    np.testing.assert_allclose(found.to_points(u), draws, atol=1e-9)

    places, gradients = 4 * rng.standard_normal((2, 5, N))
    jacobians = np.array([jacobian(found, each) for each in places])
    assert np.ptp(jacobians, axis=0).max() > 0.1
    assert np.ptp(np.linalg.slogdet(jacobians).logabsdet) < 1e-5
    expected = np.vecmat(gradients, jacobians)
    np.testing.assert_allclose(pulled_back(found, places, gradients), expected, atol=1e-4)


@pytest.mark.parametrize("slope", [0.0, -1e12, np.nan])
def test_a_flat_sheer_or_undefined_density_is_left_as_it_is(slope):
    draws = np.random.default_rng(0).standard_normal((48, N))
    found, u = straightened(draws, slope * draws, PEOPLE)
    np.testing.assert_array_equal(u, draws)
    np.testing.assert_array_equal(found.to_points(draws), draws)


@pytest.mark.parametrize(("n_draws", "n_unknowns"), [(8, 36), (40, 1), (40, 2)])
def test_few_draws_or_unknowns_still_give_a_map(n_draws, n_unknowns):
    draws = np.random.default_rng(0).gamma(2, size=(n_draws, n_unknowns))
    found, u = straightened(draws, 1 / draws - 1, [])
    np.testing.assert_allclose(found.to_points(u), draws)


@pytest.mark.parametrize("steepness", [1e1, 1e2, 1e3, 1e4])
@pytest.mark.parametrize("n_stuck", [1, 4])
def test_chains_that_are_stuck_still_give_a_map(steepness, n_stuck):
    rng = np.random.default_rng(0)
    scores = -(draws := rng.standard_normal((4, 30, N)))
    draws[:n_stuck] = 3 * rng.standard_normal((n_stuck, 1, N))
    scores[:n_stuck] = steepness * rng.standard_normal((n_stuck, 1, N))
    found, u = straightened(draws := np.concatenate(draws), np.concatenate(scores), PEOPLE)
    np.testing.assert_allclose(found.to_points(u), draws, atol=1e-6)
