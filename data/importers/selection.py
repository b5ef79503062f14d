"""Which rows of another program's file are trials to import.

Such files also have rows for instructions, for practice, and for each screen of a trial.
"""

import re
from collections.abc import Collection

import pandas as pd

from ...errors import InputError, suggestion
from ..bids.records import Phase, Status
from ..io.tables import Table, count_rows
from ..trials.from_table import PHASE_WORDS, PRACTICE_FLAGS
from .mapping import ColumnMapping, Mapped
from .options import plain
from .outcomes import Note

# With more answers than this outside every loop, they may be the experiment and not its examples.
MAX_OUTSIDE_LOOPS = 2

_LOOP_COLUMN = re.compile(r"(.+)\.this(n|repn|trialn)")
_PRACTICE = re.compile(r"prac|warm.?up|train|familiari|demo(?!g)|example|tutorial", re.IGNORECASE)
_SURELY_PRACTICE = re.compile(r"prac\w*|warm.?up", re.IGNORECASE)


class Selection:
    """Narrows one file's rows down to its trials, and says why each other row was skipped.

    Attributes
    ----------
    rows
        The rows that are left.
    phases, statuses
        Each row's, for the events file.
    used
        The names among `phase` and `status` whose columns say no more than those.
    """

    def __init__(self, mapping: ColumnMapping, mapped: Mapped) -> None:
        self._mapping, self._mapped, self._options = mapping, mapped, mapping.options
        self.rows = mapped.source.cells.index
        self.phases = pd.Series(str(Phase.MAIN), self.rows)
        self.statuses = pd.Series(str(Status.OK), self.rows)
        self.used: list[str] = []
        self._skipped: dict[str, list[int]] = {}
        self._loops = _loops_of_rows(mapped.source)
        self._is_phased = False

        self._by_filters()
        self._trials()
        self._by_phase()
        self._by_status()
        self._by_loops()
        self._by_practice_columns()
        self._refuse_unmarked_practice()

    def report(self, note: Note) -> None:
        for reason, rows in self._skipped.items():
            note(f"{self._mapped.source.source}: skipped {count_rows(rows)}: {reason}.")

    def _keep(self, chosen: pd.Series, reason: str) -> None:
        chosen = chosen.loc[self.rows].to_numpy(bool)
        if not chosen.all():
            self._skipped.setdefault(reason, []).extend(self.rows[~chosen].tolist())
        self.rows = self.rows[chosen]

    def _by_filters(self) -> None:
        source, ours = self._mapped.source, self._mapped.ours
        for each in self._options.where:
            table = source if each.column in source else ours
            if each.column not in table:
                hint = suggestion(each.column, source.cells.columns)
                message = f"{source.source}: --where: there is no column '{each.column}'. {hint}"
                self._mapped.lacking[each.column] = message
                continue
            matches = table.cells[each.column].map(plain).isin([*map(plain, each.values)])
            self._keep(matches != each.negated, f"left out by --where {each}")

    def _trials(self) -> None:
        """Rows with a value under `trial` or, without that, with a stimulus or an answer."""
        ours, answer = self._mapped.ours, self._mapping.importer.answer
        if "trial" in self._options.columns:
            self._keep(ours.filled("trial"), "not trials")
            return
        # A value typed into the opening dialog is on every row, and so says nothing.
        names = [name for name in self._mapping.stimulus_names if name in ours]
        varying = [name for name in names if ours.cells[name].nunique() > 1]
        is_trial = ours.filled(answer)
        for name in varying:
            is_trial |= ours.filled(name)
        # Otherwise only a missing-value code, a loop or the user can tell a missed trial.
        if answer in ours and not varying:
            is_trial |= (
                (ours.cells[answer] != "") | self._loops.map(bool) | bool(self._options.where)
            )
        self._keep(is_trial, "not trials")

    def _by_phase(self) -> None:
        if (words := self._words("phase", PHASE_WORDS)) is None:
            return
        meanings, ours = words.map(PHASE_WORDS), self._mapped.ours
        self._is_phased = True
        # Beside `practice` alone, words such as `pre` and `post` are kinds of main trial.
        if (words == Phase.MAIN).any():
            self._refuse_unknown("phase", meanings, [*map(str, Phase)])
        if (
            ours.filled("phase").loc[self.rows] & ~meanings.isin([Phase.PRACTICE, Phase.CATCH])
        ).any():
            self._keep(ours.filled("phase"), "no phase")
        self._keep(meanings != Phase.PRACTICE, "practice")
        self.phases.loc[self.rows] = meanings.loc[self.rows].fillna(Phase.MAIN).map(str)
        self.used += ["phase"] * bool(words.loc[self.rows].isin(list(Phase)).all())

    def _by_status(self) -> None:
        known = {str(status): status for status in Status}
        if (words := self._words("status", known)) is None:
            return
        self._refuse_unknown("status", words.map(known), [*known])
        if (words == Status.OK).any():
            self._keep(self._mapped.ours.filled("status"), "no status")
        self.statuses.update(words[words.isin(known)])
        self.used.append("status")

    def _words(self, name: str, known: Collection[str]) -> pd.Series | None:
        """The column in lower case, or None if it has no `known` word and so is the lab's own."""
        if name not in self._mapped.ours:
            return None
        words = self._mapped.ours.cells[name].loc[self.rows].str.lower()
        if words.isin(list(known)).any():
            return words
        if name in {*self._options.columns, *self._options.values}:
            self._refuse_unknown(name, pd.Series(None, words.index, object), [*known])
        return None

    def _refuse_unknown(self, name: str, meanings: pd.Series, known: list[str]) -> None:
        ours = self._mapped.ours
        if (strange := meanings.isna() & ours.filled(name).loc[meanings.index]).any():
            text = ours.cells[name][strange.idxmax()]
            raise InputError(
                f"{ours.place(strange.idxmax())}: {name} is '{text}', so it is not clear whether "
                f"the trial counts. Add --where {name}!={text}, or --recode {name}:{text}=NEW with "
                f"one of {', '.join(known)}."
            )

    def _by_loops(self) -> None:
        """Builder fills LOOP.thisN in the rows of each loop, and of those around it."""
        loops, ours, chosen = self._loops, self._mapped.ours, set(self._options.loops)
        if chosen:
            self._keep(loops.map(lambda own: bool(own & chosen)), "in another loop")
        # An outer loop writes a row of its own after each round of the inner one.
        kinds, answer = set(loops.loc[self.rows]), self._mapping.importer.answer
        is_outer = loops.map(lambda own: bool(own) and any(own < other for other in kinds))
        is_blank = ours.cells[answer] == "" if answer in ours else True
        self._keep(~(is_outer & is_blank), "not trials")
        trial_column = _LOOP_COLUMN.fullmatch(self._options.columns.get("trial", ""))
        if chosen or trial_column or self._is_phased:
            return
        for name in sorted(filter(_PRACTICE.search, set().union(*kinds))):
            reason = f"practice (the loop '{name}'; --loop {name} would keep it)"
            self._keep(loops.map(lambda own, name=name: name not in own), reason)
        if answer in ours:  # a loop with no answer at all, such as a questionnaire
            answered = set(loops.loc[self.rows][ours.cells[answer].loc[self.rows] != ""])
            self._keep(loops.map(lambda own: own in answered or not answered), "not trials")
        in_loops = loops.loc[self.rows].map(bool)
        if in_loops.any() and (~in_loops).sum() <= MAX_OUTSIDE_LOOPS:
            self._keep(in_loops, "outside the loop of trials")
        sizes = loops.loc[self.rows].value_counts(sort=False)
        if len(sizes) > 1:
            listed = (f"{' in '.join(sorted(own)) or 'no loop'}: {n}" for own, n in sizes.items())
            raise InputError(
                f"{ours.source}: the trials are in several loops ({', '.join(listed)}), and one "
                "may be practice. Name each loop of main trials with --loop NAME, or take them "
                "all with --value phase=main."
            )

    def _by_practice_columns(self) -> None:
        """OpenSesame has a column `practice`. Other programs name the list or the screen."""
        if self._is_phased:
            return
        source = self._mapped.source
        settled = {each.column for each in self._options.where}
        for name in [name for name in PRACTICE_FLAGS if name in source and name not in settled]:
            is_practice = source.is_true(name) | (source.cells[name].str.lower() == "practice")
            self._keep(~is_practice, f"practice (the column {name})")
        if self._options.loops:
            return
        for name in source.cells.columns.difference([*settled, *self._mapped.headings.values()]):
            texts = source.cells[name].loc[self.rows].unique().tolist()
            # A word on every row may be a group's name, as in "training".
            is_like = _PRACTICE.match if len(texts) > 1 else _SURELY_PRACTICE.fullmatch
            if found := [text for text in texts if is_like(text) and len(text.split()) <= 2]:
                raise InputError(
                    f"{source.source}: {name} is '{found[0]}' in rows that would be main trials. "
                    f'Leave them out with --where "{name}!={found[0]}", or keep them with '
                    "--value phase=main."
                )

    def _refuse_unmarked_practice(self) -> None:
        """OpenSesame and E-Prime give each loop a counter, which is missing until it begins."""
        options, source = self._options, self._mapped.source
        is_chosen = options.where or options.loops or "trial" in options.columns
        if is_chosen or self._is_phased or self._loops.map(bool).any():
            return
        names = [name for name in source.cells if name not in PRACTICE_FLAGS]
        if not (practice := [name for name in names if _PRACTICE.search(name)]):
            return
        for name in [*(name for name in names if name.startswith("count_")), *practice]:
            if (filled := source.filled(name).loc[self.rows]).any() and not filled.all():
                keep = f'--where "{name}="' if name in practice else f"--column trial={name}"
                raise InputError(
                    f"{source.source}: {name} has a value in only {filled.sum():,} of "
                    f"{len(filled):,} trials, so some may be practice. Leave those out with "
                    f"{keep}, or keep them all with --value phase=main."
                )


def _loops_of_rows(table: Table) -> pd.Series:
    """The names of the loops that each row is in."""
    found = {name: loop[1] for name in table.cells if (loop := _LOOP_COLUMN.fullmatch(name))}
    filled = pd.DataFrame({name: table.filled(name) for name in found}, table.cells.index)
    rows = (zip(found.values(), row, strict=True) for row in filled.to_numpy())
    loops = [frozenset(loop for loop, is_in in row if is_in) for row in rows]
    return pd.Series(loops, table.cells.index, object)
