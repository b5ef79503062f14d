"""Making a dataset from files that PsychoPy Builder or other scripts wrote."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..data import bids
from ..data.bids.dataset import Dataset
from ..data.importers.mapping import ColumnMapping
from ..data.importers.psychopy import Block, read_psychopy, without_duplicates
from ..data.io.results import Provenance, check_folder, result_folder
from ..data.io.tables import count_rows
from ..data.study import Study
from ..errors import InputError, located
from ..parallel import track
from .builtin import load_study


@dataclass(frozen=True)
class Imported:
    """`notes` lists the rows left out, and the values that were assumed."""

    n_participants: int
    n_trials: int
    notes: tuple[str, ...]


def import_files(
    files: Sequence[Path | str],
    folder: Path | str,
    columns: Mapping[str, str] | None = None,
    values: Mapping[str, str] | None = None,
    coding: Mapping[str, str] | None = None,
    study: Study | Path | str | None = None,
) -> Imported:
    """Write a dataset with a run for each launch of the experiment.

    `columns` says where a value is, as in ``{"response": "key_resp.keys"}``. `values` gives those
    that the files lack. `coding` says what the keys meant, as in ``{"f": "same"}``.
    """
    columns, values, coding = dict(columns or {}), dict(values or {}), dict(coding or {})
    check_folder(Path(folder), "import")
    known = ColumnMapping.known_columns(columns)
    read = [read_psychopy(Path(file), known) for file in track(files, "Reading")]
    if study is None:
        is_order = "different" in columns or any("different" in table for table, _ in read)
        study = "three-stream" if is_order else "galloping"
    study = load_study(study)
    mapping = ColumnMapping(study, columns, values, coding)

    notes: list[str] = []
    blocks = []
    for table, header in read:
        notes += table.notes
        is_trial = mapping.is_trial(table)
        if not is_trial.all():
            rows = count_rows(is_trial.index[~is_trial].tolist())
            notes.append(f"{table.source}: skipped {rows}: not trials.")
        trials = table.where(is_trial)
        who = mapping.identities(trials).assign(header=header)
        for (participant, session, date, _), own in who.groupby(list(who), sort=False):
            part = trials.where(trials.cells.index.isin(own.index))
            blocks.append(Block(part, participant, session, date))
    blocks = without_duplicates(blocks, notes)
    participants = _labels({block.participant for block in blocks}, "participant", notes)
    sessions = _labels({block.session for block in blocks} - {""}, "session", notes)

    settings = {"study": study.name, "columns": columns, "values": values, "answers": coding}
    sha256 = hashlib.sha256("".join(table.sha256 for table, _ in read).encode()).hexdigest()
    runs: Counter[str] = Counter()
    with result_folder(folder, Provenance("import", settings, None, sha256)) as root:
        dataset = Dataset(root, simulated=False, sync=False)
        for block in track(blocks, "Importing"):
            participant = participants[block.participant]
            dataset.admit(participant, study.name)
            stem = bids.sitting_stem(participant, sessions.get(block.session), study.name)
            runs[stem] += 1
            assumed = mapping.assumed(block.table)
            listed = ", ".join(f"{name} = {value}" for name, value in assumed.items())
            notes += [f"Assumed from the study '{study.name}': {listed}."] if assumed else []
            rows_out = mapping.events(block.table, root)
            _events_file(root, stem, runs[stem], study, block, assumed).write(rows_out, "finished")
    n_trials = sum(len(block.table.cells) for block in blocks)
    return Imported(len(participants), n_trials, tuple(dict.fromkeys(notes)))


def _events_file(
    root: Path, stem: str, run: int, study: Study, block: Block, assumed: Mapping[str, Any]
) -> bids.EventsFile:
    source = {"File": Path(block.table.source).name, "SHA256": block.table.sha256}
    about = {
        "Study": study.name,
        "ConditionColumns": study.condition_columns,
        "Simulated": False,
        "Imported": source | {"Date": block.date, "Assumed": assumed},
        "Note": "The tone tables were rebuilt from the parameters, and not recorded.",
    }
    columns = [*bids.event_columns(study.task, study.condition_columns), "source_line"]
    return bids.EventsFile(bids.events_path(root, stem, run), columns, about)


def _labels(ids: set[str], what: str, notes: list[str]) -> dict[str, str]:
    """BIDS allows only letters and digits, so marks such as _ are dropped, if that is safe."""
    labels = {}
    for text in sorted(ids):
        with located("in the files"):
            labels[text] = bids.checked_label(re.sub(r"^(sub|ses)-|[\W_]", "", text), what)
        if labels[text] != text:
            notes.append(f"The {what} '{text}' became '{labels[text]}'.")
    folded = pd.Series(labels, dtype=str).str.lower()
    if len(twins := folded[folded.duplicated(keep=False)].sort_values().index):
        raise InputError(
            f"the {what} ids '{twins[0]}' and '{twins[1]}' differ only in case or punctuation. "
            "Spell them alike if they are one, or rename one."
        )
    return labels
