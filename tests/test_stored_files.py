"""What users stored with 0.1.0 opens whole, and its sittings go on as they would have."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sittings import events

import unbraid as ub
from unbraid.data.calibrations import find_calibration
from unbraid.data.sounds.scene_sets import read_scene_set
from unbraid.data.study import parse_study
from unbraid.data.study.conditions import describe
from unbraid.data.study.sitting import SittingSettings
from unbraid.experiments import builtin

FORMAT_1 = Path(__file__).parent / "fixtures/format-1"
STUDIES = json.loads((FORMAT_1 / "expected/studies.json").read_bytes())


def as_text(path):
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


@pytest.mark.parametrize("name", STUDIES)
def test_a_stored_study_keeps_every_value(name):
    study, then = ub.load_study(FORMAT_1 / f"studies/{name}.toml"), STUDIES[name]
    assert (len(study.conditions), study.repeats) == (then["n_conditions"], then["repeats"])
    conditions = study.conditions[0], study.conditions[-1], *study.easy
    now = [
        *map(describe, conditions),
        *(s.model_dump(mode="json") for s in (study.sound, study.sitting)),
    ]
    values = [*then["ends"], *then["easy"], then["sound"], then["sitting"]]
    for new, old in zip(now, values, strict=True):
        assert {key: new[key] for key in old} == old


@pytest.mark.parametrize("name", [name for name in STUDIES if not name.startswith("own-")])
def test_the_identity_of_a_released_study_never_changes(name):
    assert ub.load_study(FORMAT_1 / f"studies/{name}.toml").sha256[:16] in builtin.RELEASED_EDITIONS


def test_a_new_setting_changes_the_identity_only_when_it_is_used():
    class Later(SittingSettings):
        chime: bool = False

    study = ub.load_study("galloping")
    assert replace(study, sitting=Later(**study.sitting.model_dump())).sha256 == study.sha256
    assert (
        replace(study, sitting=Later(**study.sitting.model_dump(), chime=True)).sha256
        != study.sha256
    )


def assert_goes_on_as_released(root, study, name):
    [first] = root.glob(f"sub-007/beh/*_task-{name.replace('-', '')}_run-1_events.tsv")
    before = as_text(first)
    assert ub.run(study, "007", root, simulate=True).finished
    expected = as_text(FORMAT_1 / f"expected/{name}.tsv")
    second = as_text(first.with_name(first.name.replace("run-1", "run-2")))
    second = second.replace(r"^sourcedata/tones/(\w+)\.csv$", r"\1", regex=True)
    compared = second.head(1) if name == "own-adaptive" else second
    pd.testing.assert_frame_equal(compared[expected.columns], expected)
    pd.testing.assert_frame_equal(as_text(first), before)


@pytest.mark.parametrize(
    "name", ["galloping", "three-stream", "build-up", "bregman-1978-adjust", "own-adaptive"]
)
def test_a_sitting_resumes_in_the_same_order(name, stored):
    study = FORMAT_1 / f"studies/{name}.toml" if name.startswith("own-") else name
    assert_goes_on_as_released(stored("unfinished"), study, name)


def test_a_dataset_keeps_its_edition_of_a_built_in_study(stored, monkeypatch, tmp_path):
    released = (FORMAT_1 / "studies/build-up.toml").read_text(encoding="utf-8")
    later = f"{released}[easy.two]\ndf_st = 21\n"
    for module in "experiments.builtin", "data.study.builtin":
        monkeypatch.setattr(f"unbraid.{module}.builtin_text", lambda name: later)
    assert_goes_on_as_released(root := stored("unfinished"), "build-up", "build-up")
    assert builtin.study_for_dataset("build-up", tmp_path / "new").easy[1].df_st == 21
    own = parse_study(released.replace("[3, 6, 9]", "[3, 6]"))
    with pytest.raises(ub.InputError, match="has changed"):
        ub.run(own, "008", root, simulate=True)


@pytest.mark.parametrize("name", ["finished", "imported", "simulated"])
def test_a_stored_dataset_gives_all_of_its_answers(name, stored, command, tmp_path):
    command("analyse", root := stored(name), "-o", tmp_path / "out")
    for pilot in root.glob("sub-*/beh/*_acq-pilot*"):
        pilot.unlink()
    rows = events(root).query(
        "phase == 'main' and status == 'ok' and trial_type == 'stream-report'"
    )
    reports = pd.read_csv(tmp_path / "out/reports.csv", dtype={"participant": str})
    reports = reports[reports.participant != "group"]
    assert reports.n_trials.sum() == len(rows) > 20
    assert reports.n_two.sum() == (rows.response == "two").sum()


def test_a_stored_calibration_is_found(monkeypatch):
    monkeypatch.setenv("UNBRAID_CONFIG", str(FORMAT_1 / "config"))
    latest = find_calibration("Example card", None)
    assert (latest.full_scale_db_spl, latest.volume_setting) == ((100.0, 99.5), "system 50%")


def test_a_stored_scene_set_opens():
    scenes = read_scene_set(FORMAT_1 / "scenes").scenes
    assert [scene.snr_db for scene in scenes] == [0, 6]
    assert all(scene.read().mixture.sample_rate_hz == 8000 for scene in scenes)
