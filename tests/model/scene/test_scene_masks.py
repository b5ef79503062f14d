"""The context network's layers against SciPy, and the steering against known directions."""

import numpy as np
import pytest
from scipy import signal

from unbraid.model.scene.bands import Bands
from unbraid.model.scene.context import ContextNetwork
from unbraid.model.scene.directions import Directions
from unbraid.model.scene.ears import dot, matrix_of, point_of
from unbraid.model.scene.floor import Beams, Guess
from unbraid.model.scene.masks import event_masks, hedged
from unbraid.model.scene.resolutions import Resolutions
from unbraid.model.scene.spectra import Transform, power
from unbraid.model.scene.steering import steering

BANDS = Bands(Transform(8000).frequency_hz)


def correlated(values, layer):
    padded = np.pad(values, ((1, 1), (1, 1), (0, 0)))
    kernels = layer[:-1].T.reshape(-1, 3, 3, values.shape[2])
    return np.dstack([signal.correlate(padded, each, "valid") for each in kernels]) + layer[-1]


@pytest.mark.parametrize("size", [(37, 10), (1, 1), (2, 5), (3, 2), (8, 7)])
def test_plain_and_residual_convolutions_are_scipys(size):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((*size, 3))
    plain, residual = (rng.standard_normal((9 * 3 + 1, n_out)) for n_out in (2, 3))
    network = ContextNetwork({"plain": plain, "residual": residual})
    assert network._convolved("plain", values) == pytest.approx(correlated(values, plain))
    expected = values + correlated(np.maximum(values, 0), residual)
    assert network._refined("residual", values) == pytest.approx(expected)


@pytest.mark.parametrize("n_frames", [10, 16, 33])
@pytest.mark.parametrize(("rate_hz", "n_channels"), [(8000, 2), (22_050, 1), (192_000, 2)])
def test_every_cell_gets_a_mask_for_each_beam(rate_hz, n_channels, n_frames):
    transform = Transform(rate_hz)
    bands, shape = Bands(transform.frequency_hz), ((n_frames - 1) * transform.hop, n_channels)
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    spectra = transform.forward(noise)
    _, masks, left = event_masks(spectra, bands.cells(spectra), bands.centres_hz)
    assert left.shape[:2] == spectra.shape[:2] and np.isfinite(left).all()
    assert masks.shape == (n_channels, n_frames, len(bands.centres_hz))
    assert 0 <= masks.min() <= masks.max() <= 1


def test_mono_masks_in_doubt_are_flattened_and_sure_ones_are_not():
    cells = np.ones((1, 40, 30), np.float32)
    beams = Beams.fitted(cells, Guess.by_level(cells), np.arange(30, dtype=np.float32))
    sure = cells * np.where(np.arange(30) < 5, 1, 1e-3)
    assert hedged(sure, beams) == pytest.approx(sure)
    flattened = hedged(0.2 * sure, beams)
    assert 1 < flattened.max() / flattened.min() < 100 and flattened.max() < 0.5


def resolved(wave):
    """The spectra of that wave, of white noise under it, and both as other windows see them."""
    noise = np.random.default_rng(0).standard_normal((len(wave), 1), np.float32)
    own, behind = (Transform(8000).forward(each) for each in (np.float32(wave[:, None]), noise))
    floors = np.full(own.shape, power(behind).mean())
    beams = Beams(BANDS.cells(own + behind), floors, (), *[np.zeros(0)] * 3)
    return own, behind, Resolutions.of(own + behind, beams, 1, BANDS.centres_hz)


# Both are faint. A loud sound leaks through the windows, and hides the noise around it.
TONE = 0.7 * np.sin(2 * np.pi * 1000 / 8000 * np.arange(16_000))
CLICKS = 60.0 * (np.arange(16_000) % 2000 == 1000)


