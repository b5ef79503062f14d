"""The sequential particle filter: the paper's listener, hearing one tone at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..parallel import thread_map
from ..stimuli.tones import Floats, Ints
from . import kernels
from .clustering import Clustering, Links
from .questions import Groups, Question

DEFAULT_TOLERANCE = 0.002
N_RUNS = 16
FIRST_PARTICLES, MAX_PARTICLES = 500, 250_000
# A run's work is its particles times its tones. This bounds the time spent on one estimate.
MAX_WORK = 15_000_000
LINK_ROWS_AT_ONCE = 128


class Query(NamedTuple):
    """A question's groups, asked once `n_heard` tones have been heard."""

    n_heard: int
    groups: Groups


class Particles(NamedTuple):
    """The filter's state after a tone; `kernels` describes the fields."""

    words: Ints
    first: Ints
    n_sources: Ints
    weights: Floats
    log_tilt: Floats
    origins: NDArray[np.int32]


@dataclass(frozen=True)
class Estimate:
    """Probabilities of yes, with their Monte Carlo standard errors."""

    p: Floats
    error: Floats


def alpha_ladder(alphas: Floats) -> Floats:
    """Log α values for one pass to serve: those asked for, and upward to keep early splits."""
    low, high = np.log(alphas.min()), np.log(alphas.max())
    asked = np.linspace(low, high, 1 + int(np.ceil(high - low)))
    above = np.arange(high + 1.5, 0.0, 1.5)
    return np.concatenate([np.tile(asked, max(1, 2 * len(above) // len(asked))), above])


def listen(
    links: Links,
    log_alphas: Floats,
    n_particles: int,
    rng: np.random.Generator,
    queries: Sequence[Query] = (),
    trace: bool = False,
) -> Iterator[Particles]:
    """Yield the particles after each tone. They remember what `queries` will ask."""
    marks, kept_bits = _marks(queries, len(links))
    seeds = rng.integers(2**62, size=len(links)).tolist()
    # Much of the noise arises among the tones asked about, and the last of them pass no cost on.
    closing = max(n_particles, min(n_particles * min(len(links) // 10, 16), MAX_PARTICLES))
    n_closing = min(4, len(links) // 8) if queries else 0
    sizes = [n_particles] * (len(links) - n_closing) + [closing] * n_closing
    state = (
        np.zeros(0, np.int64),
        np.zeros(2, np.int64),
        np.zeros(1, np.int64),
        np.ones(1),
        np.zeros(1),
    )
    for start in range(0, len(links), LINK_ROWS_AT_ONCE):
        stop = min(start + LINK_ROWS_AT_ONCE, len(links))
        rows = zip(links.rows(start, stop), links.fades(start, stop), strict=True)
        for tone, (link, fade) in enumerate(rows, start):
            particles = Particles(
                *kernels.advance(
                    *state, link, fade, tone, marks[tone], kept_bits[tone],
                    log_alphas, sizes[tone], seeds[tone], trace,
                )
            )  # fmt: skip
            state = particles[:-1]
            yield particles


def run_filter(
    links: Links,
    queries: Sequence[Query],
    alphas: Floats,
    n_particles: int,
    rng: np.random.Generator,
) -> Floats:
    """One pass. Returns unbiased weights, as logs, by (query, no or yes, α)."""
    due: dict[int, list[int]] = {}
    for index, query in enumerate(queries):
        due.setdefault(query.n_heard, []).append(index)
    log_weights = np.empty((len(queries), 2, len(alphas)))
    heard = listen(links, alpha_ladder(alphas), n_particles, rng, queries)
    for n_heard, particles in enumerate(heard, 1):
        for index in due.get(n_heard, ()):
            masks = np.array([sum(map(_mark, group)) for group in queries[index].groups])
            by_n_sources = kernels.tally(*particles[:-1], masks)
            log_alpha_powers = np.outer(np.arange(by_n_sources.shape[1]), np.log(alphas))
            log_weights[index] = np.logaddexp.reduce(by_n_sources[..., None] + log_alpha_powers, 1)
    return log_weights


def estimate(
    links: Links,
    queries: Sequence[Query],
    alphas: Floats,
    rng: np.random.Generator,
    tolerance: float = DEFAULT_TOLERANCE,
    threaded: bool = False,
) -> Estimate:
    """Answer `queries` at each α, with more particles until each error is within `tolerance`.

    The result has shape (queries, alphas). If the limit on work comes first, its error says so.
    """
    most = min(MAX_PARTICLES, MAX_WORK // len(links))
    n_particles = FIRST_PARTICLES
    while True:
        run = partial(run_filter, links, queries, alphas, n_particles)
        result = _pooled(np.array([*(thread_map if threaded else map)(run, rng.spawn(N_RUNS))]))
        excess = result.error.max() / tolerance
        if excess <= 1 or n_particles >= most:
            return result
        n_particles = min(most, int(n_particles * np.clip(1.3 * excess**1.5, 2, 16)))


def probability(
    question: Question, model: Clustering, seed: int = 0, tolerance: float = DEFAULT_TOLERANCE
) -> tuple[float, float]:
    """The probability that `question` is answered yes, and its standard error."""
    result = estimate(
        model.links(question.tones),
        [Query(len(question.tones), question.groups)],
        np.array([model.alpha], float),
        np.random.default_rng(seed),
        tolerance,
        threaded=True,
    )
    return result.p.item(), result.error.item()


def _pooled(log_weights: Floats) -> Estimate:
    """Pool independent runs by their weights, with a jackknife error."""
    # The floor keeps the jackknife defined when one run outweighs the rest beyond a float's range.
    weights = np.exp(np.maximum(log_weights - log_weights.max(axis=(0, 2), keepdims=True), -600))
    n_runs = len(weights)
    without = np.tensordot(1 - np.eye(n_runs), weights, 1)
    p_without = without[:, :, 1] / without.sum(axis=2)
    total = weights.sum(axis=0)
    return Estimate(total[:, 1] / total.sum(axis=1), np.sqrt((n_runs - 1) * p_without.var(axis=0)))


def _mark(tone: int) -> int:
    return 1 << (kernels.MARK_SHIFT + tone % kernels.N_MARKS)


def _marks(queries: Sequence[Query], n_tones: int) -> tuple[list[int], list[int]]:
    """Each tone's mark, and the bits worth keeping at its step. Forgetting lets particles merge."""
    marks = [0] * n_tones
    kept_bits = [(1 << kernels.MARK_SHIFT) - 1] * n_tones
    for query in queries:
        for tone in {tone for group in query.groups for tone in group}:
            if not 0 < query.n_heard - tone <= kernels.N_MARKS:
                raise InputError(f"a question must be about its last {kernels.N_MARKS} tones.")
            marks[tone] = _mark(tone)
            for later in range(tone + 1, query.n_heard):
                kept_bits[later] |= marks[tone]
    return marks, kept_bits
