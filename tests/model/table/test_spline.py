import numpy as np
import pytest
from scipy import ndimage

from unbraid.model.table import spline


@pytest.mark.parametrize("n_axes", [2, 3, 4])
def test_spline_matches_scipy_and_its_gradient_matches_differences(n_axes):
    rng = np.random.default_rng(n_axes)
    values, step = rng.normal(size=(2, *[6] * n_axes)), rng.uniform(0.5, 2, n_axes)
    splines = spline.through(values, np.ones(n_axes), step)
    nodes = rng.uniform(-2, 7, (50, n_axes))
    nodes[1::2, ::2] = nodes[::2, ::2]  # neighbours that share some coordinates
    which, points = np.ones(50, int), 1 + nodes * step
    result, gradient = spline.evaluate(*splines, which, points)

    padded = np.pad(values[1], 3, "reflect", reflect_type="odd")
    np.testing.assert_allclose(result, ndimage.map_coordinates(padded, nodes.T + 3, mode="mirror"))
    for axis, nudge in enumerate(1e-6 * np.eye(n_axes)):
        difference = (spline.evaluate(*splines, which, points + nudge)[0] - result) / 1e-6
        np.testing.assert_allclose(gradient[:, axis], difference, atol=1e-3)
    far = np.array([[1e9], [-1e9], [np.nan]]).repeat(n_axes, axis=1)
    assert np.all(spline.evaluate(*splines, which[:3], far)[1] == pytest.approx(0, abs=1e-9))


@pytest.mark.parametrize("n_axes", [2, 3])
def test_a_spline_between_two_is_the_spline_through_their_blend(n_axes):
    rng = np.random.default_rng(n_axes)
    values, lattice = rng.normal(size=(3, *[5] * n_axes)), (np.zeros(n_axes), np.ones(n_axes))
    positions, points = np.array([0, 1.25, 2]), rng.uniform(0, 4, (30, n_axes))
    blended = np.array([values[0], 0.75 * values[1] + 0.25 * values[2], values[2]])
    which = np.arange(30) % 3
    found = spline.evaluate(
        *spline.between(spline.through(values, *lattice), positions), which, points
    )
    expected = spline.evaluate(*spline.through(blended, *lattice), which, points)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-12)
