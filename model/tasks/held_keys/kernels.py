"""The switching process, compiled: its likelihood, the gradient of that, and its simulation.

`switching.Switching` explains the arguments. The three share `lagged` and `_hazards`, and so
cannot disagree about the process.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ...._support.arrays import Floats, Ints
from ...._support.compiled import inlined, kernel
from .hazard import FIRST_ONE

N_SKETCHES = 64


@kernel
def lagged(
    drive: Floats, lag_s: Floats, knot_s: Floats, end_s: Floats, first_knot: Ints
) -> tuple[Floats, Ints, Floats, Floats]:
    """For each time bin, the drive one lag before its middle, and how that was interpolated.

    Also returns the knot before that moment, the share of the way to the next, and the slope.
    """
    heard, before = np.empty(len(drive)), np.empty(len(drive), np.int64)
    share, slope = np.zeros(len(drive)), np.zeros(len(drive))
    for series in range(len(lag_s)):
        first, last = first_knot[series], first_knot[series + 1] - 1
        for at in range(first, last + 1):
            moment_s, knot = (knot_s[at] + end_s[at]) / 2 - lag_s[series], at
            while knot > first and knot_s[knot] > moment_s:
                knot -= 1
            heard[at], before[at] = drive[knot], knot
            if knot < last and moment_s > knot_s[knot]:
                width_s, rise = knot_s[knot + 1] - knot_s[knot], drive[knot + 1] - drive[knot]
                share[at], slope[at] = (moment_s - knot_s[knot]) / width_s, rise / width_s
                heard[at] += share[at] * rise
    return heard, before, share, slope


@inlined
def _hazards(ageing: Floats, heard: Floats, urge: Floats) -> tuple[Floats, Floats]:
    """The hazard's factors by (row, age bin), and by (kind of phase, time bin)."""
    by_time, urged = np.empty((4, len(heard))), 1.0
    for at in range(len(heard)):
        if not at or urge[at] != urge[at - 1]:
            urged = math.exp(urge[at])
        by_time[0, at] = math.exp(min(max(heard[at] / 2, -50.0), 50.0))
        by_time[1, at] = by_time[3, at] = 1 / by_time[0, at]
        by_time[FIRST_ONE, at] = by_time[0, at] * urged
    return np.exp(ageing), by_time


@inlined
def _shape(cv: float) -> float:
    return 1 / max(cv**2, 1e-8)


@inlined
def _later_phases(n_switches: Ints, spells: Ints, expected: Floats) -> tuple[Ints, Floats]:
    """By trial: how many phases after the first ended, and their integrated hazard."""
    n_ended, summed = n_switches.copy(), np.zeros(len(n_switches))
    for at in range(len(spells)):
        if spells[at, 2] < FIRST_ONE:
            summed[spells[at, 0]] += expected[at]
        else:
            n_ended[spells[at, 0]] -= spells[at, 3]
    return np.maximum(n_ended, 0), summed


@inlined
def _over_rates(n: int, expected: float, cv: float) -> float:
    """The log of the mean of rate^n · exp(−rate · expected), for a gamma distribution of rates."""
    shape = _shape(cv)
    ways = math.lgamma(shape + n) - math.lgamma(shape) - n * math.log(shape) if n > 1 else 0.0
    return ways - (shape + n) * math.log1p(expected / shape)


@inlined
def _over_rates_slopes(n: int, expected: float, cv: float) -> tuple[float, float]:
    """The slopes of `_over_rates` against `expected` and `cv`."""
    shape = _shape(cv)
    rate = (shape + n) / (shape + expected)
    of_shape = 1 - rate - math.log1p(expected / shape)
    for earlier in range(n):
        of_shape += 1 / (shape + earlier)
    return -rate, -2 * of_shape * shape**2 * cv


