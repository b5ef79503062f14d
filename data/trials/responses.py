"""Listeners' answers, from a trial table or a dataset, in one form."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ...stimuli.tasks import ORDER, TASKS, Task, get_task
from ...stimuli.tones import ToneSequence
from .. import bids
from ..io.tables import Table, column_name, count_rows, read_table
from ..tone_tables import read_tone_table, tones_in
from .answers import COUNT_COLUMNS, read_counts
from .events import analysable, labelling_columns
from .levels import read_levels
from .trial_rows import DESCRIBED_BY, described_trials, read_tasks, recorded_trials

GROUP = "group"
ONE_ANSWER_TASKS = [task for task in TASKS.values() if task.has_one_answer]
STIMULUS_COLUMNS = [name for _, names in DESCRIBED_BY.values() for name in names]
KNOWN_COLUMNS = [
    "participant",
    *STIMULUS_COLUMNS,
    *bids.TONES_COLUMNS,
    "different",
    "response",
    "n_trials",
    *COUNT_COLUMNS.values(),
]

type Source = Path | str | pd.DataFrame


class NoAnswersError(InputError):
    """The data hold no answered main trial of a stream report or an order task."""

    def __init__(self, source: str, notes: list[str]) -> None:
        super().__init__(" ".join([f"{source}: no row has an answer.", *notes]))
        self.notes = notes


@dataclass(frozen=True, eq=False)
class Responses:
    """Answered trials.

    `rows` has `participant`, `task`, `trial` (a Trial), `n_trials`, `n_yes` (answers of "two" or
    "different"), `study_name` (empty for a table) and the `condition_columns`. `notes` accounts
    for every row that was left out.
    """

    rows: pd.DataFrame
    condition_columns: tuple[str, ...]
    source: str
    sha256: str
    simulated: bool
    notes: tuple[str, ...]
    coding: Mapping[str, str]
    by: str | None = None

    @property
    def participants(self) -> list[str]:
        return sorted(self.rows.participant.unique())

    @property
    def tasks(self) -> set[Task]:
        return {get_task(task) for task in self.rows.task.unique()}


def read_responses(
    data: Source | Sequence[Source], coding: Mapping[str, str] | None = None, by: str | None = None
) -> Responses:
    """Read datasets, trial tables or DataFrames. The same id in several is the same listener.

    `coding` maps a file's own answer codes to answers, as in ``{"0": "one", "1": "two"}``.
    `by` names a column of groups or sessions to keep. It becomes a condition column, as text.
    """
    sources = [data] if isinstance(data, Path | str | pd.DataFrame) else list(data)
    reader = _Reader(coding or {}, column_name(by) if by else None)
    for source in sources:
        if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
            for run, table in analysable(Path(source), ONE_ANSWER_TASKS, reader.notes):
                reader.add(table, Path(source), run)
        else:
            folder = Path() if isinstance(source, pd.DataFrame) else Path(source).parent
            reader.add(read_table(source, KNOWN_COLUMNS), folder)

    names = ["a DataFrame" if isinstance(s, pd.DataFrame) else Path(s).name for s in sources]
    if not reader.parts:
        raise NoAnswersError(", ".join(names), reader.notes)
    rows = pd.concat(reader.parts, ignore_index=True)
    refuse_lookalike_ids(rows.participant, ", ".join(names))
    return Responses(
        rows,
        tuple(reader.condition_columns),
        ", ".join(names),
        reader.hashes[0] if len(reader.hashes) == 1 else _hash_of(reader.hashes),
        reader.simulated,
        tuple(reader.notes),
        reader.coding,
        reader.by,
    )


class _Reader:
    def __init__(self, coding: Mapping[str, str], by: str | None) -> None:
        self.coding, self.by = coding, by
        self.parts: list[pd.DataFrame] = []
        self.condition_columns: dict[str, None] = {}
        self.hashes: list[str] = []
        self.notes: list[str] = []
        self.simulated = False
        self._tones: dict[Path, ToneSequence] = {}
        self._seen: dict[object, str] = {}

    def add(self, table: Table, folder: Path, run: bids.Run | None = None) -> None:
        identity = table.sha256, run and run.events.name
        if identity in self._seen:
            raise InputError(f"{table.source} repeats {self._seen[identity]}. Give it only once.")
        self._seen[identity] = table.source
        self._account_for(table)
        self.simulated |= run.simulated if run else marked_simulated(table)
        participant = run.participant if run else table.convert("participant", participant_id)

        tasks, recorded = read_tasks(table), table.filled("tones_file")
        unanswered = []
        for (task, has_file), chosen in tasks.groupby([tasks, recorded], sort=False):
            task, part = get_task(task), table.where(table.cells.index.isin(chosen.index))
            if has_file:
                trials = recorded_trials(part, task, folder, self._load_tones)
                names = run.condition_columns if run else [*STIMULUS_COLUMNS, *bids.TONES_COLUMNS]
                conditions = labelling_columns(part, names)
            else:
                conditions, trials = described_trials(part, task)
            if task is ORDER:
                conditions["different"] = trials.map(lambda trial: int(trial.different))
            if self.by:
                conditions[self.by] = read_levels(part, self.by, run)
            counts = read_counts(part, task, self.coding)
            rows = conditions.join(counts).assign(participant=participant, task=task, trial=trials)
            rows["study_name"] = run.study if run else ""
            unanswered += rows.index[rows.n_trials == 0].tolist()
            if rows.n_trials.any():
                self.parts.append(rows[rows.n_trials > 0])
                self.condition_columns |= dict.fromkeys(conditions)
        if unanswered:
            self.notes.append(f"{table.source}: left out {count_rows(unanswered)}: no answer.")

    def _load_tones(self, path: Path) -> ToneSequence:
        if path not in self._tones:
            self._account_for(table := read_tone_table(path))
            self._tones[path] = tones_in(table)
        return self._tones[path]

    def _account_for(self, table: Table) -> None:
        self.hashes.append(table.sha256)
        self.notes += table.notes


def marked_simulated(table: Table) -> bool:
    return "simulated" in table and any(table.cells.simulated.str.lower().isin({"1", "true"}))


def participant_id(text: str) -> str:
    if text == GROUP:
        raise InputError(f"'{GROUP}' names the population in results. Rename this participant.")
    if text.lower() in {"nan", "n/a", "#n/a"}:
        raise InputError(f"participant is '{text}', which marks a missing value. Fill it in.")
    return text


def refuse_lookalike_ids(participants: pd.Series, source: str) -> None:
    ids = participants.drop_duplicates()
    twins = ids[ids.str.casefold().duplicated(keep=False)].sort_values(key=lambda s: s.str.lower())
    if len(twins):
        raise InputError(
            f"{source}: the participants '{twins.iloc[0]}' and '{twins.iloc[1]}' differ only in "
            "letter case. Spell them alike if they are one listener, or rename one."
        )


def _hash_of(hashes: list[str]) -> str:
    return hashlib.sha256("".join(hashes).encode()).hexdigest()
