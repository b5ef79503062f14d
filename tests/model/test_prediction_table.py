from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import expit

from unbraid.model.clustering import Clustering
from unbraid.model.filter import probability
from unbraid.model.observers import GAUSSIAN
from unbraid.model.questions import one_stream, questions_of
from unbraid.model.table import cache, spline, tabulate
from unbraid.model.table.families import find_families
from unbraid.stimuli.paradigms import Galloping, ThreeStream


def report(**values):
    return one_stream(Galloping(**values).as_pattern().tones())


GRID = [
    report(df_st=df_st, soa_s=soa_s, n_cycles=n_cycles)
    for df_st in (2, -6, 13)
    for soa_s in (0.075, 0.2)
    for n_cycles in (2, 5, 12)
]
TINY = [report(df_st=6, soa_s=0.1, n_cycles=2)]


def test_table_is_within_tolerance_off_its_grid():
    order = questions_of(ThreeStream(df_low_st=9, df_high_st=3, n_cycles=8).trial())[0]
    questions = [*GRID, order, report(df_st=0, soa_s=0.1, n_cycles=2)]
    table = tabulate(questions, GAUSSIAN)
    rng = np.random.default_rng(1)
    for index in [*range(len(questions))] * 3 + [len(GRID)] * 5:
        point = rng.uniform(np.log([5, 1e-5]), np.log([1000, 5]))
        truth, _ = probability(questions[index], Clustering(*np.exp(point)), tolerance=0.001)
        [log_odds], _ = table.log_odds(np.array([index]), point[None])
        assert expit(log_odds) == pytest.approx(truth, abs=0.015)
    assert 0 < table.error <= 0.015


def test_scaled_and_shortened_stimuli_share_one_pass():
    assert len(find_families(GRID, ["time", "pitch"])) == 1
    assert len(find_families(GRID, ["pitch"])) == 2
    assert len(find_families(GRID, [])) == 6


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


def test_cache_is_reused_rebuilt_when_damaged_and_never_stale(tmp_path, monkeypatch):
    monkeypatch.setenv("UNBRAID_CACHE", str(tmp_path))
    first = tabulate(TINY, GAUSSIAN).splines.coefficients
    [path] = tmp_path.iterdir()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "build_surface", None)
        assert np.array_equal(tabulate(TINY, GAUSSIAN).splines.coefficients, first)

    whole = path.read_bytes()
    for damaged in b"", whole[:900], whole[:900] + b"\xff" * 8 + whole[908:]:
        path.write_bytes(damaged)
        assert np.array_equal(tabulate(TINY, GAUSSIAN).splines.coefficients, first)

    edited = replace(GAUSSIAN, link=lambda *step: GAUSSIAN.link(*step) ** 1.01)
    tabulate(TINY, edited)
    assert len(list(tmp_path.iterdir())) == 2
