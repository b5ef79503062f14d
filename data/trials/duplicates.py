"""Finding the same trials twice, whatever file, format or order they are in.

Two records can agree by chance, as when a listener always gives one answer. So an agreement is
weighed by its surprise: minus the natural log of the chance that a second sitting would repeat it.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import i0e

from ...errors import InputError
from ..continuous.trials import COUNTED_WITHIN
from ..ids import id_key
from ..tasks import format_of
from .data import Data, as_text

# The surprise that makes an agreement a copy: under one id, and under any two ids.
SAME_ID_SURPRISE, ANY_ID_SURPRISE = 7.0, 25.0
# The same, for a listener who has every row of counts twice in one table.
DOUBLED_COUNTS_SURPRISE = 3.0
# The least that counts for records that share only some conditions: more than a ceiling gives.
PART_SURPRISE = 1.5
# The surprise of one trial whose outcome is a time or a setting.
MEASURED_SURPRISE = 1.5
# One record overlaps another if it starts with this many trials in a row from the other's end.
MIN_OVERLAP = 8


def refuse_shared_trials(parts: Sequence[Data], distinct: bool) -> None:
    """Refuse sources of which one repeats trials of another."""
    sources = [_Source(part) for part in parts]
    for one, other in combinations(sources, 2):
        is_near = one.ids.keys() & other.ids.keys() or one.sizes & other.sizes
        if is_near and (copied := _copied(one, other, distinct)):
            who = copied[0] if copied[0] == copied[1] else f"{copied[0]} (there {copied[1]})"
            raise InputError(
                f"{other.data.source} repeats trials of participant {who} that are in "
                f"{one.data.source}. Give each trial only once. If they are separate sittings "
                "that happen to agree, add a session column."
            )


def refuse_doubled_rows(data: Data) -> None:
    """Refuse a table in which all or a run of a listener's rows were pasted twice."""
    trials = data.trials
    if len(data.phases):  # their reader has refused any time that is there twice
        return
    rows = pd.util.hash_pandas_object(trials, index=False).to_numpy()
    numbers = trials.reindex(columns=["trial"]).trial.to_numpy()
    # A number may be used again in another session or block.
    within = trials.columns.intersection([*COUNTED_WITHIN, "trial"])
    places = pd.util.hash_pandas_object(trials[within], index=False).to_numpy()
    is_counted = trials.counted.to_numpy()
    for participant, at in trials.groupby("participant").indices.items():
        own, is_numbered = rows[at], pd.notna(numbers[at]).all() and not is_counted[at].any()
        if is_numbered:
            is_copy = _repeats_numbered_rows(own, places[at])
        else:
            # Rows of counts may have been sorted since. Single trials tell only by their order.
            first, second = np.array_split(np.arange(len(at)), 2)
            if is_counted[at].all():
                first, second = (np.argsort(own)[start::2] for start in (0, 1))
            is_copy = np.array_equal(own[first], own[second])
            if is_copy:
                half = data.select(np.isin(trials.index, at[first]))
                record = _Source(half).records(participant, half.condition_columns)[0]
                needed = SAME_ID_SURPRISE if record.is_ordered else DOUBLED_COUNTS_SURPRISE
                is_copy = record.surprise(record.is_ordered) > needed
        if is_copy:
            raise InputError(
                f"{data.source}: rows of participant {participant} are there twice. Remove the "
                "copy or, if they are separate blocks that agree, add a block column."
            )


def twins(data: Data) -> list[str]:
    """The listeners whose trials and answers are another's, beyond any chance."""
    source, trials = _Source(data), data.trials
    rows = _hashed(trials, ["task", *data.condition_columns, "n_trials"]) * np.uint64(31)
    rows += source.outcomes
    alike: dict[bytes, list[str]] = {}
    for participant, at in source.rows.items():
        alike.setdefault(rows[at].tobytes(), []).append(participant)
    found = []
    for ids in (ids for ids in alike.values() if len(ids) > 1):
        record = source.records(ids[0], data.condition_columns)[0]
        found += ids if record.surprise(record.is_ordered) > ANY_ID_SURPRISE else []
    return found


