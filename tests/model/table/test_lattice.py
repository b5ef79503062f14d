import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from unbraid.model.table.lattice import latin_hypercube, natural_spline


@pytest.mark.parametrize("n_nodes", [2, 3, 4, 17])
def test_the_natural_spline_is_scipys(n_nodes):
    rng = np.random.default_rng(n_nodes)
    nodes, values = rng.uniform(0.1, 1, n_nodes).cumsum(), rng.normal(size=(2, n_nodes, 3, 4))
    places = np.r_[nodes, rng.uniform(nodes[0], nodes[-1], 20)]
    expected = CubicSpline(nodes, values, -3, "natural")(places)
    np.testing.assert_allclose(natural_spline(nodes, values, -3, places), expected, atol=1e-12)


def test_a_latin_hypercube_has_one_point_in_each_slice():
    low, high = np.array([-1.0, 2, 0]), np.array([1.0, 9, 0.1])
    points = latin_hypercube(12, low, high, np.random.default_rng(0))
    slices = (12 * (points - low) / (high - low)).astype(int)
    assert (np.arange(12) == np.sort(slices, axis=0).T).all()
    assert len({tuple(each) for each in slices.T}) == 3
