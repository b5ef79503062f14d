"""Every property is measured on the rendered samples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import unbraid as ub
from unbraid.data.study import parse_study
from unbraid.errors import InputError
from unbraid.model.questions import one_stream
from unbraid.stimuli.paradigms import Galloping, ThreeStream
from unbraid.stimuli.synthesis import SoundSettings, synthesise
from unbraid.stimuli.tokens import SINE, Harmonic, Noise, Token

RATE_HZ = 48_000
TOKENS = [
    SINE,
    Token(name="am", am_hz=40),
    Harmonic(name="residue", harmonics=(3, 8), phase="cosine"),
    Harmonic(name="band", band_hz=(1000, 4000), phase="random", slope_db_per_octave=-6),
    Noise(width_st=12),
]
EACH_TOKEN = pytest.mark.parametrize("token", TOKENS, ids=lambda token: token.name)


def one_tone(settings=None, tone_s=0.5, **keys):
    condition = Galloping(df_st=0, soa_s=tone_s, tone_s=tone_s, n_cycles=1, pattern="A", **keys)
    return synthesise(condition.tones(), settings).samples.astype(float)


def level_db(samples):
    """Each ear's energy."""
    return 10 * np.log10(np.sum(samples**2, axis=0))


def spectrum(mono):
    return np.fft.rfftfreq(4 * RATE_HZ, 1 / RATE_HZ), np.abs(np.fft.rfft(mono, 4 * RATE_HZ)) ** 2


def lines_db(mono, frequencies_hz):
    power = spectrum(mono * np.hanning(len(mono)))[1]
    return 10 * np.log10(power[np.rint(4 * np.array(frequencies_hz)).astype(int)])


