"""The filter as the table runs it: with far less noise, and no longer than its answers change.

Most of the plain filter's noise comes from sampling the very tones that are asked about. Here the
particles stop short of those tones, and all ways to go on are summed exactly.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..._support.arrays import Floats
from ..filter import (
    Estimate,
    Query,
    alpha_ladder,
    before_any_tone,
    marking_of,
    more_particles,
    most_particles,
    pooled,
)
from ..kernels import LookAhead, Marking, hear_looking_ahead
from ..links import Links

# Each further tone triples the cost of the exact sum.
MAX_TONES_AHEAD = 4
N_RUNS, FIRST_PARTICLES = 8, 300
# Precision grows with about this power of the particles.
MERGING_POWER = 1.3
# An error above this share of the tolerance may really be over it.
DOUBTFUL = 0.75
FIRST_BLOCK_TONES, BLOCK_TONES = 36, 128
# Without forgetting and at an α below this, sources open early or never, so nearly all of a
# series' noise arises in its first tones.
OPENS_EARLY = 0.005
# Beyond this many tones, its particles then fall as 1 / tones heard, to this share of their number.
OPENING_TONES, CLOSING_SHARE = 100, 1 / 3
# Answers may be called steady once the first half of what was heard has faded to this share.
FADED = 0.05
# They then must have moved by less than this many standard errors, plus this much probability.
STEADY_ERRORS, STEADY_DRIFT = 1.0, 0.001
# An answer that is below this and still falling is steady for any observer.
VANISHED = 0.002
# A steady answer is the mean of up to this many lengths, and a series' error that of this many.
N_STEADY, N_NEIGHBOURS = 3, 5


def estimate_ahead(
    links: Links,
    queries: Sequence[Query],
    alphas: Floats,
    rng: np.random.Generator,
    tolerance: Floats | float,
    is_series: bool = False,
    n_particles: int = FIRST_PARTICLES,
) -> Estimate:
    """Like `filter.estimate`, for `queries` and `alphas` in rising order.

    `tolerance` may differ by (query, α). `is_series` says that the queries are one question,
    asked after ever more cycles of a repeating sequence. Answers that have become steady are
    then carried forward. The first attempt has `n_particles`.
    """
    p, error, work = np.zeros((3, len(queries), len(alphas)))
    n_queries, unsure = len(queries), np.ones(len(alphas), bool)
    while True:
        asked = tuple(queries[:n_queries])
        new_p, new_error = _run(links, asked, np.log(alphas[unsure]), n_particles, rng, is_series)
        # Each attempt counts by its particles. Weighing by the errors would favour lucky ones.
        part = np.s_[:n_queries, unsure]
        work[part] += n_particles**MERGING_POWER
        share = n_particles**MERGING_POWER / work[part]
        p[part] += share * (new_p - p[part])
        error[part] = np.hypot(share * new_error, (1 - share) * error[part])

        excess = np.max(error / tolerance)
        if excess <= 1 or n_particles >= most_particles(len(links)):
            return Estimate(p, error)
        # The next attempt stops at the last query in doubt, and serves only the α values in doubt.
        doubtful = error > DOUBTFUL * tolerance
        n_queries, unsure[:] = np.flatnonzero(doubtful.any(axis=1))[-1] + 1, doubtful.any(axis=0)
        n_particles = more_particles(n_particles, excess, len(links))


def _run(
    links: Links,
    queries: tuple[Query, ...],
    log_alphas: Floats,
    n_particles: int,
    rng: np.random.Generator,
    is_series: bool,
) -> tuple[Floats, Floats]:
    """Take independent runs through the tones side by side, a block of tones at a time."""
    marking, ahead = _asked_early(queries, len(links))
    due = marking.n_heard
    runs = [before_any_tone()] * N_RUNS
    p, error = np.zeros((2, len(queries), len(log_alphas)))
    never_forgets = links.fades(len(links) - 1, len(links))[0, 0] == 1
    tapers = is_series and never_forgets and log_alphas[0] < np.log(OPENS_EARLY)
    for start, stop in _blocks(due.max() + 1, is_series):
        size = _tapered(n_particles, stop, len(links)) if tapers else n_particles
        end = min(stop + MAX_TONES_AHEAD, len(links))
        block = links.rows(start, end), links.fades(start, end)
        ladder = alpha_ladder(log_alphas[0], log_alphas[-1], queries[-1].n_heard)
        log_weights = np.empty((N_RUNS, len(queries), 2, len(log_alphas)))
        for run, seeds in enumerate(rng.integers(2**62, size=(N_RUNS, stop - start))):
            runs[run] = hear_looking_ahead(
                runs[run], *block, seeds, marking, ahead, ladder, size, log_alphas,
                log_weights[run],
            )  # fmt: skip
        live, new = slice(len(log_alphas)), (start <= due) & (due < stop)
        if new.any():
            p[new, live], error[new, live] = pooled(log_weights[:, new])

        recent = (stop // 2 <= due) & (due < stop)
        if is_series and recent.sum() > 1:
            has_forgotten = block[1][0, start // 2] < FADED
            n_changing = _n_changing(p[recent, live], error[recent, live], has_forgotten)
            steady = slice(n_changing, len(log_alphas))
            for values in p, error:
                values[due >= stop, steady] = values[recent, steady][-N_STEADY:].mean(axis=0)
            log_alphas = log_alphas[:n_changing]
            if not n_changing:
                break
    if is_series:
        # Errors from few runs are themselves noisy, and the largest of many would mislead.
        error = np.sqrt(np.abs(uniform_filter1d(error**2, N_NEIGHBOURS, axis=0)))
    return p, error


def _tapered(n_particles: int, n_heard: int, n_tones: int) -> int:
    factor = max(CLOSING_SHARE * n_tones, OPENING_TONES) / max(n_heard, OPENING_TONES)
    return max(FIRST_PARTICLES, int(n_particles * factor))


def _n_changing(p: Floats, error: Floats, has_forgotten: bool) -> int:
    """How many of the α values, from the smallest up, are not yet steady over these queries.

    Further sources take over sooner the larger α is. A small α whose answers stand still may
    only be waiting its turn, so it counts as changing while any larger one does.
    """
    earlier, later = (half.mean(axis=0) for half in np.array_split(p, 2))
    allowed = STEADY_DRIFT + STEADY_ERRORS * error.mean(axis=0)
    steady = has_forgotten & (np.abs(later - earlier) <= allowed)
    vanished = (later <= earlier) & (earlier < VANISHED)
    return int(np.flatnonzero(~(steady | vanished)).max(initial=-1)) + 1


def _blocks(n_tones: int, is_series: bool) -> Iterator[tuple[int, int]]:
    """Ranges of tones. Those of a series start short, so that steadiness is noticed early."""
    start = 0
    while start < n_tones:
        size = min(start // 2 or FIRST_BLOCK_TONES, BLOCK_TONES) if is_series else BLOCK_TONES
        yield start, min(start + size, n_tones)
        start += size


@lru_cache(maxsize=64)
def _asked_early(queries: tuple[Query, ...], n_tones: int) -> tuple[Marking, LookAhead]:
    """Split each query into the tones that the particles hear and those that are summed over."""
    early, n_ahead, sets = [], [], []
    for n_heard, groups in queries:
        due = max(n_heard - MAX_TONES_AHEAD, min(map(min, groups)))
        early.append(Query(due, tuple(tuple(t for t in group if t < due) for group in groups)))
        n_ahead.append(n_heard - due)
        sets.append([sum(1 << t - due for t in set(group) if t >= due) for group in groups])
    marking = marking_of(tuple(early), n_tones)
    coming = np.array([np.resize(own, marking.groups.shape[1]) for own in sets])
    return marking, LookAhead(np.array(n_ahead), coming)
