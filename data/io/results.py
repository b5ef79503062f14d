"""Result folders, which appear whole or not at all and record where they came from."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...errors import InputError

RECORD = "provenance.json"
RESULT_FORMAT = 1


@dataclass(frozen=True)
class Provenance:
    command: str
    settings: Mapping[str, Any]
    seed: int | None
    input_sha256: str | None
    unbraid_version: str = field(default_factory=lambda: version("unbraid"))
    format: int = RESULT_FORMAT


def write_json(content: object, path: Path, indent: int | None = 2) -> None:
    text = json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def check_folder(folder: Path, command: str) -> list[str]:
    """Refuse a folder that `command` may not write to. Returns the earlier result's entries."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Give a folder for the results.")
    if not (folder / RECORD).exists():
        return []
    try:
        record = json.loads((folder / RECORD).read_bytes())
        earlier, files = record["command"], set(record["files"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / RECORD} is not unbraid's. Choose another folder.") from None
    if earlier != command:
        raise InputError(f"{folder} holds results of `unbraid {earlier}`. Choose another folder.")
    entries = []
    for entry in folder.iterdir():
        inside = _files(folder, entry)
        if entry.name == RECORD or (inside and files.issuperset(inside)):
            entries.append(entry.name)
        elif files.intersection(inside):
            raise InputError(
                f"{folder / min(set(inside) - files)} was added to the earlier results, and would "
                "be lost with them. Choose another folder."
            )
    return entries


@contextmanager
def result_folder(folder: Path | str, provenance: Provenance) -> Iterator[Path]:
    """Yield a scratch folder whose content replaces the earlier result if the block succeeds.

    Only files that the same command wrote are ever replaced or removed.
    """
    folder = Path(folder)
    check_folder(folder, provenance.command)
    home = folder if folder.exists() else folder.parent
    home.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".unbraid-", dir=home))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        write_json({**asdict(provenance), "files": _files(new, new)}, new / RECORD)
        lock = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]
        with FileLock(Path(tempfile.gettempdir()) / f"unbraid-{lock}.lock", mode=0o666):
            if folder.exists():
                _swap(folder, new, old, check_folder(folder, provenance.command))
            else:
                new.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        # Anything still in `old` is an earlier result that could not be put back.
        shutil.rmtree(new if any(old.glob("*")) else scratch, ignore_errors=True)


def _swap(folder: Path, new: Path, old: Path, earlier: list[str]) -> None:
    """Move all old entries out before any new one goes in, so that the two are never mixed."""
    arriving = [entry.name for entry in new.iterdir()]
    for name in arriving:
        if name not in earlier and (folder / name).exists():
            raise InputError(f"{folder / name} is not unbraid's to replace. Choose another folder.")
    old.mkdir()
    # The record leaves last and arrives first, so a folder cut off midway can be written again.
    moves = [(folder / name, old / name) for name in sorted(earlier, key=RECORD.__eq__)]
    moves += [(new / name, folder / name) for name in sorted(arriving, key=RECORD.__ne__)]
    done = []
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


def _files(root: Path, entry: Path) -> list[str]:
    paths = entry.rglob("*") if entry.is_dir() else [entry]
    return sorted(path.relative_to(root).as_posix() for path in paths if not path.is_dir())
