import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scene_material import RATE_HZ, buzz, hiss, snr_db, sound, to_side
from scipy import signal

from unbraid.model.scene import features, paper
from unbraid.model.scene.gammatone import Filterbank, cochleagram, erb_rate
from unbraid.model.scene.separation import separate
from unbraid.model.scene.spectra import Transform

BANK = Filterbank(44_100)


def test_channels_are_evenly_spaced_from_40_hz_to_16_khz():
    assert BANK.centres_hz[[0, 63]] == pytest.approx([40, 16_000])
    assert np.ptp(np.diff(np.log(BANK.centres_hz + 1 / 0.00437))) < 1e-9
    assert Filterbank(8000).centres_hz[-1] == pytest.approx(3600)


@pytest.mark.parametrize("channel", [0, 5, 25, 45])
def test_each_filter_has_the_spectrum_of_the_printed_impulse_response(channel):
    centre_hz, time_s = BANK.centres_hz[channel], np.arange(22_050) / 44_100
    decay = np.exp(-2 * np.pi * 1.019 * 24.7 * (0.00437 * centre_hz + 1) * time_s)
    printed = time_s**3 * decay * np.cos(2 * np.pi * centre_hz * time_s)
    printed /= abs(printed @ np.exp(-2j * np.pi * centre_hz * time_s))
    ours = BANK.filter(signal.unit_impulse(len(time_s)))[:, channel]
    assert abs(np.fft.rfft(ours)) == pytest.approx(abs(np.fft.rfft(printed)), abs=0.01)


def test_a_centred_sine_has_the_level_of_a_rectified_sine():
    wave = 0.1 * np.sin(2 * np.pi * BANK.centres_hz[30] * np.arange(44_100) / 44_100)
    level_db = cochleagram(sound(wave, 44_100))
    assert level_db.shape == (100, 64)
    assert level_db[10:, 30] == pytest.approx(20 * np.log10(0.1 / 2), abs=0.15)
    assert (level_db[10:].argmax(axis=1) == 30).all()


def test_attenuation_is_a_gaussian_three_erbs_wide():
    level_db = np.zeros((1, 64), np.float32)
    level_db[0, 20] = 1
    change = (features.attenuate(level_db, BANK.centres_hz) - level_db)[0]
    rate = erb_rate(BANK.centres_hz)
    assert change[[20, 63]] == pytest.approx([0, -15], abs=1e-4)
    assert np.interp(rate[20] + 3, rate, change) == pytest.approx(15 * np.exp(-0.5) - 15, abs=0.05)


@pytest.mark.parametrize("width_erb", [0.5, 2.0])
def test_a_shape_filter_prefers_its_own_ripple_at_any_phase_and_level(width_erb):
    rate, densities = erb_rate(BANK.centres_hz), np.array([0.35, 1.41, 2.4])
    ripples = np.sin(densities[:, None] / width_erb * rate)
    shape = features.spectral_shape(ripples, BANK.centres_hz, width_erb)[:, 24:40]
    assert shape[1].min() > 2 * shape[0].max() and shape[1].std() < 0.1 * shape[1].mean()
    louder = features.spectral_shape(ripples + 40, BANK.centres_hz, width_erb)[:, 24:40]
    assert louder == pytest.approx(shape, abs=1e-3)


def test_the_onset_map_spans_an_event():
    level_db = np.zeros((400, 64), np.float32)
    level_db[100:300] = 30
    spanned = np.flatnonzero(features.onsets(level_db)[:, 0] > 1)
    assert spanned[[0, -1]] == pytest.approx([100, 300], abs=2)


def test_interaural_delay_matches_a_direct_cross_correlation():
    ears = sound(to_side(hiss(np.zeros(8000)), 5) + hiss(np.zeros((8000, 2)), 0.004, seed=1))
    lags = features.interaural_delay(ears) * RATE_HZ
    assert np.median(lags[:, 10:20]) == pytest.approx(5)
    left, right = (Filterbank(RATE_HZ).filter(ear) for ear in ears.samples.T)
    for frame, channel in (7, 10), (20, 40), (21, 60), (40, 30):
        window = np.arange(-160, 160) + 160 * frame - 16
        sums = [right[window, channel] @ left[window + lag, channel] for lag in range(-16, 17)]
        assert lags[frame, channel] == pytest.approx(np.argmax(sums) - 16)


def test_binary_masks_resynthesise_the_channels_that_they_hold():
    low, high = np.sin(2 * np.pi * np.outer([300, 3000], np.arange(RATE_HZ) / RATE_HZ)) / 4
    labels = np.tile(Filterbank(RATE_HZ).centres_hz > 1000, (100, 1)).astype(int)
    streams = next(paper.resynthesise(sound(low + high), labels, 2))
    assert snr_db(sound(streams[0]), low[:, None]) > 30


def test_the_papers_method_lifts_an_event_out_of_noise_and_repeats_by_seed():
    event = to_side(buzz(220, [(1, 3)]), 5)
    mixture = sound(event + hiss(event))
    first, again = (separate(mixture, method="paper", seed=3).streams for _ in range(2))
    assert max(snr_db(stream, event) for stream in first) > snr_db(mixture, event) + 3
    assert np.array_equal(first[0].samples, again[0].samples)


@given(st.integers(8000, 96_000), st.integers(800, 40_000))
def test_blocks_of_spectra_equal_one_long_transform(rate_hz, n_samples):
    samples, transform = sound(hiss(np.zeros((n_samples, 2)))).samples, Transform(rate_hz)
    whole = transform.forward(samples)
    assert np.allclose(transform.inverse(whole, n_samples), samples, atol=1e-6)
    assert np.allclose(transform.forward(samples, 2, slice(3, 40)), whole[:, ::2, 3:40], atol=1e-5)
    mask = np.random.default_rng(0).random(whole.shape[1:], np.float32)
    parts = [
        transform.inverse(transform.forward(samples[b.read]) * mask[b.frames], b.n_samples)[b.keep]
        for b in transform.blocks(n_samples, 0.2)
    ]
    assert np.allclose(np.concatenate(parts), transform.inverse(whole * mask, n_samples), atol=1e-6)
