"""One participant's sitting in a dataset: its journal, and the events files that follow it."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

from ...errors import InputError
from ...stimuli.trials import Trial
from .. import bids
from ..io.durable import write_whole
from ..study import Study
from .dataset import Dataset
from .journal import Entry, Journal, read_journal
from .records import TrialRecord

RESERVE_BYTES = 256 * 1024
NO_ROOM = errno.ENOSPC, errno.EDQUOT
RIG_COLUMNS = "dropouts", "late_s", "sound_sha256"


@dataclass(frozen=True)
class Sitting:
    """Who sits. A pilot is never resumed: each one is a new sitting."""

    participant: str
    session: str | None = None
    pilot: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "participant", bids.checked_label(self.participant, "participant"))
        if self.session is not None:
            object.__setattr__(self, "session", bids.checked_label(str(self.session), "session"))


@contextmanager
def open_recorder(dataset: Dataset, study: Study, sitting: Sitting) -> Iterator["Recorder"]:
    """Lock the participant, and refuse a sitting that may not go ahead."""
    dataset.check()
    try:
        with dataset.reserved_for(sitting.participant):
            recorder = Recorder(dataset, study, sitting)
            try:
                yield recorder
            finally:
                recorder.close()
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise InputError(
            f"{dataset.root}: the disk is full. Every finished trial is saved. "
            "Free some space, and run the same command to go on."
        ) from None


class Recorder:
    """`earlier` holds the trials of previous runs. Nothing new is written before `begin`."""

    def __init__(self, dataset: Dataset, study: Study, sitting: Sitting) -> None:
        self.dataset, self.study, self.sitting = dataset, study, sitting
        self._stem = self._choose_stem()
        path = dataset.root / "sourcedata/journals" / f"{self._stem}.journal"
        self._journal, self._reserve = Journal(path, dataset.sync), path.with_suffix(".reserve")
        self._events: bids.EventsFile | None = None
        self._has_rows = self._in_step = False

        entries = read_journal(path) if path.exists() else []
        self._starts = {e["start"]["run"]: e["start"] for e in entries if "start" in e}
        runs: dict[int, list[TrialRecord]] = {}
        for entry in entries:
            if "trial" in entry:
                runs.setdefault(entry["run"], []).append(TrialRecord.from_entry(entry["trial"]))
        self.earlier = [record for records in runs.values() for record in records]
        self.run = len(runs) + 1
        finished = any("finished" in entry for entry in entries)
        self._restore_events(runs, finished)
        self._refuse_conflicts(finished)

    def begin(self, about: Mapping[str, Any]) -> bool:
        """Start a run. Returns whether this participant's two answer keys are exchanged."""
        study, sitting = self.study, self.sitting
        self.dataset.admit(sitting.participant, study.name)
        place = 0 if sitting.pilot else self.dataset.enrol(sitting.participant, study)
        swapped = study.sitting.counterbalance_keys and place % 2 == 1
        if self._starts:
            swapped = self._starts[1]["keys_swapped"]
        if self.dataset.sync:
            # Random, so that a compressing file system really sets the room aside.
            write_whole(self._reserve, os.urandom(RESERVE_BYTES))
        start = {
            "run": self.run,
            "study": study.name,
            "study_sha256": study.sha256,
            "study_text": study.text,
            "seed": sitting.seed,
            "keys_swapped": swapped,
            "columns": bids.event_columns(study.task, study.condition_columns),
            "condition_columns": study.condition_columns,
            "practice": [study.sitting.practice_trials, study.sitting.practice_pass_share],
            "about": about,
        }
        self._journal.append({"start": start})
        self._starts[self.run], self._events = start, self._events_file(start)
        return swapped

    def store(self, trial: Trial) -> dict[str, Any]:
        """Save the tones before they are played, and return the columns that name them."""
        return bids.trial_columns(self.dataset.root, trial, self.dataset.sync)

    def add(self, record: TrialRecord) -> None:
        assert self._events is not None
        self._in_step = False
        self._append({"run": self.run, "trial": record.as_entry()})
        if self._has_rows:
            self._events.append(record.as_row())
        else:
            self._events.write([record.as_row()], ending=None)
        self._has_rows = self._in_step = True

    def finish(self) -> None:
        self._append({"finished": True})
        # With no rows, the last run was killed between its last trial and this entry.
        if last := self._starts.get(self.run if self._has_rows else self.run - 1):
            self._in_step = False
            self._events_file(last).describe("finished")

    def close(self) -> None:
        self._reserve.unlink(missing_ok=True)
        if self._events and self._in_step:
            self._events.describe("stopped")

    def _append(self, entry: Entry) -> None:
        try:
            self._journal.append(entry)
        except OSError as error:
            if error.errno in NO_ROOM:  # the reserve makes room for the answer just given
                self._reserve.unlink(missing_ok=True)
                self._journal.append(entry)
            raise

    def _choose_stem(self) -> str:
        stem = bids.sitting_stem(self.sitting.participant, self.sitting.session, self.study.name)
        if not self.sitting.pilot:
            return stem
        pilots = (f"{stem}_acq-pilot{number}" for number in count(1))
        journals = self.dataset.root / "sourcedata/journals"
        return next(each for each in pilots if not (journals / f"{each}.journal").exists())

    def _events_file(self, start: Entry) -> bids.EventsFile:
        about = {
            "Study": start["study"],
            "StudySHA256": start["study_sha256"],
            "ConditionColumns": start["condition_columns"],
            "Simulated": self.dataset.simulated,
            "Pilot": self.sitting.pilot,
            "Seed": start["seed"],
            "KeysSwapped": start["keys_swapped"],
            "PracticeTrials": start["practice"][0],
            "PracticePassShare": start["practice"][1],
            "Run": start["about"],
        }
        columns = [*start["columns"], *(() if self.dataset.simulated else RIG_COLUMNS)]
        path = bids.events_path(self.dataset.root, self._stem, start["run"])
        return bids.EventsFile(path, columns, about, self.dataset.sync)

    def _restore_events(self, runs: Mapping[int, list[TrialRecord]], finished: bool) -> None:
        """Write again the files of runs that were cut off. Those that were closed are left."""
        for run, records in runs.items():
            events = self._events_file(self._starts[run])
            ending = "finished" if finished and run == len(runs) else "stopped"
            exists = events.path.exists() and events.path.with_suffix(".json").exists()
            stated = bids.read_run(self.dataset.root, events.path).ending if exists else None
            if stated is None:
                events.write((record.as_row() for record in records), ending)
            elif stated != ending:
                events.describe(ending)

    def _refuse_conflicts(self, finished: bool) -> None:
        sitting, name = self.sitting, self.study.name
        self.dataset.check_participant(sitting.participant)
        if finished:
            raise InputError(
                f"participant {sitting.participant} has already finished '{name}'. "
                "Check the id, or give a new --session to run them again."
            )
        if not sitting.pilot:
            self.dataset.check_study(self.study)
        if (first := self._starts.get(1)) and not self.study.means(first["study_text"]):
            raise InputError(
                f"the study '{name}' has changed since participant {sitting.participant} began. "
                "Go on with the study file and the version of unbraid that the journal names."
            )
        if first and first["seed"] != sitting.seed:
            raise InputError(f"this sitting began with --seed {first['seed']}. Give the same one.")
        if (events := bids.events_path(self.dataset.root, self._stem, self.run)).exists():
            raise InputError(
                f"{events} exists, but is not in the journal {self._journal.path}. "
                "Restore the journal, or give another --participant or --session."
            )
        folder = self.dataset.root / f"sub-{sitting.participant}"
        for other in folder.glob("ses-*") if sitting.session else ():
            if other.name != f"ses-{sitting.session}" and other.name.lower() == (
                f"ses-{sitting.session}".lower()
            ):
                raise InputError(f"{other} differs from this session only in letter case.")
