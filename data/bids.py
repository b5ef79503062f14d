"""Datasets in BIDS: one events file a run, one row a trial, with the tones that were played."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..stimuli.tones import ToneSequence
from ..stimuli.trials import Task, Trial
from .results import write_json
from .study import Study, describe
from .tables import write_table

DATASET_FORMAT = 1
DESCRIPTION = "dataset_description.json"
TONES_COLUMNS = "tones_file", "tones_file_2"

COLUMN_MEANINGS = {
    "trial_type": "The task: stream-report or order.",
    "tones_file": "Tone table of the first sequence, relative to the dataset.",
    "tones_file_2": "Tone table of the second sequence, relative to the dataset.",
    "different": "1 if the two sequences differed in order, and 0 if not.",
    "order_groups": "Labels of the tones whose sharing a stream makes the order audible.",
    "response": "one or two streams; same or different order; n/a if there was no answer.",
}
UNITS = {"s": "s", "hz": "Hz", "st": "semitones", "db": "dB", "deg": "degrees"}


@dataclass(frozen=True)
class Run:
    """One events file, and what its sidecar says about it."""

    participant: str
    events: Path
    condition_columns: tuple[str, ...]
    simulated: bool


def write_description(root: Path, name: str, participants: Sequence[str], simulated: bool) -> None:
    who = "Simulated listeners, not people," if simulated else "Listeners"
    write_json(
        {
            "Name": f"{name} (simulated listeners)" if simulated else name,
            "BIDSVersion": "1.10.0",
            "DatasetType": "raw",
            "GeneratedBy": [{"Name": "unbraid", "Version": version("unbraid")}],
        },
        root / DESCRIPTION,
    )
    (root / "README").write_text(
        f"{who} in the auditory streaming study '{name}'.\n"
        "Each events file has one row a trial. The tones played are in sourcedata/tones.\n",
        encoding="utf-8",
    )
    ids = pd.DataFrame({"participant_id": [f"sub-{each}" for each in participants]})
    write_table(ids, root / "participants.tsv")
    (root / ".bidsignore").write_text("truth.csv\nprovenance.json\n", encoding="utf-8")


def trial_columns(root: Path, trial: Trial) -> dict[str, Any]:
    """The columns that let a fit rebuild `trial`. Stores its tone tables in the dataset."""
    columns: dict[str, Any] = {"trial_type": trial.task.value}
    for column, tones in zip(TONES_COLUMNS, trial.sequences, strict=False):
        columns[column] = _store_tones(root, tones)
    if trial.task is Task.ORDER:
        columns["different"] = int(trial.different)
        columns["order_groups"] = " ".join("+".join(group) for group in trial.order_groups)
    return columns


def write_run(
    root: Path, participant: str, study: Study, rows: Sequence[Mapping[str, Any]], simulated: bool
) -> None:
    task_label = re.sub(r"[^0-9A-Za-z]", "", study.name) or "streaming"
    folder = root / f"sub-{participant}" / "beh"
    folder.mkdir(parents=True, exist_ok=True)
    events = folder / f"sub-{participant}_task-{task_label}_run-1_events.tsv"
    frame = pd.DataFrame(rows)
    write_table(frame, events)

    condition_columns = [*dict.fromkeys(key for each in study.conditions for key in describe(each))]
    sidecar: dict[str, Any] = {"TaskName": task_label}
    for column in frame.columns.drop(["onset", "duration"]):
        meaning = COLUMN_MEANINGS.get(column, f"The study file's {column}.")
        unit = next((UNITS[part] for part in column.split("_")[1:] if part in UNITS), None)
        sidecar[column] = {"Description": meaning} | ({"Units": unit} if unit else {})
    sidecar["Unbraid"] = {
        "Format": DATASET_FORMAT,
        "ConditionColumns": condition_columns,
        "Simulated": simulated,
        "StudySHA256": study.sha256,
    }
    write_json(sidecar, events.with_suffix(".json"))


def find_runs(root: Path) -> Iterator[Run]:
    paths = sorted(root.glob("sub-*/**/beh/*_events.tsv"))
    if not paths:
        raise InputError(
            f"{root}: this folder has no sub-*/beh/*_events.tsv. Give a dataset or a trial table."
        )
    for events in paths:
        sidecar = events.with_suffix(".json")
        try:
            ours = json.loads(sidecar.read_bytes())["Unbraid"]
        except (OSError, ValueError, KeyError):
            raise InputError(f"{sidecar}: it is missing, damaged or not from unbraid.") from None
        if ours["Format"] > DATASET_FORMAT:
            raise InputError(f"{sidecar}: it is from a newer unbraid. Upgrade to read it.")
        participant = events.relative_to(root).parts[0].removeprefix("sub-")
        yield Run(participant, events, tuple(ours["ConditionColumns"]), ours["Simulated"])


def _store_tones(root: Path, tones: ToneSequence) -> str:
    relative = f"sourcedata/tones/{tones.sha256[:16]}.csv"
    if not (root / relative).exists():
        (root / relative).parent.mkdir(parents=True, exist_ok=True)
        write_table(tones.to_frame(), root / relative)
    return relative
