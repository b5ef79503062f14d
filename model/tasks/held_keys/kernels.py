"""The switching process, compiled: its likelihood, the gradient of that, and its simulation.

`switching.Switching` explains the arguments. The three share `lagged` and `_hazards`, and so
cannot disagree about the process.
"""

import math

import numpy as np

from ....compiled import inlined, kernel
from ....stimuli.tones import Floats, Ints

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
def _hazards(ageing: Floats, heard: Floats) -> tuple[Floats, Floats]:
    """The hazard's factors by (row, age bin), and by (percept, time bin)."""
    by_time = np.empty((2, len(heard)))
    for at in range(len(heard)):
        by_time[0, at] = math.exp(min(max(heard[at] / 2, -50.0), 50.0))
        by_time[1, at] = 1 / by_time[0, at]
    return np.exp(ageing), by_time


@kernel
def log_probability(
    n_switches: Ints,
    ageing: Floats,
    level: Floats,
    drive: Floats,
    lag_s: Floats,
    start_log_odds: Floats,
    trial_cv: Floats,
    row: Ints,
    counted: Floats,
    knot_s: Floats,
    end_s: Floats,
    first_knot: Ints,
    spells: Ints,
    bins: Ints,
    exposure_s: Floats,
    switches: Ints,
    starts: Ints,
) -> tuple[Floats, Floats, Floats, Floats]:
    """By trial. Each trial's integrated hazard and the two `_hazards` follow, for the gradient."""
    heard = lagged(drive, lag_s, knot_s, end_s, first_knot)[0]
    by_age, by_time = _hazards(ageing, heard)
    total, expected = np.zeros(len(counted)), np.zeros(len(counted))
    for at in range(len(spells)):
        trial, series, kind = spells[at, 0], spells[at, 1], spells[at, 2]
        own_age, own_time, summed = by_age[row[series, kind & 1]], by_time[kind & 1], 0.0
        for entry in range(np.uint64(spells[at, 3]), np.uint64(spells[at, 4])):
            age, time = np.uint64(bins[entry, 0]), np.uint64(bins[entry, 1])
            summed += exposure_s[entry] * own_age[age] * own_time[time]
        expected[trial] += summed * math.exp(level[series, kind])
    for at in range(len(switches)):
        trial, series, kind = switches[at, 0], switches[at, 1], switches[at, 2]
        total[trial] += ageing[row[series, kind & 1], switches[at, 3]] + level[series, kind]
        total[trial] += (0.5 - (kind & 1)) * heard[switches[at, 4]]
    for at in range(len(starts)):
        against = (1 - 2 * starts[at, 2]) * start_log_odds[starts[at, 1]]
        total[starts[at, 0]] -= max(against, 0.0) + math.log1p(math.exp(-abs(against)))
    for trial in range(len(counted)):
        # The trial's own rate has a gamma distribution, which integrates out.
        shape, n = 1 / max(trial_cv[trial] ** 2, 1e-8), n_switches[trial]
        total[trial] += math.lgamma(shape + n) - math.lgamma(shape) - n * math.log(shape)
        total[trial] -= (shape + n) * math.log1p(expected[trial] / shape)
        total[trial] *= counted[trial]
    return total, expected, by_age, by_time