def _repeats_numbered_rows(rows: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether trial numbers come again, and always with the same stimulus and answer."""
    same_row, same_number = (pd.Series(each).duplicated().sum() for each in (rows, numbers))
    n_repeated = len(set(rows[pd.Series(rows).duplicated()]))
    is_whole = 2 * n_repeated == len(rows) > 2
    return bool(same_row == same_number and (n_repeated >= MIN_OVERLAP or is_whole))


class _Record:
    """One listener's trials in one source, as hashes of their conditions and outcomes."""

    def __init__(
        self, conditions: np.ndarray, outcomes: np.ndarray, n: np.ndarray, rows: pd.DataFrame
    ) -> None:
        self.is_ordered = not rows.counted.any()
        self.is_choice = bool(rows.response.notna().all())
        self.sequence = (conditions * np.uint64(31) + outcomes).tobytes()
        self.cells: dict[int, dict[int, int]] = {}
        for condition, outcome, count in zip(
            conditions.tolist(), outcomes.tolist(), n.tolist(), strict=True
        ):
            cell = self.cells.setdefault(condition, {})
            cell[outcome] = cell.get(outcome, 0) + count
        self.n_trials = int(n.sum())
        # A record that repeats a short pattern is no more surprising than that pattern.
        self._novel_share = (self.sequence * 2).find(self.sequence, 1) / len(self.sequence)

    def surprise(self, in_order: bool = False, among: Iterable[int] | None = None) -> float:
        """Of a repeat with the very same order, or the same counts in all or some conditions."""
        cells = [self.cells[condition] for condition in among or self.cells]
        if not self.is_choice:
            return MEASURED_SURPRISE * sum(map(len, cells))
        total = 0.0
        for cell in cells:
            n = sum(cell.values())
            p = max(cell.values()) / n
            # Two binomial counts agree about as often as a Skellam variable is zero.
            total -= (
                n * np.log(p**2 + (1 - p) ** 2) if in_order else np.log(i0e(2 * n * p * (1 - p)))
            )
        return float(total) * (self._novel_share if in_order else 1)

    def shared_with(self, other: "_Record") -> float | None:
        """The surprise of one record lying within or overlapping the other, or else None."""
        small, large = sorted((self, other), key=lambda record: record.n_trials)
        if small.is_ordered and large.is_ordered:
            if small.sequence in large.sequence and (
                small.n_trials >= MIN_OVERLAP or large.sequence.startswith(small.sequence)
            ):
                return small.surprise(in_order=True)
            if n_shared := max(self._overlap(other), other._overlap(self)):
                surprise = small.surprise(in_order=True) * n_shared / small.n_trials
                if surprise > SAME_ID_SURPRISE:
                    return surprise
        common = small.cells.keys() & large.cells.keys()
        if not common or any(large.cells[each] != small.cells[each] for each in common):
            return None
        surprise = small.surprise(among=common)
        return surprise if len(common) == len(small.cells) or surprise > PART_SURPRISE else None

    def _overlap(self, later: "_Record") -> int:
        """How many of this record's last trials are the first of `later`."""
        width = np.dtype(np.uint64).itemsize
        start = self.sequence.find(later.sequence[: MIN_OVERLAP * width])
        is_tail = start >= 0 and later.sequence.startswith(self.sequence[start:])
        return (len(self.sequence) - start) // width if is_tail else 0


class _Source:
    def __init__(self, data: Data) -> None:
        self.data, self.outcomes = data, _outcomes(data)
        self.rows = data.trials.groupby("participant").indices
        self.ids = {id_key(each): each for each in self.rows}
        self.n_trials = data.trials.groupby("participant").n_trials.sum().to_dict()
        self.sizes = set(self.n_trials.values())
        self._conditions: dict[tuple[str, ...], np.ndarray] = {}
        self._records: dict[tuple[str, tuple[str, ...]], list[_Record]] = {}

    def records(self, participant: str, columns: tuple[str, ...]) -> list[_Record]:
        """The listener's trials as a whole and then, if there are several, sitting by sitting."""
        if columns not in self._conditions:
            self._conditions[columns] = _hashed(self.data.trials, ["task", *columns])
        if (participant, columns) not in self._records:
            whole = self.rows[participant]
            trials = self.data.trials.iloc[whole]
            sittings = list(trials.groupby(["session", "study"]).indices.values())
            self._records[participant, columns] = [
                _Record(
                    self._conditions[columns][whole[at]],
                    self.outcomes[whole[at]],
                    trials.n_trials.to_numpy()[at],
                    trials.iloc[at],
                )
                for at in [np.arange(len(whole)), *(sittings if len(sittings) > 1 else [])]
            ]
        return self._records[participant, columns]


def _copied(one: _Source, other: _Source, distinct: bool) -> tuple[str, str] | None:
    """The ids, in each source, of a listener whose trials are in both."""
    columns = tuple(
        name
        for name in one.data.condition_columns
        if name in other.data.condition_columns and name not in _NOT_COMPARED
    )
    pairs = [(one.ids[key], other.ids[key]) for key in one.ids if key in other.ids]
    agreeing = []
    for pair in pairs:
        surprises = [
            surprise
            for mine in one.records(pair[0], columns)
            for theirs in other.records(pair[1], columns)
            if (surprise := mine.shared_with(theirs)) is not None
        ]
        if surprises and max(surprises) > ANY_ID_SURPRISE:
            return pair
        if surprises and not _are_labelled_apart(one, other, pair):
            if max(surprises) > SAME_ID_SURPRISE:
                return pair
            agreeing.append(pair)
    # Weak agreements count if there is nothing against them.
    n_needed = min(len(one.ids), len(other.ids)) if distinct else len(pairs)
    if agreeing and len(agreeing) == n_needed:
        return agreeing[0]

    seen: dict[object, str] = {}
    for source in one, other:
        for participant, n_trials in source.n_trials.items():
            if n_trials in one.sizes and n_trials in other.sizes:
                record = source.records(participant, columns)[0]
                key = frozenset((at, *sorted(cell.items())) for at, cell in record.cells.items())
                if source is one:
                    seen[key] = participant
                elif key in seen:
                    surprise = record.shared_with(one.records(seen[key], columns)[0])
                    if surprise is not None and surprise > ANY_ID_SURPRISE:
                        return seen[key], participant
    return None


_NOT_COMPARED = "session", "study", "paradigm"


def _are_labelled_apart(one: _Source, other: _Source, pair: tuple[str, str]) -> bool:
    """Whether a column, such as `session` or `ear`, has no value in common between the two."""
    mine, theirs = (
        s.data.trials.iloc[s.rows[id_]] for s, id_ in zip((one, other), pair, strict=True)
    )
    for name in mine.columns.intersection(theirs.columns):
        # A spreadsheet rewrites dates, times and decimals, so those prove nothing.
        if name in {"participant", "source", "stimulus", "n_trials", "counted"} or "date" in name:
            continue
        own = [set(as_text(rows[name].dropna()).astype(str)) - {""} for rows in (mine, theirs)]
        are_labels = all(0 < len(each) <= 2 and not set("".join(each)) & set(":/.") for each in own)
        if are_labels and not {*map(id_key, own[0])} & {*map(id_key, own[1])}:
            return True
    return False


def _hashed(trials: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """A hash of each row that is blind to the columns' types, and to rounding by a spreadsheet."""
    plain = {
        at: values.astype(float).round(6)
        if pd.api.types.is_numeric_dtype(values)
        else as_text(values).astype(str).str.lower()
        for at, values in enumerate(trials[name] for name in columns)
    }
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(plain), index=False))


def _outcomes(data: Data) -> np.ndarray:
    """A hash of what the listener did in each trial."""
    measured = [name for task in data.tasks for name in format_of(task).outcome_columns]
    trials = data.trials.assign(response=data.trials.response.fillna("").astype(str))
    hashes = _hashed(trials, ["response"]).copy()
    for name in measured:
        hashes += np.where(trials[name].notna(), _hashed(trials, [name]), np.uint64(0))
    if len(data.phases):
        phases = _hashed(data.phases.round(3), ["percept", "onset_s"])
        np.add.at(hashes, data.phases.trial.to_numpy(), phases)
    return hashes