@kernel
def log_probability(
    n_switches: Ints,
    ageing: Floats,
    level: Floats,
    drive: Floats,
    urge: Floats,
    lag_s: Floats,
    start_log_odds: Floats,
    trial_cv: Floats,
    first_cv: Floats,
    row: Ints,
    counted: Floats,
    knot_s: Floats,
    end_s: Floats,
    first_knot: Ints,
    spells: Ints,
    bins: NDArray[np.uint32],
    exposure_s: Floats,
    switches: NDArray[np.uint32],
    starts: Ints,
) -> tuple[Floats, Floats, Floats, Floats]:
    """By trial. Each spell's integrated hazard and the two `_hazards` follow, for the gradient."""
    heard = lagged(drive, lag_s, knot_s, end_s, first_knot)[0]
    by_age, by_time = _hazards(ageing, heard, urge)
    total, expected, n_passed = np.zeros(len(counted)), np.empty(len(spells)), 0
    for at in range(len(spells)):
        trial, series, kind, n = spells[at, 0], spells[at, 1], spells[at, 2], spells[at, 3]
        own, summed = row[series, kind], 0.0
        for entry in range(np.uint64(spells[at, 4]), np.uint64(spells[at, 5])):
            age, time = bins[entry, 0], bins[entry, 1]
            summed += exposure_s[entry] * by_age[own, age] * by_time[kind, time]
        expected[at] = summed * math.exp(level[series, kind])
        of_ages = of_times = of_urges = 0.0
        for switch in range(np.uint64(n_passed), np.uint64(n_passed + n)):
            age, time = switches[switch, 0], switches[switch, 1]
            of_ages += ageing[own, age]
            of_times += heard[time]
            of_urges += urge[time]
        n_passed += n
        total[trial] += n * level[series, kind] + of_ages + (0.5 - (kind & 1)) * of_times
        if kind == FIRST_ONE:
            total[trial] += of_urges
        if kind >= FIRST_ONE:
            total[trial] += _over_rates(n, expected[at], first_cv[trial])
    for at in range(len(starts)):
        against = (1 - 2 * starts[at, 2]) * start_log_odds[starts[at, 1]]
        total[starts[at, 0]] -= max(against, 0.0) + math.log1p(math.exp(-abs(against)))
    n_later, later = _later_phases(n_switches, spells, expected)
    for trial in range(len(counted)):
        total[trial] += _over_rates(n_later[trial], later[trial], trial_cv[trial])
    return total * counted, expected, by_age, by_time


