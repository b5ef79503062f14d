"""From the columns of another program's file to ours."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...errors import InputError, located, suggestion
from ...stimuli.paradigms import PARADIGMS
from ...stimuli.quantities import Finite
from ...stimuli.tones import ToneSequence
from ...stimuli.voicing import is_delta
from ..bids.columns import COLUMN_MEANINGS
from ..bids.tone_store import tones_name, trial_columns
from ..io.missing import is_missing
from ..io.tables import Table
from ..stimulus_keys import keys_by_tone
from ..study import Study
from ..study.conditions import describe
from ..study.tokens import with_tokens
from ..tasks import FORMATS, format_of
from .options import ImportOptions, plain
from .outcomes import Note, importer_of

IDENTITY_COLUMNS = "participant", "session", "date"
_ABOUT_THE_ROW = "trial", "phase", "status", "simulated"
# Names that BIDS or a reading of the dataset gives a meaning. A kept column becomes source_NAME.
_RESERVED = {
    *COLUMN_MEANINGS,
    *IDENTITY_COLUMNS,
    *("stim_file", "hed", "channel", "sample", "value", "n_trials", "counted", "simulated"),
    *(each.count_column for each in FORMATS.values()),
}


@dataclass(frozen=True, eq=False)
class Mapped:
    """One file under our names.

    Attributes
    ----------
    ours
        The values that the file or the options give, recoded.
    source
        The file as it is.
    headings
        The file's column for each of our names that has one.
    lacking
        For each name that is needed and not there, the message that says so.
    """

    ours: Table
    source: Table
    headings: dict[str, str]
    lacking: dict[str, str]


class ColumnMapping:
    """A value comes from `--value`, or else from its column, or else from the study.

    The study gives only values that all of its conditions share.
    """

    def __init__(self, study: Study, options: ImportOptions, headings: Iterable[str]) -> None:
        self.study, self.options, self._first = study, options, study.conditions[0]
        importer = importer_of(study.task)
        given = [each.as_keys() for each in study.conditions]
        used = dict.fromkeys(name for own in given for name in own)
        self._shared = {
            name: value
            for name, value in given[0].items()
            if all(own.get(name) == value for own in given)
            and not (study.staircase and name == self._first.tracked_key)
        }
        by_tone = set(keys_by_tone(type(self._first)))
        if importer is None or by_tone & used.keys() - self._shared.keys():
            raise InputError(f"trials like those of '{study.name}' cannot be imported.")
        self.importer = importer(study.task, options)
        # A key that the study leaves unset still says what was played. Words, such as a lab's own
        # column `ear`, are taken for a key only on request.
        fields, asked = type(self._first).model_fields, [*options.columns, *options.values]
        own = [name for name in headings if name not in options.columns.values()]
        self._unset = [
            name
            for name in dict.fromkeys([*asked, *own])
            if (name in fields or is_delta(name)) and name not in used
            if self._number_type(name) or name in asked
        ]
        self.keys = [name for name in (*used, *self._unset) if name not in by_tone]
        # The columns that say what was played.
        self.stimulus_names = [*["different"] * study.task.compares, *self.keys]
        answer_names = self.importer.answer, *self.importer.optional
        self.names = [*IDENTITY_COLUMNS, *_ABOUT_THE_ROW, *answer_names, *self.stimulus_names]
        for option, named in ("--column", options.columns), ("--value", options.values):
            if strangers := named.keys() - set(self.names):
                name = min(strangers)
                hint = suggestion(name, self.names)
                raise InputError(f"{option}: '{study.name}' has no '{name}'. {hint}")
        self._optional = {
            "session",
            "date",
            *_ABOUT_THE_ROW,
            *self.importer.optional,
            *self._shared,
            *self._unset,
        }
        # The tone tables of all trials so far, by their place in a dataset.
        self.tones: dict[str, ToneSequence] = {}
        self._built: dict[str, tuple[dict[str, Any], float]] = {}

    @staticmethod
    def known_columns(options: ImportOptions) -> list[str]:
        """Those by which a header is recognised."""
        keys = [name for paradigm in PARADIGMS.values() for name in paradigm.model_fields]
        named = [*options.columns.values(), *(each.column for each in options.where)]
        keyboards = [f"{column}.keys" for column in options.columns.values()]
        return [
            *IDENTITY_COLUMNS,
            "response",
            "different",
            *dict.fromkeys(keys),
            *named,
            *keyboards,
        ]

    def mapped(self, table: Table) -> Mapped:
        """The file under our names. Nothing is refused yet, since it may hold no trials."""
        cells, headings, lacking = {}, {}, {}
        for name in self.names:
            column = self.options.columns.get(name, name)
            if name in self.options.values:
                cells[name] = pd.Series(self.options.values[name], table.cells.index)
                continue
            for part, heading in self.importer.parts(name, column).items():
                if heading in table:
                    cells[part], headings[part] = table.cells[heading], heading
                elif name in self.options.columns:
                    hint = suggestion(heading, table.cells.columns)
                    lacking[name] = f"{table.source}: there is no column '{heading}'. {hint}"
                elif name not in self._optional:
                    lacking[name] = (
                        f"{table.source}: nothing gives {name}. Add --column {name}=COLUMN or "
                        f"--value {name}=VALUE. The columns are: {', '.join(table.cells.columns)}."
                    )
        for name, column in cells.items():
            cells[name] = self._recoded(column, name, headings.get(name))
        ours = Table(table.source, pd.DataFrame(cells, table.cells.index), table.sha256)
        return Mapped(ours, table, headings, lacking)

    def check_overrides(self, trials: Table, note: Note) -> None:
        """Refuse a `--value` that would pool what a column of that name tells apart."""
        for name, value in self.options.values.items():
            if name in trials and name not in {"date", *_ABOUT_THE_ROW}:
                own = {plain(text): text for text in trials.cells[name] if not is_missing(text)}
                if len(own) > 1:
                    raise InputError(
                        f"{trials.source}: its column {name} holds several values, such as "
                        f"{' and '.join([*own.values()][:2])}, which --value {name}={value} would "
                        f"pool. Leave that out, or change them with --recode {name}:OLD=NEW."
                    )
                if own.keys() - {plain(value)}:
                    note(f"--value {name}={value} replaced the files' own {name} ({min(own)}).")

    def assumed(self, mapped: Mapped) -> dict[str, Any]:
        """The values that come from the study."""
        return {name: value for name, value in self._shared.items() if name not in mapped.ours}

    def played(self, trials: Table, assumed: dict[str, Any]) -> tuple[pd.Series, pd.Series]:
        """Each row's columns for what was played, and how long its sounds last in seconds."""
        stimuli = format_of(self.study.task).design(trials)
        for name in self.keys:
            if name in trials and (quantity := self._number_type(name)):
                is_optional = any(name not in each.as_keys() for each in self.study.conditions)
                known = trials.where(trials.filled(name)) if is_optional else trials
                stimuli[name] = known.numbers(name, quantity)
            elif name in trials:
                stimuli[name] = trials.convert(name, str.upper if name == "pattern" else str.lower)
        built = []
        for line, given in stimuli.to_dict("index").items():
            values = assumed | {name: value for name, value in given.items() if pd.notna(value)}
            if (key := repr(values)) not in self._built:
                with located(trials.place(line)):
                    self._built[key] = self._build(values)
            built.append(self._built[key])
        columns, lengths_s = zip(*built, strict=True)
        return pd.Series(columns, trials.cells.index), pd.Series(lengths_s, trials.cells.index)

    def other_columns(self, mapped: Mapped, rows: pd.Index, used: Collection[str]) -> pd.DataFrame:
        """The file's columns that hold something which ours do not, under names that BIDS allows.

        `used` are those of our names that an events file or its sidecar accounts for.
        """
        table = mapped.source.where(mapped.source.cells.index.to_series().isin(rows))
        taken = {heading for name, heading in mapped.headings.items() if name in used}
        reserved = _RESERVED | set(self.stimulus_names)
        kept: dict[str, pd.Series] = {}
        for heading, cells in table.cells.items():
            # Builder repeats a component's columns under the name of its loop.
            is_copy = any(heading.endswith(f".{h}") and cells.equals(table.cells[h]) for h in taken)
            if heading in taken or is_copy or not table.filled(heading).any():
                continue
            name = re.sub(r"[^\w.]+", "_", heading).strip("_") or "column"
            while name in reserved or name in kept:
                name = f"source_{name}"
            recoded = table.assign(**{heading: self._recoded(cells, None, heading)})
            kept[name] = _as_cells(recoded, heading)
        return pd.DataFrame(kept, table.cells.index, dtype=object)

    def _number_type(self, name: str) -> Any | None:
        return Finite if is_delta(name) else self._first.number_type(name)

    def _build(self, values: dict[str, Any]) -> tuple[dict[str, Any], float]:
        different = bool(values.pop("different", False))
        if isinstance(values.get("token"), str):
            values |= with_tokens({"token": values["token"]}, self.study.tokens)
        condition = self._first.checked(values)
        trial = condition.trial(different)
        self.tones |= {tones_name(tones): tones for tones in trial.sequences}
        expected = {"expected": trial.task.answers[different]} if trial.task.compares else {}
        length_s = sum(tones.end_s for tones in trial.sequences)
        return describe(condition) | trial_columns(trial) | expected, length_s

    def _recoded(self, cells: pd.Series, name: str | None, heading: str | None) -> pd.Series:
        """`--recode` goes by our name for a column, or by the file's if that is not one of ours."""
        key = name if name in self.options.recode or heading in self.names else heading
        if not (changes := self.options.recode.get(key or "")):
            return cells
        # Ids must be spelled exactly, so that 7 and 007 can be told apart.
        loosely = {plain(old): new for old, new in changes.items() if name not in IDENTITY_COLUMNS}
        return cells.map(lambda text: changes.get(text, loosely.get(plain(text), text)))


def _as_cells(table: Table, heading: str) -> pd.Series:
    """A column as text on one line, with decimal points, and None for a missing value."""
    values, texts = table.values(heading), table.cells[heading]
    if pd.api.types.is_numeric_dtype(values):
        is_plain = pd.to_numeric(texts, errors="coerce").sub(values).abs() <= 1e-9 * values.abs()
        texts = texts.where(is_plain, values.map("{:.15g}".format))
    return texts.str.split().str.join(" ").astype(object).where(values.notna(), None)