def itd_us(samples):
    """The peak of the ears' cross-correlation, to a fiftieth of a sample."""
    left, right = np.fft.rfft(samples, 2 * len(samples), axis=0).T
    correlation = np.fft.fftshift(np.fft.irfft(left * right.conj(), 100 * len(samples)))
    return (correlation.argmax() - len(correlation) // 2) / 50 / RATE_HZ * 1e6


@EACH_TOKEN
def test_every_token_has_the_rms_of_the_sine(token):
    samples = one_tone(token=token, tone_s=0.06)
    np.testing.assert_allclose(level_db(samples), level_db(one_tone(tone_s=0.06)), atol=0.01)
    steady = one_tone(token=token, tone_s=2.0)[480:-480]
    assert 10 * np.log10(2 * np.mean(steady**2)) == pytest.approx(-20, abs=0.1)


@given(st.sampled_from(TOKENS), st.integers(-900, 900), st.floats(-20, 20))
def test_time_and_level_differences_are_as_stated_and_leave_each_other_alone(token, itd, ild_db):
    samples = one_tone(token=token, tone_s=0.05, itd_us=itd, ild_db=ild_db)
    assert itd_us(samples) == pytest.approx(itd, abs=0.5)
    expected_db = level_db(one_tone(tone_s=0.05)) + np.array([-ild_db, ild_db]) / 2
    np.testing.assert_allclose(level_db(samples), expected_db, atol=0.01)


@EACH_TOKEN
@pytest.mark.parametrize("place", [{}, {"itd_us": 333}, {"azimuth_deg": 50}])
def test_no_token_clicks_or_aliases(token, place):
    for ear in one_tone(token=token, tone_s=0.05, **place).T:
        frequency_hz, power = spectrum(ear)
        assert 10 * np.log10(power[frequency_hz > 5500].sum() / power.sum()) < -70


def test_one_ear_is_silent():
    samples = one_tone(token=TOKENS[2], ear="right")
    assert not samples[:, 0].any()
    np.testing.assert_array_equal(samples[:, 1], one_tone(token=TOKENS[2])[:, 1])


def test_a_complex_is_placed_as_its_harmonics_would_be():
    placed, ahead = (one_tone(token=TOKENS[2], azimuth_deg=each) for each in (40, 0))
    for frequency_hz in 1500, 4000:
        sine, sine_ahead = (one_tone(base_hz=frequency_hz, azimuth_deg=each) for each in (40, 0))
        for ear in 0, 1:
            gain_db = lines_db(placed[:, ear], frequency_hz) - lines_db(ahead[:, 0], frequency_hz)
            assert gain_db == pytest.approx((level_db(sine) - level_db(sine_ahead))[ear], abs=0.01)
    assert itd_us(placed) == pytest.approx(itd_us(one_tone(azimuth_deg=40)), abs=1)


def test_a_complex_has_its_harmonics_and_no_others():
    token = Harmonic(harmonics=(3, 6), slope_db_per_octave=-6)
    levels_db = lines_db(one_tone(token=token, base_hz=200)[:, 0], 200 * np.arange(1, 9))
    levels_db -= levels_db[2]
    np.testing.assert_allclose(levels_db[2:6], -6 * np.log2(np.arange(3, 7) / 3), atol=0.01)
    assert levels_db[[0, 1, 6, 7]].max() < -80


def test_phases_shape_the_envelope():
    def envelope(phase):
        mono = one_tone(token=Harmonic(harmonics=(11, 30), phase=phase), base_hz=100)[:, 0]
        return np.abs(signal.hilbert(mono))[4800:-4800]

    assert envelope("cosine").max() / 0.1 == pytest.approx(np.sqrt(20), rel=0.01)
    assert envelope("schroeder").max() / 0.1 < 1.5
    at_fundamental, at_twice = lines_db(envelope("alternating") ** 2, [100, 200])
    assert at_twice > at_fundamental + 20


def test_modulation_gives_two_side_bands():
    mono = one_tone(token=Token(name="am", am_hz=40, am_depth=0.5))[:, 0]
    below, carrier, above = lines_db(mono, [460, 500, 540])
    assert (below - carrier, above - carrier) == pytest.approx([20 * np.log10(0.25)] * 2, abs=0.02)


def test_a_noise_fills_its_band_evenly_and_is_fresh_unless_frozen():
    frequency_hz, power = spectrum(one_tone(token=TOKENS[4], base_hz=2000, tone_s=4.0)[:, 0])
    shares = np.histogram(frequency_hz, [1400, 2121, 2843], weights=power / power.sum())[0]
    np.testing.assert_allclose(shares, 0.5, atol=0.02)
    assert shares.sum() > 0.9999
    for frozen in False, True:
        condition = Galloping(
            df_st=0, soa_s=0.1, n_cycles=1, token=Noise(width_st=6, frozen=frozen)
        )
        samples = synthesise(condition.tones()).samples
        assert np.array_equal(samples[:2400], samples[4800:7200]) == frozen


def test_the_timbre_study_has_the_centroids_and_pitches_that_the_model_is_given():
    for condition in ub.load_study("timbre").conditions[::2]:
        samples = synthesise(tones := condition.tones()).samples[:, 0]
        for tone in 0, 1:
            frequency_hz, power = spectrum(samples[4800 * tone :][:4800])
            centroid_st = np.average(12 * np.log2(frequency_hz[1:] / 440), weights=power[1:])
            assert centroid_st == pytest.approx(tones.cue("centroid_st")[tone], abs=0.1)
            lags = np.fft.irfft(power)[200:400]
            assert RATE_HZ / (200 + lags.argmax()) == pytest.approx(tones.frequency_hz[tone], 0.005)


def test_a_background_has_its_level_and_colour_and_starts_before_the_tones():
    keys = {"background_db": -10, "base_hz": 12_000, "tone_s": 4.0}
    for colour, tilt_db in ("pink", 0), ("white", 6):
        mono = one_tone(SoundSettings(background_colour=colour), **keys)[:, 0]
        noise = signal.sosfilt(signal.butter(20, 9500, fs=RATE_HZ, output="sos"), mono)[2400:-2400]
        assert 10 * np.log10(2 * np.mean(noise**2)) == pytest.approx(-30, abs=0.1)
        frequency_hz, power = spectrum(noise)
        low, _, high = np.histogram(frequency_hz, [500, 1000, 2000, 4000], weights=power)[0]
        assert 10 * np.log10(high / low) == pytest.approx(tilt_db, abs=0.4)
        assert len(mono) == 4.5 * RATE_HZ and abs(mono[0]) + abs(mono[-1]) < 1e-6


def test_roving_and_jitter_are_played_and_recorded_but_are_no_cues():
    plain = Galloping(df_st=5, soa_s=0.1, n_cycles=4)
    varied, rng = plain.with_values(rove_st=3, rove_db=6, jitter_s=0.02), np.random.default_rng(0)
    roves, shifts_s = [], []
    for _ in range(100):
        [tones] = varied.trial(rng=rng).sequences
        samples = synthesise(tones).samples
        gain_db = level_db(samples)[0] - level_db(synthesise(plain.tones()).samples)[0]
        assert gain_db == pytest.approx(tones.played("rove_db", 0), abs=0.01)
        assert np.argmax(samples[:, 0] != 0) == round(tones.onset_s[0] * RATE_HZ) + 1
        shifts_s += [*(tones.onset_s - plain.tones().onset_s)]
        assert tones.differing_cues() == ["pitch_st"]
        assert one_stream(tones).key == one_stream(plain.tones()).key
        roves.append((tones.pitch_st[0] - plain.tones().pitch_st[0], gain_db))
    assert np.quantile(shifts_s, [0, 0.25, 1]) == pytest.approx([0, 0.01, 0.04], abs=0.002)
    reach = np.array([-np.min(roves, axis=0), np.max(roves, axis=0)]) / [3, 6]
    assert ((reach > 0.7) & (reach < 1.001)).all()


def test_tokens_that_differ_give_their_cues():
    tokens = {"H": Harmonic(band_hz=(2000, 4000), am_hz=30)}
    tones = ThreeStream(df_low_st=0, df_medium_st=0, df_high_st=0, tokens=tokens).tones()
    assert tones.differing_cues() == ["am_hz", "centroid_st"]
    alike = Galloping(df_st=4, soa_s=0.1, n_cycles=2, token=TOKENS[2])
    assert alike.tones().differing_cues() == ["pitch_st"]


def study(stimulus="", more="", top=""):
    stimulus = f"soa_s = 0.1\nn_cycles = 2\ndf_st = [0, 3]\n{stimulus}"
    return parse_study(f'name = "s"\nparadigm = "galloping"\n{top}\n[stimulus]\n{stimulus}\n{more}')


def test_blocks_keep_their_conditions_together_in_an_order_of_their_own():
    blocked = study("level_db_spl = [50, 60, 70]", top='repeats = 4\nblocked_by = "level_db_spl"')
    orders = set()
    for seed in range(100):
        order = [index for index, _ in blocked.order(np.random.default_rng(seed))]
        levels = np.reshape([blocked.conditions[at].level_db_spl for at in order], (3, 8))
        assert np.bincount(order).tolist() == [4] * 6 and not np.ptp(levels, axis=1).any()
        orders.add(tuple(levels[:, 0]))
    assert len(orders) == 6
    rendered = ub.render(blocked)
    levels_db = np.array([level_db(rendered.sound(at).samples)[0] for at in range(3)])
    np.testing.assert_allclose(levels_db - levels_db[2], [-20, -10, 0], atol=0.01)


@pytest.mark.parametrize(
    ("stimulus", "more", "message"),
    [
        ('token = "rich"', "", r"no \[tokens.rich\]"),
        ("", '[tokens.t]\nkind = "noise"\nwidth_st = 3', "no tone uses"),
        ('token = "t"', '[tokens.t]\nkind = "harmonics"', "Did you mean 'harmonic'"),
        ('token = "t"', '[tokens.t]\nkind = "harmonic"', "either harmonics"),
        ('token = "t"', '[tokens.t]\nkind = "harmonic"\nharmonics = [1, 60]', "would alias"),
        ('token = "t"', '[tokens.t]\nkind = "harmonic"\nband_hz = [20, 90]', "too low"),
        ('tokens = { B = "t" }', '[tokens.t]\nkind = "sine"\ncues = { x = 1 }', "needs a value"),
        ("jitter_s = 0.03", "", "overlap"),
        ("rove_st = 24\nbase_hz = 6000", "", "would alias"),
        ("delta_azimuth = 30", "", "Did you mean 'delta_azimuth_deg'"),
        ("delta_centroid_st = 3", "", "B has none"),
    ],
)
def test_what_cannot_be_played_is_refused(stimulus, more, message):
    with pytest.raises(InputError, match=message):
        ub.render(study(stimulus, more))
