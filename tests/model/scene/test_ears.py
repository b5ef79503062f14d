"""The four-number form of a covariance, and the moving means, against plain linear algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, ndimage

from unbraid.model.scene.bands import Bands, blur
from unbraid.model.scene.confidence import OPTIMISM_DB, expected_gains_db
from unbraid.model.scene.ears import (
    beam_filter,
    beam_power,
    chord,
    filtered,
    matrix_of,
    point_of,
    stokes,
)
from unbraid.model.scene.spectra import Transform, power

SEEDS = st.integers(0, 2**32)


def spectra_of(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(np.complex64)


@given(SEEDS)
def test_a_chord_solves_the_generalised_eigenproblem(seed):
    both = spectra_of(np.random.default_rng(seed), 2, 2, 6, 1)
    points = [point_of(stokes(each).mean(axis=1)) for each in both]
    first, second = (each[..., 0] @ each[..., 0].conj().T for each in both)
    assert matrix_of(points[0])[..., 0] == pytest.approx(2 * first / first.trace(), abs=1e-5)
    steering = first @ linalg.eigh(second, first)[1][:, ::-1]
    assert np.hstack(chord(*points)) == pytest.approx(point_of(stokes(steering)), abs=1e-3)


@given(SEEDS)
def test_a_beam_returns_one_source_exactly(seed):
    rng = np.random.default_rng(seed)
    sources = spectra_of(rng, 2, 2, 1, 1) * spectra_of(rng, 2, 1, 9, 1)
    points = [point_of(stokes(each[:, :1])) for each in sources]
    mixture = sources.sum(axis=0)
    assert filtered(beam_filter(*points), mixture) == pytest.approx(sources[0], abs=1e-2)
    expected = power(sources[0]).sum(axis=0)
    assert beam_power(stokes(mixture), *points) == pytest.approx(expected, abs=1e-2)


@given(SEEDS, st.sampled_from([1, 3, 25]), st.sampled_from([1, 5, 21]))
def test_blur_is_the_mean_over_a_box(seed, n_frames, n_bands):
    values = np.random.default_rng(seed).random((12, 17))
    total, count = (
        ndimage.uniform_filter(each, (n_frames, n_bands), mode="constant")
        for each in (values, np.ones_like(values))
    )
    assert blur(values, n_frames, n_bands) == pytest.approx(total / count, abs=1e-5)


@pytest.mark.parametrize("rate_hz", [8000, 44_100, 192_000])
def test_bands_hold_every_bin_once(rate_hz):
    bands = Bands(Transform(rate_hz).frequency_hz)
    spectra = spectra_of(np.random.default_rng(0), 2, 3, len(bands.frequency_hz))
    expected = stokes(spectra).sum(axis=2)
    assert bands.cells(spectra) @ bands.widths == pytest.approx(expected, rel=1e-4, abs=0.1)


def test_a_true_wiener_mask_expects_the_gain_that_it_has():
    rng = np.random.default_rng(0)
    variances = np.exp(3 * rng.standard_normal((2, 200_000))).clip(0, 30)
    sources = np.sqrt(variances) * rng.standard_normal(variances.shape)
    streams = variances / variances.sum(axis=0) * sources.sum(axis=0)

    def ratio_db(estimate):
        explained = np.corrcoef(estimate, sources[0])[0, 1] ** 2
        return 10 * np.log10(explained / (1 - explained))

    expected_db = expected_gains_db(streams @ streams.T, np.array(99))[0] + OPTIMISM_DB
    assert expected_db == pytest.approx(ratio_db(streams[0]) - ratio_db(sum(sources)), abs=0.2)
