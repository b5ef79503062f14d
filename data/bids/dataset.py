"""The files that a dataset's participants share. Several sittings may run at once."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from ...errors import InputError, located
from ..io.durable import replacing, write_whole
from ..io.results import write_json
from ..io.text import decode
from ..study import Study, read_study
from . import DATASET_FORMAT, task_label

MARK = "sourcedata/unbraid.json"


def study_copy(root: Path, study_name: str) -> Path:
    """Where a dataset keeps the study file that its first participant was run with."""
    return root / "sourcedata/studies" / f"{task_label(study_name).lower()}.toml"


@dataclass(frozen=True)
class Dataset:
    """`sync` is off only where a power cut could lose nothing that cannot be made again."""

    root: Path
    simulated: bool
    sync: bool = True

    def check(self) -> None:
        """Refuse a folder that holds something else, or the other kind of participant."""
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root} is a file. Give a folder for the dataset.")
        # Listed first: a dataset being made elsewhere gets its mark before anything else.
        entries = [path.name for path in self.root.glob("[!.]*") if path.name != "sourcedata"]
        if not (self.root / MARK).exists():
            if entries:
                raise InputError(
                    f"{self.root} holds {min(entries)} and is not an unbraid dataset. "
                    "Give a new or empty folder."
                )
            return
        try:
            mark = json.loads((self.root / MARK).read_bytes())
            newer, simulated = mark["format"] > DATASET_FORMAT, mark["simulated"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.root / MARK} is damaged. Restore it from a backup.") from None
        if newer:
            raise InputError(f"{self.root} is from a newer unbraid. Upgrade to add to it.")
        if simulated != self.simulated:
            raise InputError(
                f"{self.root} holds {'simulated listeners' if simulated else 'real participants'}, "
                "and the two kinds never share a dataset. Give another folder."
            )

    @contextmanager
    def reserved_for(self, participant: str) -> Iterator[None]:
        """Keep other processes off this participant. The system frees the lock after a kill."""
        lock = self._lock(f"sub-{participant.lower()}")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"participant {participant} is being run by another process. Close that one first."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def shared_lock(self) -> FileLock:
        return self._lock("dataset")

    def check_study(self, study: Study) -> None:
        copy = study_copy(self.root, study.name)
        if not copy.exists() or copy.read_bytes() == study.text.encode():
            return
        if read_study(copy).sha256 != study.sha256:
            raise InputError(
                f"the study '{study.name}' has changed since this dataset began. Go on with the "
                f"copy in {copy}, or give the changed study another name."
            )

    def check_participant(self, participant: str) -> None:
        for known in self._participants()[1]:
            if known != f"sub-{participant}" and known.lower() == f"sub-{participant.lower()}":
                raise InputError(
                    f"{self.root} already has {known}, which differs from '{participant}' only in "
                    "letter case. Spell them alike if they are one listener, or choose another id."
                )

    def admit(self, participant: str, name: str) -> None:
        """Make the dataset if it is new, and list the participant. Users' columns are kept."""
        with self.shared_lock():
            self.check()
            self._describe(name)
            lines, known = self._participants()
            if f"sub-{participant}" not in known:
                blanks = ["n/a"] * lines[0].count("\t")
                lines.append("\t".join([f"sub-{participant}", *blanks]))
                self._write("participants.tsv", "\n".join(lines) + "\n")

    def enrol(self, participant: str, study: Study) -> int:
        """Fix the study, and return the participant's place among those who began it, from 0."""
        copy = study_copy(self.root, study.name)
        roll = copy.with_suffix(".enrolled.txt")
        with self.shared_lock():
            self.check_study(study)
            if not copy.exists():
                write_whole(copy, study.text.encode(), self.sync)
            enrolled = roll.read_text(encoding="utf-8").split() if roll.exists() else []
            if participant not in enrolled:
                enrolled.append(participant)
                write_whole(roll, "\n".join([*enrolled, ""]).encode(), self.sync)
        return enrolled.index(participant)

    def _participants(self) -> tuple[list[str], list[str]]:
        """The lines of participants.tsv as they stand, and the ids in them."""
        path = self.root / "participants.tsv"
        if not path.exists():
            return ["participant_id"], []
        with located(path):
            lines = [line for line in decode(path.read_bytes()).splitlines() if line.strip()]
            first, *ids = [line.split("\t")[0].strip(' "') for line in lines or [""]]
            if first != "participant_id":
                raise InputError("it must be tab-separated, and begin with participant_id.")
        return lines, ids

    def _describe(self, name: str) -> None:
        who = "Simulated listeners, not people," if self.simulated else "Listeners"
        documents = {
            MARK: {"format": DATASET_FORMAT, "simulated": self.simulated},
            "dataset_description.json": {
                "Name": f"{name} (simulated listeners)" if self.simulated else name,
                "BIDSVersion": "1.10.0",
                "DatasetType": "raw",
                "GeneratedBy": [{"Name": "unbraid", "Version": version("unbraid")}],
            },
        }
        for relative, content in documents.items():
            if not (self.root / relative).exists():
                with replacing(self.root / relative, self.sync) as draft:
                    write_json(content, draft)
        texts = {
            "README": f"{who} in auditory streaming studies, beginning with '{name}'.\n"
            "Each events file has one row a trial. The tones played are in sourcedata/tones.\n",
            ".bidsignore": "truth.csv\nprovenance.json\n",
        }
        for relative, text in texts.items():
            if not any(self.root.glob(f"{relative}*")):
                self._write(relative, text)

    def _write(self, relative: str, text: str) -> None:
        write_whole(self.root / relative, text.encode(), self.sync)

    def _lock(self, name: str) -> FileLock:
        (self.root / "sourcedata/locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "sourcedata/locks" / f"{name}.lock")
