"""Datasets in BIDS: one events file a run, one row a trial, with the tones that were played."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...stimuli.tasks import ADJUST, HELD_KEYS, ORDER, STREAM_REPORT, Task
from ...stimuli.tones import ToneSequence
from ...stimuli.trials import Trial
from ..io.durable import append_whole, replacing, write_whole
from ..io.results import write_json
from ..io.tables import write_table

DATASET_FORMAT = 1
TONES_COLUMNS = "tones_file", "tones_file_2"
MAX_LABEL = 40

COLUMN_MEANINGS = {
    "onset": "Measured start of the sound, from the start of the run.",
    "duration": "Length of the sound as far as it was played, or of the whole adjustment.",
    "trial_type": "The task: stream-report, order, held-keys or adjust.",
    "phase": "practice, main or catch. Only main trials are analysed.",
    "trial_number": "Counts from 1 within the phase. A trial played again keeps its number.",
    "status": "ok, dropout or interrupted. Only ok trials are analysed; the others were repeated.",
    "tones_file": "Tone table of the first sequence, relative to the dataset.",
    "tones_file_2": "Tone table of the second sequence, relative to the dataset.",
    "different": "1 if the two sequences differed in order, and 0 if not.",
    "order_groups": "Labels of the tones whose sharing a stream makes the order audible.",
    "response": "one or two streams; same or different order; n/a if there was no answer. "
    "With held keys: the report held longest in the second half.",
    "expected": "The right answer, where there is one.",
    "response_time": "From the sound's onset to the answer. Answers count once the sound is over.",
    "key": "The key that gave the answer.",
    "early_presses": "Presses of an answer key during the sound, which were ignored.",
    "report_times_s": "Seconds from the sound's onset at which the held report changed.",
    "report_states": "The report from each of those times: one, two, or none (no key, or both).",
    "threshold_soa_s": "The onset interval at which the listener said that the tones split.",
    "heard_soas_s": "The onset interval of each package played. tones_file holds the last.",
    "dropouts": "Underruns during the sound, or 1 if the clock slipped or the process froze.",
    "late_s": "How long after its planned time the sound began.",
    "sound_sha256": "Hash of the float32 stereo samples sent to the sound card (the last package).",
    "source_line": "The line of the imported file.",
}
UNITS = {"s": "s", "hz": "Hz", "st": "semitones", "db": "dB", "deg": "degrees"}

_ANSWER_COLUMNS = "response", "expected", "response_time", "key", "early_presses"
_TASK_COLUMNS = {
    STREAM_REPORT: _ANSWER_COLUMNS,
    ORDER: ("tones_file_2", "different", "order_groups", *_ANSWER_COLUMNS),
    HELD_KEYS: ("report_times_s", "report_states", "response", "expected"),
    ADJUST: ("threshold_soa_s", "heard_soas_s", *_ANSWER_COLUMNS),
}
_NOT_ONE_NUMBER = {"report_times_s", "heard_soas_s"}


@dataclass(frozen=True)
class Run:
    """One events file, and what its sidecar says about it.

    `ending` is "finished" in a sitting's last run, "stopped" in one that was left unfinished,
    and None in one that is in progress or was killed.
    """

    participant: str
    events: Path
    condition_columns: tuple[str, ...]
    simulated: bool
    study: str = ""
    session: str | None = None
    pilot: bool = False
    ending: str | None = "finished"
    pass_share: float | None = None
    practice_trials: int = 0


def checked_label(text: str, what: str) -> str:
    """An id that BIDS allows, and that cannot lead a path anywhere."""
    label = text.strip().removeprefix({"participant": "sub-", "session": "ses-"}[what])
    if not re.fullmatch(f"[0-9A-Za-z]{{1,{MAX_LABEL}}}", label):
        raise InputError(
            f"the {what} id {text!r} must be 1 to {MAX_LABEL} letters (a to z) and digits."
        )
    if what == "participant" and label.lower() == "group":
        raise InputError("'group' names the population in results. Choose another participant id.")
    return label


def task_label(study_name: str) -> str:
    return re.sub(r"[^0-9A-Za-z]", "", study_name) or "streaming"


def sitting_stem(participant: str, session: str | None, study_name: str) -> str:
    session_part = f"_ses-{session}" if session else ""
    return f"sub-{participant}{session_part}_task-{task_label(study_name)}"


def events_path(root: Path, stem: str, run: int) -> Path:
    folders = [part for part in stem.split("_") if part.startswith(("sub-", "ses-"))]
    return root.joinpath(*folders, "beh", f"{stem}_run-{run}_events.tsv")


def event_columns(task: Task, condition_columns: Iterable[str]) -> list[str]:
    first = "onset", "duration", "trial_type", "phase", "trial_number", "status"
    return [*first, *condition_columns, "tones_file", *_TASK_COLUMNS[task]]


def trial_columns(root: Path, trial: Trial, sync: bool = False) -> dict[str, Any]:
    """The columns that let a fit rebuild `trial`. Stores its tone tables in the dataset."""
    columns: dict[str, Any] = {"trial_type": str(trial.task)}
    for column, tones in zip(TONES_COLUMNS, trial.sequences, strict=False):
        columns[column] = _store_tones(root, tones, sync)
    if trial.task is ORDER:
        columns["different"] = int(trial.different)
        columns["order_groups"] = " ".join("+".join(group) for group in trial.order_groups)
    return columns


@dataclass(frozen=True)
class EventsFile:
    """An events file that can grow a row at a time. `about` goes in its sidecar."""

    path: Path
    columns: Sequence[str]
    about: Mapping[str, Any]
    sync: bool = False

    def write(self, rows: Iterable[Mapping[str, Any]], ending: str | None) -> None:
        header = {column: column for column in self.columns}
        write_whole(self.path, self._lines([header, *rows]), self.sync)
        self.describe(ending)

    def append(self, row: Mapping[str, Any]) -> None:
        append_whole(self.path, self._lines([row]), self.sync)

    def describe(self, ending: str | None) -> None:
        sidecar: dict[str, Any] = {"TaskName": task_label(self.about["Study"])}
        for column in self.columns:
            meaning = COLUMN_MEANINGS.get(column, f"The study file's {column}.")
            unit = next((UNITS[part] for part in column.split("_")[1:] if part in UNITS), None)
            units = {"Units": unit} if unit and column not in _NOT_ONE_NUMBER else {}
            if column not in ("onset", "duration", "response_time"):  # BIDS defines these
                sidecar[column] = {"Description": meaning} | units
        sidecar["Unbraid"] = {"Format": DATASET_FORMAT, **self.about, "Ending": ending}
        with replacing(self.path.with_suffix(".json"), self.sync) as draft:
            write_json(sidecar, draft)

    def _lines(self, rows: Iterable[Mapping[str, Any]]) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        writer.writerows([_cell(row.get(column)) for column in self.columns] for row in rows)
        return text.getvalue().encode()


def read_run(root: Path, events: Path) -> Run:
    sidecar = events.with_suffix(".json")
    try:
        ours = json.loads(sidecar.read_bytes())["Unbraid"]
        if ours["Format"] > DATASET_FORMAT:
            raise InputError(f"{sidecar}: it is from a newer unbraid. Upgrade to read it.")
        subject, below = events.relative_to(root).parts[:2]
        # Imported runs lack the keys that are read with `get`.
        return Run(
            subject.removeprefix("sub-"),
            events,
            tuple(ours["ConditionColumns"]),
            ours["Simulated"],
            ours["Study"],
            below.removeprefix("ses-") if below.startswith("ses-") else None,
            ours.get("Pilot", False),
            ours["Ending"],
            ours.get("PracticePassShare"),
            ours.get("PracticeTrials", 0),
        )
    except (OSError, UnicodeError, json.JSONDecodeError, KeyError, TypeError):
        raise InputError(
            f"{sidecar}: it is missing, damaged or not from unbraid. If the sitting was cut off, "
            "running its command again restores it."
        ) from None


def find_runs(root: Path) -> Iterator[Run]:
    paths = sorted(root.glob("sub-*/**/beh/sub-*_events.tsv"), key=_in_run_order)
    if not paths:
        raise InputError(
            f"{root}: this folder has no sub-*/beh/*_events.tsv. Give a dataset or a trial table."
        )
    return (read_run(root, events) for events in paths)


def _in_run_order(path: Path) -> str:
    return re.sub(r"(?<=_run-)\d+", lambda number: number[0].zfill(9), path.as_posix())


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        value = " ".join(map(str, value)) or None
    if isinstance(value, str) and value.startswith(tuple("=+-@")):
        return f"'{value}"  # as in tables.write_table, so that no spreadsheet runs it
    return "n/a" if value is None else value


def _store_tones(root: Path, tones: ToneSequence, sync: bool) -> str:
    relative = f"sourcedata/tones/{tones.sha256[:16]}.csv"
    if not (root / relative).exists():
        with replacing(root / relative, sync) as draft:
            write_table(tones.to_frame(), draft)
    return relative
