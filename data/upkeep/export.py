"""A copy to publish."""

import json
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError, located
from ..bids.audit import Kind, audit
from ..bids.columns import COLUMN_MEANINGS
from ..bids.dataset import Dataset
from ..bids.names import PARTICIPANTS, STUDIES, TRUTH, names_in, some
from ..bids.participants import ID_COLUMN, as_bytes, id_in, read_lines
from ..bids.recorded import seal
from ..bids.rows import as_text, from_text
from ..bids.runs import DamagedSidecarError, Run, read_sidecar
from ..bids.tone_store import tones_named_in
from ..io.durable import write_whole
from ..io.results import RECORD, Provenance, json_bytes, result_folder
from ..io.text import decode
from .belongings import all_files, owner
from .done import Done
from .merge import check_empty, check_outside
from .private import DATE, is_private, without_private

_DOCUMENTS = "README*", "CHANGES", "LICENSE*", "CITATION.cff", "dataset_description.json"
_DATED_SESSION = re.compile(r"(19|20)\d\d(0\d|1[0-2])[0-3]\d|[0-3]\d[0-3]\d20\d\d")
# What the sidecar's `Run` says of the computer, beside the keys that `is_private` knows.
_MACHINE_KEYS = "started", "trigger_port", "system"
_VERSION_KEYS = "software", "psychopy", "psychtoolbox"


def export_dataset(
    dataset: Path | str,
    folder: Path | str,
    *,
    keep: Collection[str] = (),
    drop: Collection[str] = (),
    accept_edits: bool = False,
) -> Done:
    """Write a copy to publish, with no journals, pilots, dates, times of day or machine names.

    Parameters
    ----------
    dataset
        The dataset's folder.
    folder
        A new folder, or an earlier export that has not been edited.
    keep, drop
        Columns to keep although they look private, and further columns to leave out. Both concern
        only columns that were imported or typed.
    accept_edits
        Export events files as they stand, although they differ from the journals or are gone.

    Examples
    --------
    >>> export_dataset("study", "public", drop=["notes"])  # doctest: +SKIP
    Exported 12 run(s) of 10 participant(s) to public.
    """
    source, folder = Dataset.existing(dataset), Path(folder)
    check_outside(folder, root := source.root)
    if not (folder / RECORD).exists():
        check_empty(folder)
    (found := audit(root, thorough=True)).refuse_unusable()
    for problem in found.problems:
        if problem.kind is Kind.TONES:
            raise InputError(f"{root}: {problem} Restore it from a backup.")
        if problem.kind in (Kind.EDITED, Kind.MISSING, Kind.STRAY) and not accept_edits:
            raise InputError(f"{root}: {problem} To publish it so, add --accept-edits.")
    if not (runs := [run for run in found.runs if not run.pilot]):
        raise InputError(f"{root} holds only pilots, which are not exported.")

    with result_folder(folder, Provenance("dataset export", {}, None, None, inputs=[root])) as new:
        keep, drop = ([each] if isinstance(each, str) else each for each in (keep, drop))
        notes = _Export(source, new, runs, keep, drop).write()
    if n_pilots := len(found.runs) - len(runs):
        notes.append(f"Left out {n_pilots:,} pilot run(s).")
    size = f"{len(runs):,} run(s) of {len({run.participant for run in runs}):,} participant(s)"
    return Done(folder, f"Exported {size} to {folder}.", (*found.notes, *notes))


