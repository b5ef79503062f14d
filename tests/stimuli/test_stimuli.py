import hashlib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import soundfile

from unbraid.data.tone_tables import read_tones
from unbraid.errors import InputError
from unbraid.experiments.builtin import load_study
from unbraid.stimuli.paradigms import Galloping
from unbraid.stimuli.synthesis import SoundSettings, synthesise
from unbraid.stimuli.tones import ToneSequence


def first_tones(study, condition=0):
    return load_study(study).conditions[condition].as_pattern().tones()


def test_paradigms_have_the_published_values():
    slow, fast = first_tones("bregman-campbell"), first_tones("bregman-campbell", 1)
    np.testing.assert_allclose(
        slow.frequency_hz[:6], 350 * 2 ** (np.array([34, 8, 30, 4, 26, 0]) / 12)
    )
    assert (slow.duration_s[0], slow.onset_s[1]) == (0.5, 0.6)
    assert (fast.duration_s[0], fast.onset_s[1]) == (0.1, 0.2)

    short, long = first_tones("bregman-1978"), first_tones("bregman-1978", 1)
    assert (len(short), len(long)) == (4, 16)
    np.testing.assert_allclose(np.diff(long.onset_s) - 0.05, 0.0266)
    np.testing.assert_allclose(np.abs(np.diff(long.pitch_st)), 7)

    three = first_tones("three-stream", 1)
    np.testing.assert_allclose(three.pitch_st[:4] - three.pitch_st[0], [0, 3, 15, 6], atol=1e-9)
    assert three.level_db[0] == three.level_db[-1] == -70
    assert np.all(np.diff(three.level_db[:17]) > 0) and np.all(three.level_db[16:40] == 0)

    np.testing.assert_allclose(
        first_tones("galloping").onset_s, np.array([0, 1, 2, 4, 5, 6]) * 0.075
    )


def test_trials_are_balanced_and_seeded():
    assert len(load_study("galloping").trials(np.random.default_rng(0))) == 315
    study = load_study("three-stream")
    trials, again = (study.trials(np.random.default_rng(3)) for _ in range(2))
    counts = Counter((c["df_low_st"], c["df_high_st"], trial.different) for c, trial in trials)
    assert len(counts) == 10 and set(counts.values()) == {10}
    for (_, trial), (_, twin) in zip(trials, again, strict=True):
        assert [s.sha256 for s in trial.sequences] == [s.sha256 for s in twin.sequences]
        first, second = (s.label[s.cycle == 8].tolist() for s in trial.sequences)
        assert (first != second) == trial.different


@pytest.mark.parametrize("rate_hz", [44_100, 48_000])
def test_onsets_are_exact_to_the_sample_however_late(rate_hz):
    tones = Galloping(df_st=7, soa_s=0.0766, n_cycles=300).as_pattern().tones()
    samples = synthesise(tones, SoundSettings(sample_rate_hz=rate_hz)).samples[:, 0]
    sounding = np.flatnonzero(samples)
    first_nonzero = sounding[np.diff(sounding, prepend=-1000) > 100]
    assert np.array_equal(first_nonzero - 1, np.rint(tones.onset_s * rate_hz))


def test_a_tone_has_its_frequency_and_level_and_no_click():
    tones = ToneSequence.of([0, 1], 0.5, 1000, level_db=[70, 58])
    samples = synthesise(tones).samples[:, 0].astype(float)
    rms = [np.sqrt(np.mean(samples[start + 4800 : start + 9600] ** 2)) for start in (0, 48_000)]
    np.testing.assert_allclose(20 * np.log10(np.sqrt(2) * np.array(rms)), [-20, -32], atol=0.01)
    spectrum = np.abs(np.fft.rfft(samples[:48_000]))
    assert spectrum.argmax() == 1000
    assert spectrum[1400:].max() < 1e-3 * spectrum.max()


