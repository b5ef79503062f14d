"""Phases, summed into all that the switching likelihood needs of them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...._support.arrays import Floats, Ints
from .hazard import AGE_EDGES_S
from .timeline import Run


class Phases(NamedTuple):
    """One trial's phases in order. `switched` says that the other percept followed at once."""

    onset_s: Floats
    offset_s: Floats
    is_two: NDArray[np.bool_]
    switched: NDArray[np.bool_]

    def during(self, run: Run) -> "Phases":
        """Those between a run's first cycle and its end, which censors the last."""
        first_s, end_s = run.knot_s[0], run.end_s
        own = (self.offset_s > first_s) & (self.onset_s < end_s)
        return Phases(
            self.onset_s[own].clip(first_s),
            self.offset_s[own].clip(None, end_s),
            self.is_two[own],
            (self.switched & (self.offset_s < end_s))[own],
        )

    def seconds_in(self, windows_s: Floats) -> tuple[Floats, Floats]:
        """For how long either percept, and "two", was reported in each window."""
        inside_s = np.diff(windows_s.clip(self.onset_s[:, None], self.offset_s[:, None]))
        return inside_s.sum(axis=0), inside_s[self.is_two].sum(axis=0)


class Reported(NamedTuple):
    """A trial's `phases` during one `run`, whose time bins are numbered from `first_bin`."""

    trial: int
    series: int
    first_bin: int
    run: Run
    phases: Phases


class Tally(NamedTuple):
    """Where the reports spent their time, and where they switched.

    Attributes
    ----------
    spells
        Rows of (trial, series, kind of phase, switches, first entry, last entry + 1).
    bins, exposure_s
        By entry: its (age bin, time bin), and the exact time spent there.
    switches
        The (age bin, time bin) of each switch, for one spell after another.
    starts
        Rows of (trial, series, whether the first report was "two").
    """

    spells: Ints
    bins: NDArray[np.uint32]
    exposure_s: Floats
    switches: NDArray[np.uint32]
    starts: Ints


def switches_by_trial(spells: Ints, n_trials: int) -> Ints:
    return np.bincount(spells[:, 0], spells[:, 3], n_trials).astype(np.int64)


def tally(reports: Iterable[Reported]) -> Tally:
    pieces, starts = [np.empty((0, 7))], []
    for each in reports:
        if len(each.phases.onset_s):
            pieces.append(_pieces(each))
            starts.append((each.trial, each.series, each.phases.is_two[0]))
    keys = ["trial", "series", "kind", "age", "time"]
    frame = pd.DataFrame(np.concatenate(pieces), columns=[*keys, "seconds", "switched"])
    entries = frame.groupby(keys).sum().reset_index()
    spells = entries.groupby(keys[:3]).switched.agg(["sum", "size"]).reset_index()
    stop = spells.pop("size").cumsum()
    # The gradient is quicker if neighbouring entries do not add to the same bin of age or time.
    entries = entries.sample(frac=1, random_state=0).sort_values(keys[:3], kind="stable")
    switches = entries[keys[3:]].to_numpy(np.uint32).repeat(entries.switched.astype(int), axis=0)
    return Tally(
        _whole(spells.assign(first=stop.shift(fill_value=0), stop=stop)),
        np.array(entries[keys[3:]], np.uint32, order="C"),
        np.array(entries.seconds, float),
        np.ascontiguousarray(switches),
        np.array(starts, np.int64).reshape(-1, 3),
    )


def _pieces(reported: Reported) -> Floats:
    """The phases, cut wherever they enter another bin of age or of time."""
    run, (onset_s, offset_s, is_two, switched) = reported.run, reported.phases
    # The first phase is as old as the sound, however long the listener took to report it.
    born_s = np.append(run.start_s, onset_s[1:])
    aged_s = born_s[:, None] + AGE_EDGES_S
    cuts_s = np.unique(np.r_[run.edges_s, onset_s, offset_s, aged_s[aged_s < offset_s[:, None]]])
    phase = onset_s.searchsorted(cuts_s[:-1], "right") - 1
    held = (phase >= 0) & (cuts_s[1:] <= offset_s[phase])
    from_s, to_s, phase = cuts_s[:-1][held], cuts_s[1:][held], phase[held]
    return np.column_stack(
        [
            np.tile([reported.trial, reported.series], (len(phase), 1)),
            2 * (phase == 0) + is_two[phase],
            (aged_s[phase] <= from_s[:, None]).sum(axis=1) - 1,
            reported.first_bin + run.knot_s.searchsorted(from_s, "right") - 1,
            to_s - from_s,
            switched[phase] & (to_s == offset_s[phase]),
        ]
    )


def _whole(frame: pd.DataFrame) -> Ints:
    return np.array(frame, np.int64, order="C")
