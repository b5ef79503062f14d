"""From a batch of another program's files to the launches in them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ...errors import InputError, located, suggestion
from ...parallel import track
from ..bids.names import checked_label
from ..bids.records import Status
from ..ids import id_key, participant_id, without_decimals
from ..io.missing import is_missing
from ..io.rows import EmptyTableError
from ..io.tables import Table
from ..trials.from_table import is_simulated
from .launches import Launch, is_pasted_twice
from .mapping import IDENTITY_COLUMNS, ColumnMapping, Mapped
from .options import ImportOptions
from .selection import Selection
from .source_files import read_source

MAX_VALUES_NAMED = 12

type SourceFile = tuple[Table, pd.Series]


@dataclass(eq=False)
class Batch:
    """`aborted` names the launches that ended before their first main trial."""

    launches: list[Launch] = field(default_factory=list)
    aborted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    simulated: bool = False


def read_files(paths: Sequence[Path], options: ImportOptions) -> tuple[list[SourceFile], list[str]]:
    """The files that have rows, and the names of those that have none."""
    known, files, empty = ColumnMapping.known_columns(options), [], []
    for path in track(paths, "Reading"):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give its files, as in {path / '*.csv'}.")
        try:
            files.append(read_source(path, known))
        except EmptyTableError:
            empty.append(str(path))
    return files, empty


def read_batch(files: Sequence[SourceFile], mapping: ColumnMapping, distinct: bool) -> Batch:
    """Every launch that has trials, in the form of an events file."""
    batch, kinds = Batch(), {}
    mapped_files = [mapping.mapped(table) for table, _ in files]
    selections = [Selection(mapping, mapped) for mapped in mapped_files]
    whole = [m.source for m, s in zip(mapped_files, selections, strict=True) if _is_whole(m, s)]
    _check_recodings(mapping, mapped_files)
    if not whole and files:
        _refuse_empty(mapping.options, mapped_files, selections)
    columns = {name for table in whole for name in table.cells}
    labels = _Labels(batch.notes)
    jobs = zip(mapped_files, selections, files, strict=True)
    for mapped, selection, (table, headers) in track([*jobs], "Importing"):
        if not _is_whole(mapped, selection):
            _check_aborted(mapped, selection, mapping.importer.answer, columns)
            batch.aborted.append(table.source)
            continue
        batch.notes += table.notes
        selection.report(batch.notes.append)
        trials = mapped.ours.where(mapped.ours.cells.index.to_series().isin(selection.rows))
        kinds[is_simulated(trials)] = table.source
        labels.start_file(distinct)
        _add_launches(batch, mapping, mapped, selection, trials, headers, labels)
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} is marked as simulated, and {kinds[False]} is not. The two kinds never "
            "share a dataset."
        )
    batch.simulated = True in kinds
    return batch


def _is_whole(mapped: Mapped, selection: Selection) -> bool:
    return len(selection.rows) > 0 and not mapped.lacking


def _check_aborted(mapped: Mapped, selection: Selection, answer: str, usual: set[str]) -> None:
    """A launch that was quit early lacks columns too, but it has no others in their place.

    Builder may write one row for the trial in which it was quit.
    """
    has_own_columns = not usual.issuperset(mapped.source.cells.columns)
    is_short = len(mapped.source.cells) == 1
    has_answers = mapped.ours.filled(answer).loc[selection.rows].any()
    is_unlike = len(selection.rows) > 1 or has_answers or (has_own_columns and not is_short)
    if mapped.lacking and is_unlike:
        raise InputError(next(iter(mapped.lacking.values())))


def _refuse_empty(
    options: ImportOptions, files: Sequence[Mapped], selections: Sequence[Selection]
) -> None:
    mapped, selection = max(
        zip(files, selections, strict=True), key=lambda f: len(f[0].source.cells)
    )
    if mapped.lacking:
        aborted = " If the launch was quit before its first trial, there is nothing to import."
        raise InputError(next(iter(mapped.lacking.values())) + aborted * (not len(selection.rows)))
    reasons: list[str] = []
    selection.report(reasons.append)
    for each in (each for each in options.where if each.column in mapped.source):
        values = mapped.source.cells[each.column].unique().tolist()[:MAX_VALUES_NAMED]
        reasons.append(f"{each.column} holds: {', '.join(values)}.")
    raise InputError(" ".join(["no file holds a main trial.", *reasons]))


def _check_recodings(mapping: ColumnMapping, files: Sequence[Mapped]) -> None:
    known = dict.fromkeys(name for f in files for name in (*f.ours.cells, *f.source.cells))
    for name in mapping.options.recode:
        if files and name not in known:
            raise InputError(f"--recode: there is no column '{name}'. {suggestion(name, known)}")


def _add_launches(
    batch: Batch,
    mapping: ColumnMapping,
    mapped: Mapped,
    selection: Selection,
    trials: Table,
    headers: pd.Series,
    labels: "_Labels",
) -> None:
    study, source, note = mapping.study, mapped.source, batch.notes.append
    mapping.check_overrides(source.where(source.cells.index.to_series().isin(selection.rows)), note)
    if assumed := mapping.assumed(mapped):
        listed = ", ".join(f"{name} = {value}" for name, value in assumed.items())
        note(f"Assumed from the study '{study.name}': {listed}.")
    played, length_s = mapping.played(trials, assumed)
    outcomes = mapping.importer.read(trials, length_s, note)
    used = set(mapped.headings) - {"trial", "phase", "status"} | set(selection.used)
    others = mapping.other_columns(mapped, selection.rows, used)
    kept = others.to_dict("index")

    trials.convert("participant", participant_id)
    who = mapped.ours.cells.reindex(columns=list(IDENTITY_COLUMNS), fill_value="")
    who = who.map(lambda text: "" if is_missing(text) else without_decimals(text))
    answering = {who.participant[line] for line, own in outcomes.items() if own["response"]}
    for (participant, session, date, _), own in who.assign(at=headers).groupby(
        [*who, "at"], sort=False
    ):
        if not len(lines := own.index.intersection(selection.rows)):
            if participant and participant not in set(who.participant.loc[selection.rows]):
                batch.aborted.append(f"{source.source} (participant {participant})")
            continue
        label = labels.of(participant, "participant", source.source)
        # The trial in which a launch was quit, or a row of totals typed below the data.
        if len(lines) == 1 and not outcomes[lines[0]]["response"] and participant not in answering:
            batch.aborted.append(f"{source.source} (participant {participant})")
            continue
        counts: Counter[str] = Counter()
        rows = []
        for line in lines.tolist():
            phase, status = selection.phases[line], selection.statuses[line]
            number = counts[phase] + 1  # a trial that was played again keeps its number
            counts[phase] += status == Status.OK
            about = {"phase": phase, "status": status, "trial_number": number, "source_line": line}
            rows.append(kept[line] | played[line] | outcomes[line] | about)
        launch = Launch(
            label,
            labels.of(session, "session", source.source) if session else None,
            study.name,
            [name for name in mapping.keys if any(name in row for row in rows)],
            list(others),
            rows,
            {
                "File": Path(source.source).name,
                "SHA256": source.sha256,
                "Participant": label,
                "Date": date,
                "Assumed": assumed,
                "Selection": mapping.options.selection,
                "Options": mapping.options.as_record(),
            },
            f"{source.source}, rows {lines[0]} to {lines[-1]}",
        )
        if is_pasted_twice(launch):
            raise InputError(f"{launch.place}: the same trials are there twice. Remove the copy.")
        batch.launches.append(launch)


class _Labels:
    """BIDS allows only letters and digits, so marks such as _ are dropped, if that is safe."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._texts: dict[tuple[str, str], str] = {}

    def start_file(self, distinct: bool) -> None:
        if distinct:
            self._texts = {key: text for key, text in self._texts.items() if key[0] == "session"}

    def of(self, text: str, what: str, file: str) -> str:
        with located(file):
            label = checked_label(re.sub(r"^(sub|ses)-|[\W_]", "", text), what)
        for key in (what, id_key(text)), (what, id_key(label)):
            if (first := self._texts.setdefault(key, text)) != text:
                raise InputError(
                    f"{file}: the {what} ids '{first}' and '{text}' differ only in case or "
                    f"punctuation, or in leading zeros. If they are one, add --recode "
                    f"{what}:{text}={first}. If not, recode one of them to another id."
                )
        if label != text:
            self._notes.append(f"The {what} '{text}' became '{label}'.")
        return label