def test_a_tone_on_the_right_is_earlier_and_louder_there():
    left, right = synthesise(ToneSequence.of([0], 0.1, 3000, azimuth_deg=90)).samples.T
    lag_s = (np.flatnonzero(left)[0] - np.flatnonzero(right)[0]) / 48_000
    assert lag_s == pytest.approx(0.0875 / 343 * (np.pi / 2 + 1), abs=1 / 48_000)
    assert right.max() > 2 * left.max()


@pytest.mark.parametrize(
    ("tones", "settings", "message"),
    [
        (ToneSequence.of([0], 0.1, 23_900), {}, "alias"),
        (ToneSequence.of([0, 0], 0.1, [500, 700]), {"level_dbfs": -3}, "clip"),
        (ToneSequence.of([0], 0.015, 500), {}, "two ramps"),
        (ToneSequence.of([1e6], 0.1, 500), {}, "the limit"),
    ],
)
def test_unplayable_sounds_are_refused(tones, settings, message):
    with pytest.raises(InputError, match=message):
        synthesise(tones, SoundSettings(**settings))


def test_an_edited_study_renders_the_tones_that_its_tables_list(unbraid, tmp_path):
    study = tmp_path / "my study.toml"
    study.write_text(unbraid("study", "pattern").stdout.replace("[4, 8, 12]", "[5, 11]"))
    unbraid("stimuli", study, "-o", tmp_path / "set")
    manifest = pd.read_csv(tmp_path / "set/manifest.csv")
    assert manifest.pitches_st_high.tolist() == [5, 5, 11, 11]
    for row in manifest.itertuples():
        wav = tmp_path / "set" / row.file
        assert hashlib.sha256(wav.read_bytes()).hexdigest() == row.sha256
        tones = read_tones(tmp_path / "set" / row.tones_file)
        assert np.ptp(tones.pitch_st) == pytest.approx(row.pitches_st_high)
        np.testing.assert_allclose(soundfile.read(wav)[0], synthesise(tones).samples, atol=2e-7)
    assert (tmp_path / "set/sheet.png").stat().st_size > 5000


def edge_accuracy(trials, cues):
    """The best rule on the tones at `cues`: learnt on half the trials, scored on the rest."""
    rows = [
        (
            *(str(tones.audible().label[at]) for tones in trial.sequences for at in cues),
            trial.different,
        )
        for trial in trials
    ]
    seen = Counter(rows[: len(rows) // 2])
    held_out = rows[len(rows) // 2 :]
    return np.mean([(seen[*key, True] > seen[*key, False]) == truth for *key, truth in held_out])


def test_first_and_last_audible_tones_do_not_give_the_answer_away():
    condition, rng = load_study("three-stream").conditions[0], np.random.default_rng(0)
    answers = [bool(number % 2) for number in range(4000)]
    trials = [condition.trial(different, rng) for different in answers]
    for cues in [0], [-1], [0, -1]:
        assert edge_accuracy(trials, cues) == pytest.approx(0.5, abs=0.035)  # three standard errors
    # Without the random edges, the same rule is always right.
    assert edge_accuracy([condition.trial(different) for different in answers[:20]], [0, -1]) == 1


@pytest.mark.parametrize("condition", load_study("bregman-campbell-order").conditions)
def test_the_standard_is_in_the_comparison_unless_the_trial_is_different(condition):
    def cyclic_order(tones, names):
        cycle = [name for name in tones.label[tones.cycle == 3] if name in names]
        return np.roll(cycle, -cycle.index(min(cycle))).tolist()

    rng = np.random.default_rng(0)
    for different in [False, True] * 6:
        trial = condition.trial(different, rng)
        (standard, full), [names] = trial.sequences, trial.order_groups
        assert set(standard.label) == set(names) and len(set(full.label)) == 6
        assert len({name[0] for name in names}) == (1 if condition.standard == "within" else 2)
        assert (cyclic_order(standard, names) != cyclic_order(full, names)) == different
        if condition.standard == "across":  # neither range alone may reveal the answer
            for own in ["H1", "H2", "H3"], ["L1", "L2", "L3"]:
                assert cyclic_order(full, own) == own