@kernel
def gradients(
    n_switches: Ints,
    ageing: Floats,
    level: Floats,
    drive: Floats,
    lag_s: Floats,
    start_log_odds: Floats,
    trial_cv: Floats,
    row: Ints,
    counted: Floats,
    knot_s: Floats,
    end_s: Floats,
    first_knot: Ints,
    spells: Ints,
    bins: Ints,
    exposure_s: Floats,
    switches: Ints,
    starts: Ints,
    expected: Floats,
    by_age: Floats,
    by_time: Floats,
    of_trials: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats]:
    """Carry the gradient of each trial's log probability back to `ageing` … `trial_cv`."""
    of_ageing, of_level, of_heard = np.zeros(ageing.shape), np.zeros(level.shape), drive * 0.0
    of_start, of_cv, of_expected = start_log_odds * 0.0, counted * 0.0, counted * 0.0
    for trial in range(len(counted)):
        shape, n = 1 / max(trial_cv[trial] ** 2, 1e-8), n_switches[trial]
        weight, rate = of_trials[trial] * counted[trial], (shape + n) / (shape + expected[trial])
        of_shape = 1 - rate - math.log1p(expected[trial] / shape)
        for earlier in range(n):
            of_shape += 1 / (shape + earlier)
        of_cv[trial] = -2 * weight * of_shape * shape**2 * trial_cv[trial]
        of_expected[trial] = -weight * rate
    for at in range(len(spells)):
        trial, series, kind = spells[at, 0], spells[at, 1], spells[at, 2]
        own_age, of_age = by_age[row[series, kind & 1]], of_ageing[row[series, kind & 1]]
        own_time, sign, summed = by_time[kind & 1], 0.5 - (kind & 1), 0.0
        factor = of_expected[trial] * math.exp(level[series, kind])
        for entry in range(np.uint64(spells[at, 3]), np.uint64(spells[at, 4])):
            age, time = np.uint64(bins[entry, 0]), np.uint64(bins[entry, 1])
            part = factor * exposure_s[entry] * own_age[age] * own_time[time]
            of_age[age] += part
            of_heard[time] += sign * part
            summed += part
        of_level[series, kind] += summed
    for at in range(len(switches)):
        trial, series, kind = switches[at, 0], switches[at, 1], switches[at, 2]
        weight = of_trials[trial] * counted[trial]
        of_ageing[row[series, kind & 1], switches[at, 3]] += weight
        of_level[series, kind] += weight
        of_heard[switches[at, 4]] += (0.5 - (kind & 1)) * weight
    for at in range(len(starts)):
        trial, series = starts[at, 0], starts[at, 1]
        p_two = (1 + math.tanh(start_log_odds[series] / 2)) / 2
        of_start[series] += of_trials[trial] * counted[trial] * (starts[at, 2] - p_two)

    _, before, share, slope = lagged(drive, lag_s, knot_s, end_s, first_knot)
    of_drive, of_lag = drive * 0.0, lag_s * 0.0
    for series in range(len(lag_s)):
        for at in range(first_knot[series], first_knot[series + 1]):
            of_drive[before[at]] += (1 - share[at]) * of_heard[at]
            if share[at]:
                of_drive[before[at] + 1] += share[at] * of_heard[at]
            of_lag[series] -= slope[at] * of_heard[at]
    return of_ageing, of_level, of_drive, of_lag, of_start, of_cv


@kernel
def sketches(
    n_trials: int,
    by_age: Floats,
    by_time: Floats,
    level: Floats,
    row: Ints,
    spells: Ints,
    bins: Ints,
    exposure_s: Floats,
) -> Floats:
    """The root of every bin's integrated hazard, added with a random sign into one of a few sums.

    By (trial, sum). The squared slopes of these sums add up, on average, to those of the bins.
    """
    sums, state = np.zeros((n_trials, N_SKETCHES)), 1
    for at in range(len(spells)):
        trial, series, kind = spells[at, 0], spells[at, 1], spells[at, 2]
        own_age, factor = by_age[row[series, kind & 1]], math.exp(level[series, kind])
        for entry in range(spells[at, 3], spells[at, 4]):
            hazard = factor * own_age[bins[entry, 0]] * by_time[kind & 1, bins[entry, 1]]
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
    rate: float,
    rng: np.random.Generator,
    times_s: Floats,
) -> int:
    """Switch from `now_s` on, until the last bin ends or `times_s` is full. Returns how often."""
    kind, age, time, n_switches = 2 + percept, 0, 0, 0
    left = rng.standard_exponential() / rate
    while time < len(end_s) and n_switches < len(times_s):
        aged_s = born_s + age_edges_s[age + 1]
        until_s = min(aged_s, end_s[time])
        hazard = by_kind[kind] * by_age[kind & 1, age] * by_time[kind & 1, time]
        used = hazard * max(until_s - now_s, 0.0)
        if used > left:
            born_s = now_s = times_s[n_switches] = now_s + left / hazard
            kind, age, n_switches = 1 - (kind & 1), 0, n_switches + 1
            left = rng.standard_exponential() / rate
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
    age_edges_s: Floats,
    end_s: Floats,
    start_s: float,
    report_s: float,
    percept: int,
    rate: float,
    most: int,
    rng: np.random.Generator,
) -> Floats:
    """One run's switches, after `percept` is first reported. `ageing` is by (percept, age bin)."""
    by_age, by_time = _hazards(ageing, heard)
    times_s = np.empty(most)
    n_switches = _alternate(
        by_age, by_time, np.exp(level), age_edges_s, end_s, start_s, report_s, percept, rate, rng,
        times_s,
    )  # fmt: skip
    return times_s[:n_switches]


@kernel
def shares_of_two(
    ageing: Floats,
    level: Floats,
    heard: Floats,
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
    by_age, by_time = _hazards(ageing, heard)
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
