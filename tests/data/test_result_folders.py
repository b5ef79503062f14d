import json
from pathlib import Path

import pytest

from unbraid.data.io.results import Provenance, result_folder
from unbraid.errors import InputError


def write(folder, files, command="fit"):
    with result_folder(folder, Provenance(command, {"draws": 5}, 7, "abc")) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def listing(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_new_result_replaces_the_old_and_spares_other_files(tmp_path):
    write(tmp_path / "out", {"a": "old", "sub/stale": "old"})
    (tmp_path / "out/notes").write_text("mine")
    write(tmp_path / "out", {"a": "new"})
    files = listing(tmp_path / "out")
    record = json.loads(files.pop("provenance.json"))
    assert files == {"a": "new", "notes": "mine"}
    assert (record["seed"], record["input_sha256"], record["format"]) == (7, "abc", 1)


@pytest.mark.parametrize("failing_move", range(6))
def test_a_failure_at_any_move_leaves_the_old_result_whole(tmp_path, monkeypatch, failing_move):
    write(tmp_path, {"a": "old", "b": "old"})
    before, moves, rename = listing(tmp_path), iter(range(99)), Path.rename

    def flaky(source, target):
        if next(moves) == failing_move:
            raise PermissionError("open in a spreadsheet")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", flaky)
    with pytest.raises(PermissionError):
        write(tmp_path, {"a": "new", "b": "new"})
    assert listing(tmp_path) == before


def test_a_failure_while_writing_leaves_nothing(tmp_path):
    with pytest.raises(TypeError):
        write(tmp_path / "out", {"a": "new", "b": None})
    assert not list(tmp_path.iterdir())


def test_what_is_not_ours_is_never_replaced(tmp_path):
    write(tmp_path, {"sub/a": "old"})
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(InputError, match="not unbraid's to replace"):
        write(tmp_path, {"mine": "new"})
    with pytest.raises(InputError, match="holds results of `unbraid fit`"):
        write(tmp_path, {"b": "new"}, "simulate")
    (tmp_path / "sub/added").write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        write(tmp_path, {"sub/a": "new"})
    assert (
        listing(tmp_path).items() >= {"sub/a": "old", "mine": "mine", "sub/added": "mine"}.items()
    )
