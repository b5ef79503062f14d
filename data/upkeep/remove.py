"""Withdrawn consent."""

from contextlib import suppress
from pathlib import Path

from ...errors import InputError
from ..bids.dataset import Dataset
from ..bids.names import TONES, entity, known_ids, names_in, some
from ..bids.runs import DamagedSidecarError, events_files, read_sidecar
from ..bids.tone_store import tones_named_in
from ..bids.withdrawals import WITHDRAWN, id_hash, launch_hash, read_withdrawn, withdrawn_text
from ..io.results import RECORD, clear_scratch
from .belongings import (
    all_files,
    files_of,
    known_participant,
    owner,
    relabel_shared,
    run_hashes,
    sittings_of,
    with_id,
)
from .done import Done


def remove_participant(dataset: Path | str, participant: str, *, yes: bool = False) -> Done:
    """Delete everything of one participant's from a dataset, journals included.

    Only hashes stay, by which `import_files` and `merge_datasets` leave them out later.

    Parameters
    ----------
    dataset
        The dataset's folder.
    participant
        The id, spelled as in the dataset.
    yes
        Confirms it. Otherwise the error names what would be deleted.

    Examples
    --------
    >>> remove_participant("study", "007", yes=True)  # doctest: +SKIP
    Removed participant 007 from study: 3 file(s) deleted.
    """
    found = Dataset.existing(dataset)
    root = found.root
    with found.changing() as change:
        who = known_participant(root, participant)
        found.check_idle(known_ids(root))  # any sitting may be about to name a tone table
        hashes = run_hashes(found)
        ids = [who, *_earlier_ids(root, who, hashes)]
        files = [path for each in ids for path in files_of(root, each)]
        if not yes:
            names = some(path.name for path in files) or "their row of participants.tsv"
            raise InputError(
                f"this would delete participant {who} for good: {names}. Add --yes to go ahead."
            )
        sources = {each: _import_sources(found, each) for each in ids}
        own = {known_as for path, known_as in hashes.items() if owner(root, path) in ids}
        copies = [p for p, each in hashes.items() if each in own and owner(root, p) not in ids]
        own -= {hashes[path] for path in copies}
        launches = {launch for each in sources.values() for launch in each}
        withdrawn = read_withdrawn(root) | own | launches | {id_hash(who)}
        change.write(root / WITHDRAWN, withdrawn_text(withdrawn))
        links = [str(path.resolve()) for path in files if path.is_symlink()]
        for path in *files, *_own_tones(root, files):
            change.delete(path)
        relabel_shared(change, who, None)
    if ids[1:]:
        with found.changing() as change:
            relabel_shared(change, ids[1], None)
    for each in ids:
        found.forget_lock(each)
    clear_scratch(root.absolute().parent)  # where a killed merge or export leaves its copy

    elsewhere = {name for each in sources.values() for name in each.values()} | {*links}
    elsewhere |= _mentions(root, who)
    elsewhere |= {"Git's history"} if (root / ".git").exists() else set()
    notes = [f"Their journals under the earlier id {each} went too." for each in ids[1:]]
    if copies:
        notes.append(f"Caution: the same trials are still in {some(p.name for p in copies)}.")
    notes.append(
        "Delete their data yourself from backups, exports and results"
        + (f", and from: {some(elsewhere)}." if elsewhere else ".")
    )
    summary = f"Removed participant {who} from {root}: {len(files):,} file(s) deleted."
    return Done(root, summary, tuple(notes))


def _mentions(root: Path, who: str) -> set[str]:
    """Results that were saved inside the dataset, and the user's own tables that name `who`."""
    found = set()
    for path in (path for path in all_files(root) if path.is_file() and not owner(root, path)):
        if path.name == RECORD and path.parent != root:
            found.add(str(path.parent))
        elif path.suffix in (".tsv", ".csv", ".txt", ".bak", "") and path.parent != root / TONES:
            text = path.read_bytes().replace(b"\0", b"").decode("latin-1")
            found |= {str(path)} if with_id(text, who, "") != text else set()
    return found


def _earlier_ids(root: Path, who: str, hashes: dict[Path, str]) -> list[str]:
    """The id under which their journals stayed behind, if their folder was renamed by hand."""
    own = {known_as for path, known_as in hashes.items() if owner(root, path) == who}
    ids = {str(owner(root, path)) for path, known_as in hashes.items() if known_as in own}
    return [each for each in sorted(ids - {who}) if not events_files(root, each)][:1]


def _import_sources(dataset: Dataset, who: str) -> dict[str, str]:
    """The hash of each launch that was imported, and the name of its file."""
    abouts = {r.path: r.about() for each in sittings_of(dataset, who) for r in each.runs.values()}
    for events in events_files(dataset.root, who):
        with suppress(DamagedSidecarError):
            abouts.setdefault(events, read_sidecar(events)["Unbraid"])
    return {
        launch_hash(source.get("Participant", who), entity(path.name, "ses"), source["Date"]): (
            source["File"]
        )
        for path, about in abouts.items()
        if "File" in (source := about.get("Imported", {}))
    }


def _own_tones(root: Path, files: list[Path]) -> list[Path]:
    """The tone tables that nobody else's trials name. An adjustment's give its answer away."""
    named: set[str] = set()
    for path in set(all_files(root)) - set(files):
        if ("_events" in path.name or path.suffix == ".journal") and path.is_file():
            named |= tones_named_in(path.read_bytes())
    stored = (f"{TONES}/{name}" for name in names_in(root / TONES))
    return [
        root / name
        for name in tones_named_in(" ".join(stored).encode()) - named
        if (root / name).exists()
    ]
