import pytest

from unbraid.data.study import parse_study
from unbraid.errors import InputError
from unbraid.experiments.builtin import builtin_names, builtin_text, load_study

TEXT = builtin_text("galloping")


@pytest.mark.parametrize("name", builtin_names())
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_saved_on_windows_means_the_same(name, encoding, tmp_path):
    text = "# Zoë's copy\n" + builtin_text(name).replace("paradigm =", "Paradigm  =")
    (tmp_path / "a b.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_study(tmp_path / "a b.toml").sha256 == load_study(name).sha256


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("repeats =", "repeets =", "unknown key 'repeets'. Did you mean 'repeats'"),
        ("df_st =", "df =", r"\[stimulus\]: unknown key 'df'"),
        ("ramp_s", "ramps", r"\[sound\].*Did you mean 'ramp_s'"),
        ("0.075,", "75,", "soa_s: 75 s looks like milliseconds"),
        ("0.075,", "nan,", "soa_s is nan, but should be a finite number"),
        ("0.075,", "-0.075,", "greater than 0"),
        ("[0.075, 0.125, 0.2]", "[0,075, 0,125]", "decimal points"),
        ("[2, 4, 8]", "[]", "n_cycles is an empty list"),
        ("[2, 4, 8]", "4000", "limit of 10,000 tones"),
        ("[2, 4, 8]", str(list(range(1, 500))), "more than 5,000 conditions"),
        ("[2, 4, 8]", "true", "n_cycles"),
        ('"ABA_"', '"ABC"', "'C', which has no pitch"),
        ("base_hz = 500", "base_hz = 20000", "alias"),
        ("tone_s = 0.05", "tone_s = 0.5", "overlap"),
        ("format = 1", "format = 2", "format is 2"),
        ('["f", "j"]', '["f", "z"]', r"\[sitting\].*keyboard layouts"),
        ("catch_trials = 10", "catch_trials = 5", "multiple of 2"),
        ("[sitting]", '[text]\nwelcome = "{key}"\n[sitting]', "{key} is unknown"),
        ("[sitting]", "[easy.three]\n[sitting]", r"\[easy.three\]"),
    ],
)
def test_mistakes_are_named(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_study(TEXT.replace(old, new))


def test_the_hash_follows_the_meaning():
    assert parse_study(TEXT.replace("13]", "12]")).sha256 != parse_study(TEXT).sha256


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'galloping'"):
        load_study("galoping")
