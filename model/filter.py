"""The sequential particle filter: the paper's listener, hearing one tone at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..parallel import thread_map
from ..stimuli.tones import Floats
from .clustering import Clustering, Links
from .kernels import MARK_SHIFT, N_MARKS, Marking, Particles, hear
from .questions import Groups, Question

DEFAULT_TOLERANCE = 0.002
N_RUNS = 16
FIRST_PARTICLES, MAX_PARTICLES = 500, 250_000
# A run's work is its particles times its tones. This bounds the time spent on one estimate.
MAX_WORK = 15_000_000
TONES_PER_TOP_ALPHA = 100


class Query(NamedTuple):
    """A question's groups, asked once `n_heard` tones have been heard."""

    n_heard: int
    groups: Groups


class Pass(NamedTuple):
    """`log_weights` are unbiased, by (query, no or yes, α). `origins` is filled only if traced."""

    log_weights: Floats
    particles: Particles
    origins: list[NDArray[np.int32]]


@dataclass(frozen=True)
class Estimate:
    """Probabilities of yes, with their Monte Carlo standard errors."""

    p: Floats
    error: Floats


def run_filter(
    links: Links,
    queries: Sequence[Query],
    alphas: Floats,
    n_particles: int,
    rng: np.random.Generator,
    trace: bool = False,
) -> Pass:
    """One pass over the tones."""
    marking, log_alphas = _marking(tuple(queries), len(links)), np.log(alphas)
    ladder = _ladder(log_alphas.min(), log_alphas.max(), len(links))
    seeds, sizes = rng.integers(2**62, size=len(links)), np.full(len(links), n_particles)
    if queries:
        # Much of the noise arises among the tones asked about, and the last pass no cost on.
        closing = min(n_particles * min(len(links) // 10, 16), MAX_PARTICLES)
        sizes[len(links) - min(4, len(links) // 8) :] = max(n_particles, closing)
    words, first, n_sources = (np.zeros(size, np.int64) for size in (0, 2, 1))
    particles = Particles(words, first, n_sources, np.ones(1), np.zeros(1))
    log_weights, origins = np.empty((len(queries), 2, len(alphas))), []
    for block in links.blocks():
        particles, own_origins = hear(
            particles, *block, marking, ladder, sizes, seeds, log_alphas, log_weights, trace
        )
        origins += own_origins
    return Pass(log_weights, particles, origins)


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
    p, error = np.empty((2, len(queries), len(alphas)))
    n_particles, unsure = FIRST_PARTICLES, np.ones(len(alphas), bool)
    while True:
        run = partial(run_filter, links, queries, alphas[unsure], n_particles)
        runs = (thread_map if threaded else map)(run, rng.spawn(N_RUNS))
        p[:, unsure], error[:, unsure] = _pooled(np.array([each.log_weights for each in runs]))
        excess = error.max() / tolerance
        if excess <= 1 or n_particles >= most:
            return Estimate(p, error)
        # Large α values cost the most, and are seldom the ones in doubt.
        unsure = error.max(axis=0) > tolerance / 2
        n_particles = int(n_particles * np.clip(1.3 * excess**1.5, 2, 16))
        n_particles = most if n_particles > most / 2 else n_particles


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


def _pooled(log_weights: Floats) -> tuple[Floats, Floats]:
    """Pool independent runs by their weights, with a jackknife error."""
    # The floor keeps the jackknife defined when one run outweighs the rest beyond a float's range.
    weights = np.exp(np.maximum(log_weights - log_weights.max(axis=(0, 2), keepdims=True), -600))
    n_runs = len(weights)
    without = np.tensordot(1 - np.eye(n_runs), weights, 1)
    p_without = without[:, :, 1] / without.sum(axis=2)
    total = weights.sum(axis=0)
    return total[:, 1] / total.sum(axis=1), np.sqrt((n_runs - 1) * p_without.var(axis=0))


@lru_cache(maxsize=64)
def _ladder(low: float, high: float, n_tones: int) -> Floats:
    """Log α values for one pass to serve: those asked for, and upward to keep early splits.

    A longer sequence comes to favour more sources, which must have been there from early on.
    """
    asked = np.linspace(low, high, 1 + int(np.ceil(high - low)))
    above = np.arange(high + 1.5, np.log(max(1, n_tones / TONES_PER_TOP_ALPHA)), 1.5)
    return np.concatenate([np.tile(asked, max(1, 2 * len(above) // len(asked))), above])


@lru_cache(maxsize=64)
def _marking(queries: tuple[Query, ...], n_tones: int) -> Marking:
    """A mark is forgotten once its queries are answered, which lets particles merge."""
    marks, kept_bits = np.zeros(n_tones, np.int64), np.full(n_tones, (1 << MARK_SHIFT) - 1)
    groups = np.empty((len(queries), max((len(q.groups) for q in queries), default=0)), np.int64)
    for query, own in zip(queries, groups, strict=True):
        for tone in {tone for group in query.groups for tone in group}:
            if not 0 < query.n_heard - tone <= N_MARKS:
                raise InputError(f"a question must be about its last {N_MARKS} tones.")
            marks[tone] = 1 << (MARK_SHIFT + tone % N_MARKS)
            kept_bits[tone + 1 : query.n_heard] |= marks[tone]
        own[:] = np.resize([marks[list(group)].sum() for group in query.groups], len(own))
    return Marking(marks, kept_bits, np.array([q.n_heard for q in queries], np.int64), groups)