@pytest.mark.parametrize(("wave", "suited", "unsuited"), [(TONE, 1, 3), (CLICKS, 3, 1)])
def test_long_windows_find_the_noise_in_a_tone_and_short_ones_in_a_click(wave, suited, unsuited):
    own, behind, resolutions = resolved(wave)
    low = slice(resolutions.unit.shape[1])
    kept = (power(own) > power(behind).mean())[..., low]  # by an ideal mask

    def left(estimate):
        rest = behind[..., low] - resolutions.noises[estimate] * resolutions.unit
        return power(rest)[kept].sum() / power(behind[..., low])[kept].sum()

    assert left(suited) < 0.7 < left(unsuited)


@pytest.mark.parametrize("bins_above", [-0.4, 0, 0.3])
def test_the_phase_cues_place_a_tone_within_its_bin(bins_above):
    frequency_hz = (41 + bins_above) * BANDS.frequency_hz[1]
    wave = 100 * np.sin(2 * np.pi * frequency_hz / 8000 * np.arange(8000))
    *_, real, imaginary, _, _ = resolved(wave)[2].cues(len(BANDS.centres_hz))
    turn = np.arctan2(imaginary[10:-10, 41], real[10:-10, 41])
    assert turn / (np.pi / 2) == pytest.approx(bins_above, abs=0.01)


def steered(azimuths_deg, size, share=1):
    """The true and the fitted points of a source that is at one azimuth in each frame, in noise.

    `size` is its amplitude, in all bins or in each, and `share` what the masks give it by band.
    """
    rng, centres_hz = np.random.default_rng(0), BANDS.centres_hz
    head = Directions.of_sphere(BANDS.frequency_hz, 5)
    true = head.points[np.searchsorted(head.azimuths_deg, azimuths_deg)].swapaxes(0, 1)
    ears = matrix_of(true)[:, 0] / np.sqrt(1 + true[0])
    source, *noises = rng.standard_normal((3, *true.shape[1:], 2)) @ [1, 1j]
    cells = BANDS.cells((size * ears * source + noises).astype(np.complex64))
    behind = np.zeros((3, len(centres_hz)), np.float32)
    floor = np.full_like(centres_hz, 4)
    found, _ = steering(cells, share * np.ones_like(cells[0]), behind, floor, centres_hz)
    return true[..., BANDS.starts + BANDS.widths // 2], found, cells


def test_a_faint_source_is_placed_better_than_one_band_could_place_it():
    true, found, cells = steered([40] * 100, 0.35)
    alone = point_of(cells.sum(axis=1, keepdims=True))
    alone /= np.sqrt(dot(alone, alone))
    assert np.mean(1 - dot(true, found)) < np.mean(1 - dot(true, alone)) / 2


def test_sources_that_take_turns_keep_their_own_directions():
    true, found, _ = steered([-60] * 150 + [30] * 150, 2)
    agreement = dot(true, found).mean(axis=1)
    assert agreement[:100].min() > 0.99 and agreement[200:].min() > 0.99


def test_the_bands_between_harmonics_take_their_direction_from_the_harmonics():
    on_harmonic = np.arange(len(BANDS.frequency_hz)) % 30 == 15
    true, found, _ = steered([50] * 100, 30 * on_harmonic, on_harmonic[BANDS.starts])
    between = (BANDS.centres_hz > 700) & (BANDS.centres_hz < 2900)
    assert dot(true, found)[:, between].min() > 0.99


def test_a_loud_band_keeps_the_direction_that_echoes_give_it():
    rng, n_bands = np.random.default_rng(0), len(BANDS.centres_hz)
    true = rng.standard_normal((3, 1, n_bands)).astype(np.float32)
    true /= np.sqrt(dot(true, true))
    cells = np.repeat(1e4 * np.concatenate([np.ones_like(true[:1]), true]), 60, axis=1)
    cells[0] += 1
    behind, floor = np.zeros_like(true[:, 0]), np.ones(n_bands, np.float32)
    found, _ = steering(cells, np.ones_like(cells[0]), behind, floor, BANDS.centres_hz)
    assert dot(true, found).min() > 0.999