@kernel
def gradients(
    n_switches: Ints,
    ageing: Floats,
    level: Floats,
    drive: Floats,
    urge: Floats,
    lag_s: Floats,
    start_log_odds: Floats,
    trial_cv: Floats,
    first_cv: Floats,
    row: Ints,
    counted: Floats,
    knot_s: Floats,
    end_s: Floats,
    first_knot: Ints,
    spells: Ints,
    bins: NDArray[np.uint32],
    exposure_s: Floats,
    switches: NDArray[np.uint32],
    starts: Ints,
    expected: Floats,
    by_age: Floats,
    by_time: Floats,
    of_trials: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
    """Carry the gradient of each trial's log probability back to `ageing` … `first_cv`."""
    of_ageing, of_level = np.zeros(ageing.shape), np.zeros(level.shape)
    of_time, of_start = np.zeros(by_time.shape), np.zeros(len(start_log_odds))
    weight, of_later = of_trials * counted, np.empty(len(counted))
    of_trial_cv, of_first_cv, n_passed = np.empty(len(counted)), np.zeros(len(counted)), 0
    n_later, later = _later_phases(n_switches, spells, expected)
    for trial in range(len(counted)):
        of_later[trial], of_cv = _over_rates_slopes(n_later[trial], later[trial], trial_cv[trial])
        of_trial_cv[trial] = weight[trial] * of_cv
    for at in range(len(spells)):
        trial, series, kind, n = spells[at, 0], spells[at, 1], spells[at, 2], spells[at, 3]
        of_expected = of_later[trial]
        if kind >= FIRST_ONE:
            of_expected, of_cv = _over_rates_slopes(n, expected[at], first_cv[trial])
            of_first_cv[trial] += weight[trial] * of_cv
        of_level[series, kind] += weight[trial] * (n + of_expected * expected[at])
        own, factor = row[series, kind], weight[trial] * of_expected * math.exp(level[series, kind])
        for entry in range(np.uint64(spells[at, 4]), np.uint64(spells[at, 5])):
            age, time = bins[entry, 0], bins[entry, 1]
            part = factor * exposure_s[entry] * by_age[own, age] * by_time[kind, time]
            of_ageing[own, age] += part
            of_time[kind, time] += part
        for switch in range(np.uint64(n_passed), np.uint64(n_passed + n)):
            of_ageing[own, switches[switch, 0]] += weight[trial]
            of_time[kind, switches[switch, 1]] += weight[trial]
        n_passed += n
    for at in range(len(starts)):
        trial, series = starts[at, 0], starts[at, 1]
        p_two = (1 + math.tanh(start_log_odds[series] / 2)) / 2
        of_start[series] += weight[trial] * (starts[at, 2] - p_two)

    of_heard = (of_time[0] - of_time[1] + of_time[2] - of_time[3]) / 2
    _, before, share, slope = lagged(drive, lag_s, knot_s, end_s, first_knot)
    of_drive, of_lag = drive * 0.0, lag_s * 0.0
    for series in range(len(lag_s)):
        for at in range(first_knot[series], first_knot[series + 1]):
            of_drive[before[at]] += (1 - share[at]) * of_heard[at]
            if share[at]:
                of_drive[before[at] + 1] += share[at] * of_heard[at]
            of_lag[series] -= slope[at] * of_heard[at]
    of_urge = of_time[FIRST_ONE].copy()
    return of_ageing, of_level, of_drive, of_urge, of_lag, of_start, of_trial_cv, of_first_cv


@kernel
def sketches(
    scale: Floats,
    by_age: Floats,
    by_time: Floats,
    level: Floats,
    row: Ints,
    spells: Ints,
    bins: NDArray[np.uint32],
    exposure_s: Floats,
) -> Floats:
    """The root of every bin's integrated hazard, added with a random sign into one of a few sums.

    By (trial, sum). The squared slopes of these sums add up, on average, to those of the bins.
    The hazards are first multiplied by `scale`, which is by (trial, whether the phase is a first).
    """
    sums, state = np.zeros((len(scale), N_SKETCHES)), 1
    for at in range(len(spells)):
        trial, series, kind = spells[at, 0], spells[at, 1], spells[at, 2]
        own_age, factor = by_age[row[series, kind]], math.exp(level[series, kind])
        factor *= scale[trial, kind // 2]
        for entry in range(spells[at, 4], spells[at, 5]):
            hazard = factor * own_age[bins[entry, 0]] * by_time[kind, bins[entry, 1]]
            state = (state * 1_103_515_245 + 12_345) & 0x7FFF_FFFF
            sign = 2 * (state >> 30) - 1
            sums[trial, entry % N_SKETCHES] += sign * math.sqrt(exposure_s[entry] * hazard)
    return sums


@inlined
def _alternate(
    by_age: Floats,
    by_time: Floats,
    by_kind: Floats,
    age_edges_s: Floats,
    end_s: Floats,
    born_s: float,
    now_s: float,
    percept: int,
    rates: Floats,
    rng: np.random.Generator,
    times_s: Floats,
) -> int:
    """Switch from `now_s` on, until the last bin ends or `times_s` is full. Returns how often."""
    kind, age, time, n_switches = FIRST_ONE + percept, 0, 0, 0
    left = rng.standard_exponential() / rates[1]
    while time < len(end_s) and n_switches < len(times_s):
        aged_s = born_s + age_edges_s[age + 1]
        until_s = min(aged_s, end_s[time])
        hazard = by_kind[kind] * by_age[kind, age] * by_time[kind, time]
        used = hazard * max(until_s - now_s, 0.0)
        if used > left:
            born_s = now_s = times_s[n_switches] = now_s + left / hazard
            kind, age, n_switches = 1 - (kind & 1), 0, n_switches + 1
            left = rng.standard_exponential() / rates[0]
        else:
            left, now_s = left - used, max(now_s, until_s)
            if aged_s < end_s[time]:
                age += 1
            else:
                time += 1
    return n_switches


@kernel
def switch_times(
    ageing: Floats,
    level: Floats,
    heard: Floats,
    urge: Floats,
    age_edges_s: Floats,
    end_s: Floats,
    start_s: float,
    report_s: float,
    percept: int,
    rates: Floats,
    most: int,
    rng: np.random.Generator,
) -> Floats:
    """One run's switches, after `percept` is first reported.

    `ageing` is by (kind of phase, age bin). `rates` holds the later phases' and the first's.
    """
    by_age, by_time = _hazards(ageing, heard, urge)
    times_s = np.empty(most)
    n_switches = _alternate(
        by_age, by_time, np.exp(level), age_edges_s, end_s, start_s, report_s, percept, rates, rng,
        times_s,
    )  # fmt: skip
    return times_s[:n_switches]


@kernel
def shares_of_two(
    ageing: Floats,
    level: Floats,
    heard: Floats,
    urge: Floats,
    age_edges_s: Floats,
    end_s: Floats,
    start_s: float,
    reports_s: Floats,
    percepts: Ints,
    rates: Floats,
    most: int,
    windows_s: Floats,
    rng: np.random.Generator,
) -> Floats:
    """For many such runs, the share of each window that is spent on "two", by (run, window)."""
    by_age, by_time = _hazards(ageing, heard, urge)
    by_kind, times_s = np.exp(level), np.empty(most)
    shares = np.zeros((len(rates), len(windows_s) - 1))
    for run in range(len(rates)):
        percept, passed = percepts[run], 0
        n_switches = _alternate(
            by_age, by_time, by_kind, age_edges_s, end_s, start_s, reports_s[run], percept,
            rates[run], rng, times_s,
        )  # fmt: skip
        for window in range(len(windows_s) - 1):
            from_s, to_s, two_s = windows_s[window], windows_s[window + 1], 0.0
            while passed < n_switches and times_s[passed] < to_s:
                two_s += percept * (times_s[passed] - from_s)
                from_s, percept, passed = times_s[passed], 1 - percept, passed + 1
            shares[run, window] = (two_s + percept * (to_s - from_s)) / (to_s - windows_s[window])
    return shares
