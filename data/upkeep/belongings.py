"""All that a dataset holds of one participant: their files, and their lines in shared files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...errors import InputError
from ..bids.change import STAGE, Change
from ..bids.dataset import VACANT, Dataset
from ..bids.names import (
    LOCKS,
    PARTICIPANTS,
    PHENOTYPES,
    STUDIES,
    TRUTH,
    checked_label,
    entity,
    journal_stems,
    known_ids,
    some,
)
from ..bids.participants import as_bytes, id_in, listed_ids, read_lines
from ..bids.recorded import RecordedRun, RecordedSitting
from ..bids.runs import DamagedSidecarError, events_files, read_sidecar
from ..bids.withdrawals import run_hash
from ..ids import id_key
from ..io.results import RECORD, json_bytes
from ..io.text import decode


def known_participant(root: Path, text: str) -> str:
    """The id as the dataset spells it. A lookalike is not taken for it."""
    known = known_ids(root) | set(listed_ids(root))
    if (who := str(text).strip().removeprefix("sub-")) in known:
        return who
    twins = [each for each in known if id_key(each) == id_key(checked_label(who, "participant"))]
    hint = f"Did you mean {min(twins)}?" if twins else f"It has: {some(known) or 'nobody'}."
    raise InputError(f"{root} has no participant {who}. {hint}")


def all_files(root: Path) -> Iterator[Path]:
    """Every file, link and empty folder, apart from locks and hidden folders such as Git's."""
    for folder, folders, files in root.walk():
        if not (folders or files) and folder != root:
            yield folder
        folders[:] = sorted(
            name
            for name in folders
            if folder / name not in (root / LOCKS, root / STAGE)
            and (name[0] != "." or owner(root, folder))
        )
        yield from (folder / name for name in sorted(files))


def owner(root: Path, path: Path) -> str | None:
    """The participant whom a file's path names first."""
    return entity(path.relative_to(root).as_posix(), "sub")


def files_of(root: Path, who: str) -> list[Path]:
    """Their folder's files, their journals, and whatever else is named after them."""
    return [path for path in all_files(root) if owner(root, path) == who]


def with_id(text: str, old: str, new: str) -> str:
    return re.sub(f"(?<![0-9A-Za-z])sub-{re.escape(old)}(?![0-9A-Za-z])", f"sub-{new}", text)


def sittings_of(dataset: Dataset, who: str | None = None) -> Iterator[RecordedSitting]:
    """The journals that can be read, of one participant or of all."""
    for stem in journal_stems(dataset.root):
        if who in (None, entity(stem, "sub")):
            with suppress(InputError):
                yield RecordedSitting.read(dataset.root, stem, dataset.simulated)


def run_hashes(dataset: Dataset, who: str | None = None) -> dict[Path, str]:
    """What each run is known by under any name: as recorded, or else as its file stands."""
    hashes = {
        run.path: hash_of(run) for each in sittings_of(dataset, who) for run in each.runs.values()
    }
    for events in events_files(dataset.root, who or "*"):
        if events not in hashes:
            with suppress(DamagedSidecarError):
                hashes[events] = run_hash(read_sidecar(events)["Unbraid"], events.read_bytes())
    return hashes


def hash_of(run: RecordedRun) -> str:
    return run_hash(run.about(), run.text())


def relabel_shared(change: Change, old: str, new: str | None) -> None:
    """Give a participant's lines in the shared files the id `new`, or with None delete them."""
    root = change.root
    _relabel_listing(change, old, new)
    for path in root.glob(PHENOTYPES):
        header, *rows = read_lines(path)
        kept = (with_id(row, old, new) if new else row for row in rows if new or id_in(row) != old)
        change.write(path, as_bytes([header, *kept]))
    if (path := root / TRUTH).exists():
        lines = decode(path.read_bytes()).splitlines()
        own = [line for line in lines if line.startswith(f"{old},")]
        if new and own and any(line.startswith(f"{new},") for line in lines):
            raise InputError(f"{old} and {new} are different simulated listeners in {path}.")
        renamed = [new + line.removeprefix(old) for line in own] if new else []
        change.write(path, as_bytes([*(line for line in lines if line not in own), *renamed]))
    for path in (root / STUDIES).glob("*.enrolled.txt"):
        if old in (roll := path.read_text(encoding="utf-8").split()):
            # The place stays, since the places after it decide whose keys are exchanged.
            roll[roll.index(old)] = new if new and new not in roll else VACANT
            change.write(path, as_bytes(roll))
    with suppress(OSError, ValueError, KeyError, TypeError):  # `simulate` lists what it wrote
        record = json.loads((root / RECORD).read_bytes())
        record["files"] = [name for name in record["files"] if entity(name, "sub") != old]
        if "sha256" in record:
            record["sha256"] = {name: record["sha256"][name] for name in record["files"]}
        change.write(root / RECORD, json_bytes(record))


def _relabel_listing(change: Change, old: str, new: str | None) -> None:
    path = change.root / PARTICIPANTS
    header, *rows = read_lines(path)
    # A row typed as 7 is about 007, unless the dataset has both.
    others = known_ids(change.root) - {old}
    own = [row for row in rows if id_key(id_in(row)) == id_key(old) and id_in(row) not in others]
    if not own:
        return
    if new is None:
        change.write(path, as_bytes([header, *(row for row in rows if row not in own)]))
        return
    own += [row for row in rows if id_in(row) == new]
    cells = [f"sub-{new}"]
    for at, name in enumerate(header.split("\t")[1:], 1):
        typed = {cell for row in own for cell in row.split("\t")[at : at + 1]} - {"", "n/a"}
        if len(typed) > 1:
            raise InputError(
                f"{path} gives {old} and {new} different values of {name}: {some(typed)}. "
                "If they are one person, make the rows agree first."
            )
        cells.append(min(typed, default="n/a"))
    cells += own[0].split("\t")[len(cells) :]
    rows[rows.index(own[0])] = joined = "\t".join(cells)
    kept = dict.fromkeys(row for row in rows if row not in own or row == joined)
    change.write(path, as_bytes([header, *kept]))
