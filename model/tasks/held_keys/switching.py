"""The distribution of a trial's switches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # SciPy loads `special` at first use, which rendering stimuli never reaches.

from ...._support.arrays import Floats, Ints
from ..distributions import Distribution
from . import kernels
from .hazard import AGE_EDGES_S
from .tally import switches_by_trial

# No finger keeps up more than this, so a simulation with absurd values stops there.
MAX_SWITCHES_PER_S = 20
# People take about this long, beyond the first cycle and the lag, to give a first report.
FIRST_REPORT_S = 1.0
# Switches added to the later phases and to the first, when their information is reckoned.
NEARLY_NONE = np.array([0.25, 0.05])

# The first arguments of the kernels that simulate a series.
type Process = tuple[Floats, Floats, Floats, Floats, Floats, Floats, float]


@dataclass(frozen=True)
class Switching(Distribution):
    """Two percepts that alternate, with a hazard that is constant within bins of age and of time.

    A *series* is one listener's trials of one run of sound. In it, the log hazard of a switch is::

        ageing[row, age bin] + level[series, kind of phase] ± drive(t − lag) / 2 + log(rate)

    with + away from "one". A first phase that is "one" also has urge(t) added. Each first phase has
    a rate of its own, and a trial's other phases share one. Rates are gamma variables of mean 1.

    Attributes
    ----------
    ageing, level
        As above. `hazard` defines the bins of age and the kinds of phase.
    drive, urge
        By knot. The first is the log odds in favour of "two".
    lag_s, start_log_odds
        By series. The second is for the first report being "two".
    trial_cv, first_cv
        By trial: the coefficients of variation of its later phases' rate, and of a first phase's.
    row
        By (series, kind of phase): which row of `ageing` it takes.
    counted
        By trial: 1, or 0 if it is left out.
    knot_s, end_s, first_knot
        The time bins, each from a knot to its end, and the index of each series' first.
    spells, bins, exposure_s, switches, starts
        The reports. See `tally.Tally`.
    """

    pymc_name = "Potential"
    variable = "n_switches"

    ageing: Any
    level: Any
    drive: Any
    urge: Any
    lag_s: Any
    start_log_odds: Any
    trial_cv: Any
    first_cv: Any
    row: Any
    counted: Any
    knot_s: Any
    end_s: Any
    first_knot: Any
    spells: Any
    bins: Any
    exposure_s: Any
    switches: Any
    starts: Any

    def log_probability(self, observed: Any) -> Floats:
        """The density of each trial's switch times, given when its reports began and ended."""
        return kernels.log_probability(observed, *vars(self).values())[0]

    def stabilised_mean(self) -> Floats:
        """A trial's information lies in its rates, in where its switches fall, and in its start."""
        n_trials, (trial, _, kind, n_ended, *_) = len(self.counted), self.spells.T
        n_switches = switches_by_trial(self.spells, n_trials)
        _, by_spell, by_age, by_time = kernels.log_probability(n_switches, *vars(self).values())
        # By (trial, whether first). Both are raised a little, as no switch tells something too.
        n, expected = (
            np.bincount(2 * trial + kind // 2, each, 2 * n_trials).reshape(-1, 2) + NEARLY_NONE
            for each in (n_ended, by_spell)
        )
        sums = kernels.sketches(
            n / expected, by_age, by_time, self.level, self.row, self.spells, self.bins,
            self.exposure_s,
        )  # fmt: skip
        (n_later, n_first), (later, first) = n.T, np.log(expected / n).T
        inflation = 1 + n_later * self.trial_cv**2
        log_shape = -2 * np.log(self.first_cv.clip(1e-4))
        trial, series, _ = self.starts.T
        p_starts_two = scipy.special.expit(self.start_log_odds[series])
        start = np.bincount(trial, np.arcsin(np.sqrt(p_starts_two)), n_trials)
        columns = [
            2 * sums,
            np.sqrt(n_later / inflation) * later,
            np.log(inflation) / np.sqrt(2),
            # These two give the information of a Lomax distribution of shape 2, a CV of about 0.7.
            np.sqrt(n_first) * (2 * first + log_shape) / 3,
            np.sqrt(n_first / 18) * (log_shape - first),
            2 * start / np.sqrt(np.bincount(trial, minlength=n_trials).clip(1)),
        ]
        return np.asarray(np.column_stack(columns) * self.counted[:, None])

    def simulate(self, start_s: Floats, rng: np.random.Generator) -> Iterator[tuple[Floats, Ints]]:
        """One trial of every series in turn: when the report changes, and to which percept."""
        rate = _rates(self.trial_cv[0], 1, rng).item()
        for series, (process, report_s, most) in enumerate(self._processes(start_s)):
            percept = int(rng.random() < scipy.special.expit(self.start_log_odds[series]))
            rates = np.append(rate, _rates(self.first_cv[0], 1, rng))
            times_s = kernels.switch_times(*process, report_s, percept, rates, most, rng)
            yield np.append(report_s, times_s), (percept + np.arange(1 + len(times_s))) % 2

    def shares_of_two(
        self,
        start_s: Floats,
        reports_s: list[Floats],
        windows_s: list[Floats],
        trial: Ints,
        n_runs: int,
        rng: np.random.Generator,
    ) -> Iterator[Floats]:
        """Each series' simulated shares of "two", by (run, window).

        The runs begin at the series' own times of first report, `reports_s`, if it has any.
        `trial` is one of each series' trials.
        """
        for series, (process, usual_s, most) in enumerate(self._processes(start_s)):
            report_s = rng.choice(
                reports_s[series] if len(reports_s[series]) else [usual_s], n_runs
            )
            p_starts_two = scipy.special.expit(self.start_log_odds[series])
            percepts = (rng.random(n_runs) < p_starts_two).astype(np.int64)
            cvs = self.trial_cv[trial[series]], self.first_cv[trial[series]]
            rates = np.column_stack([_rates(cv, n_runs, rng) for cv in cvs])
            yield kernels.shares_of_two(
                *process, report_s, percepts, rates, most, windows_s[series], rng
            )

    def _processes(self, start_s: Floats) -> Iterator[tuple[Process, float, int]]:
        """Each series' hazards and bins, the time of its first report, and its most switches."""
        heard = kernels.lagged(self.drive, self.lag_s, self.knot_s, self.end_s, self.first_knot)[0]
        for series, own in enumerate(map(slice, self.first_knot[:-1], self.first_knot[1:])):
            first_s, end_s = self.knot_s[own][0], self.end_s[own]
            hazards = self.ageing[self.row[series]], self.level[series], heard[own], self.urge[own]
            report_s = min(first_s + self.lag_s[series] + FIRST_REPORT_S, (first_s + end_s[-1]) / 2)
            most = 1 + int(MAX_SWITCHES_PER_S * (end_s[-1] - first_s))
            yield (*hazards, AGE_EDGES_S, end_s, start_s[series]), report_s, most


def _rates(cv: float, n_trials: int, rng: np.random.Generator) -> Floats:
    variance = max(cv**2, 1e-8)
    return rng.gamma(1 / variance, variance, n_trials).clip(1e-12)