class _Export:
    """Writes only what it knows to be fit to publish, and names the rest."""

    def __init__(
        self,
        source: Dataset,
        new: Path,
        runs: Sequence[Run],
        keep: Collection[str],
        drop: Collection[str],
    ) -> None:
        self.source, self.new, self.runs = source, new, runs
        self.keep, self.drop = ({name.lower() for name in names} for names in (keep, drop))
        self.notes: list[str] = []
        # Whether each column that unbraid did not make is left out, from all files alike.
        self.is_dropped: dict[str, bool] = {}
        self.tones: set[str] = set()

    def write(self) -> list[str]:
        root, people = self.source.root, self._people()
        self._judge(*people, own=[ID_COLUMN])
        for run in self.runs:
            with located(run.events):
                self._judge(*from_text(run.read_bytes()), own=_own_columns(run))
        if unknown := (self.keep | self.drop) - self.is_dropped.keys():
            raise InputError(
                f"there is no imported or typed column '{min(unknown)}'. "
                f"They are: {', '.join(sorted(self.is_dropped)) or 'none'}."
            )
        for run in self.runs:
            self._write_run(run)
        self._write_people(*people)
        documents = [path for name in _DOCUMENTS for path in root.glob(name)]
        documents += (root / STUDIES).glob("*.toml")
        played = [*(root / name for name in self.tones), *(root / STUDIES).glob("*/*")]
        for path in filter(Path.is_file, [*documents, *played]):
            (target := self.new / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
        copy = Dataset(self.new, self.source.simulated)
        for relative, content in copy.missing_documents(self.runs[0].study).items():
            write_whole(self.new / relative, content, sync=False)
        self._report(documents)
        return list(dict.fromkeys(self.notes))

    def _people(self) -> tuple[list[str], list[dict[str, str]]]:
        header, rows = from_text(as_bytes(read_lines(self.source.root / PARTICIPANTS)))
        listed = {id_in(row.get(header[0], "")): row for row in rows}
        ids = dict.fromkeys(run.participant for run in self.runs)
        return [ID_COLUMN, *header[1:]], [
            listed.get(who, {}) | {ID_COLUMN: f"sub-{who}"} for who in ids
        ]

    def _judge(self, columns: list[str], rows: list[dict[str, str]], own: Collection[str]) -> None:
        for name in (name for name in columns if name not in own):
            key = name.lower()
            self.is_dropped[key] = key not in self.keep and (
                key in self.drop
                or self.is_dropped.get(key)
                or is_private(name, (row.get(name, "") for row in rows))
            )

    def _kept(self, names: Collection[str], own: Collection[str] = ()) -> list[str]:
        return [name for name in names if name in own or not self.is_dropped.get(name.lower())]

    def _write_run(self, run: Run) -> None:
        columns, rows = from_text(run.read_bytes())
        text = as_text(kept := self._kept(columns, _own_columns(run)), rows)
        self.tones |= tones_named_in(text)
        try:
            sidecar = read_sidecar(run.events)
        except DamagedSidecarError as error:
            raise InputError(f"{error} Or run `unbraid dataset repair`.") from None
        added = without_private({k: v for k, v in sidecar.items() if k not in columns})
        path = self._place(run)
        about = self._about(run) | {"Events": seal(path, text, len(rows))}
        described = {name: sidecar[name] for name in kept if name in sidecar}
        sidecar = {"TaskName": sidecar.get("TaskName")} | described | added | {"Unbraid": about}
        write_whole(path, text, sync=False)
        write_whole(path.with_suffix(".json"), json_bytes(sidecar), sync=False)

    def _place(self, run: Run) -> Path:
        """Sessions that are named by their dates are numbered instead."""
        name, session = run.events.name.partition("_")[2], run.session
        if session and _DATED_SESSION.search(session):
            own = {each.session or "" for each in self.runs if each.participant == run.participant}
            visit = f"visit{sorted(own, key=_year_first).index(session) + 1}"
            name, session = name.replace(f"ses-{session}", f"ses-{visit}"), visit
            self.notes.append("Sessions named by dates became visit1, visit2 and so on.")
        folder = self.new / f"sub-{run.participant}" / (f"ses-{session}" if session else "")
        return folder / "beh" / f"sub-{run.participant}_{name}"

    def _about(self, run: Run) -> dict[str, Any]:
        about = {**run.about, "Ending": run.ending or "stopped", "Exported": True}
        if run.imported:
            about["Imported"] = {"Assumed": about["Imported"].get("Assumed", {})}
            about["OtherColumns"] = self._kept(run.other_columns)
        if "Run" in about:
            # A version such as 2026.2.5 would be taken for a date.
            versions = {key: value for key, value in about["Run"].items() if key in _VERSION_KEYS}
            about["Run"] = _without_machine(without_private(about["Run"]) | versions)
        return about

    def _write_people(self, columns: list[str], rows: list[dict[str, str]]) -> None:
        root = self.source.root
        write_whole(self.new / PARTICIPANTS, as_text(self._kept(columns), rows), sync=False)
        if (path := root / "participants.json").exists():
            try:
                described = dict(json.loads(decode(path.read_bytes())))
            except (ValueError, TypeError) as error:
                raise InputError(f"{path} is not a JSON object: {error}.") from None
            kept = {name: described[name] for name in self._kept(described)}
            write_whole(self.new / path.name, json_bytes(kept), sync=False)
        if (root / TRUTH).exists():
            shutil.copyfile(root / TRUTH, self.new / TRUTH)

    def _report(self, documents: list[Path]) -> None:
        root = self.source.root
        for verdict, is_dropped in ("Left out the columns", True), ("Check the columns", False):
            if names := sorted(name for name, own in self.is_dropped.items() if own == is_dropped):
                option = "--keep keeps one" if is_dropped else "--drop leaves one out"
                self.notes.append(f"{verdict} {', '.join(names)} ({option}).")
        for path in documents:
            if path.is_file() and DATE.search(path.read_bytes().decode(errors="replace")):
                self.notes.append(f"Caution: {path.name} was copied as typed, and holds a date.")
        others = {
            path.relative_to(root).parts[0] if not owner(root, path) else path.name
            for path in filter(Path.is_file, all_files(root))
            if not path.match("beh/*_events.*")
        }
        others -= {*names_in(self.new), RECORD}
        if others := {name for name in others if name[0] != "." and ".journal" not in name}:
            self.notes.append(f"Not copied: {some(others)}.")


def _own_columns(run: Run) -> set[str]:
    return {*COLUMN_MEANINGS, *run.condition_columns}


def _without_machine(entries: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_machine(value) if isinstance(value, dict) else value
        for key, value in entries.items()
        if key not in _MACHINE_KEYS
    }


def _year_first(session: str) -> str:
    """A key that sorts 20260131 and 31012026 by date."""
    return re.sub(r"^([0-3]\d)([01]\d)(20[2-9]\d)$", r"\3\2\1", session)
