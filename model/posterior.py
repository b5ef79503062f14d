"""The posterior over partitions of one sequence, and the streams read from it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ..errors import InputError
from ..parallel import thread_map
from ..stimuli.tones import Floats, Ints, ToneSequence
from . import gibbs
from .clustering import Clustering
from .exact import MAX_EXACT_TONES, exact_posterior
from .filter import run_filter
from .links import Links

MAX_POSTERIOR_TONES = 2000
STREAM_CUT = 0.5
N_RUNS = 8


@dataclass(frozen=True, eq=False)
class Posterior:
    """What the model hears in `tones`, which are the audible ones.

    `p_n_sources` starts at one source. `error` is the largest standard error of any probability.
    """

    tones: ToneSequence
    model: Clustering
    coassignment: Floats
    p_n_sources: Floats
    method: Literal["exact", "particle-filter"]
    error: float

    @cached_property
    def linkage(self) -> Floats:
        """SciPy's average-linkage tree, with distance one minus co-assignment."""
        if len(self.tones) == 1:
            return np.empty((0, 4))
        distance = squareform(np.clip(1 - self.coassignment, 0, 1), checks=False)
        return np.asarray(hierarchy.linkage(distance, "average"))

    @cached_property
    def streams(self) -> Ints:
        """Each tone's stream when the tree is cut at 0.5, numbered from 1 by first onset."""
        return self._cut(STREAM_CUT, "distance")

    @cached_property
    def best_guess(self) -> Ints:
        """`streams` or, where that leaves more pieces than there can well be sources, the tree cut
        into the most probable number of sources."""
        likeliest = int(self.p_n_sources.argmax()) + 1
        too_many = self.p_n_sources[self.streams.max() - 1 :].sum() < 0.05
        return self._cut(likeliest, "maxclust") if too_many else self.streams

    @property
    def is_diffuse(self) -> bool:
        return not np.array_equal(self.streams, self.best_guess)

    @property
    def summary(self) -> str:
        n_streams = self.best_guess.max()
        plural = "s" * int(n_streams != 1)
        if self.is_diffuse:
            return f"no firm grouping, but most probably {n_streams} source{plural}"
        return f"{n_streams} stream{plural}"

    def _cut(self, limit: float, criterion: str) -> Ints:
        if len(self.tones) == 1:
            return np.ones(1, np.int64)
        cluster = hierarchy.fcluster(self.linkage, limit, criterion)
        _, first_tone, index = np.unique(cluster, return_index=True, return_inverse=True)
        return np.asarray(first_tone.argsort().argsort()[index] + 1)


def infer(tones: ToneSequence, model: Clustering, seed: int = 0) -> Posterior:
    """Cluster the audible tones: exactly up to 16 of them, and by particle filter beyond."""
    heard = tones.audible()
    if len(heard) > MAX_EXACT_TONES:
        return sampled_posterior(heard, model, seed)
    coassignment, p_n_sources = exact_posterior(model.links(heard), model.alpha)
    return Posterior(heard, model, np.minimum(coassignment, 1), p_n_sources, "exact", 0.0)


def sampled_posterior(tones: ToneSequence, model: Clustering, seed: int = 0) -> Posterior:
    """The mean of independent filter runs, each refreshed by Gibbs sweeps."""
    if len(tones) > MAX_POSTERIOR_TONES:
        raise InputError(
            f"{len(tones):,} tones pass the limit of {MAX_POSTERIOR_TONES:,} for a co-assignment "
            "matrix. Cut the sequence into parts."
        )
    links = model.links(tones)
    run = partial(_run, links, links.rows(0, len(links)), links.fades(0, len(links)), model.alpha)
    runs = thread_map(run, np.random.default_rng(seed).spawn(N_RUNS), "Clustering")
    coassignments, p_n_sources = (np.array(part) for part in zip(*runs, strict=True))
    spread = max(part.std(axis=0, ddof=1).max() for part in (coassignments, p_n_sources))
    return Posterior(
        tones,
        model,
        coassignments.mean(axis=0),
        p_n_sources.mean(axis=0),
        "particle-filter",
        float(spread / np.sqrt(N_RUNS)),
    )


def _run(
    links: Links, link: Floats, fade: Floats, alpha: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    n_tones = len(links)
    n_particles = int(np.clip(20_000_000 // n_tones, 4000, 40_000))
    n_draws = int(np.clip(400_000 // n_tones, 400, 4000))
    n_sweeps = max(8, n_tones // 50)
    _, particles, origins = run_filter(links, (), np.array([alpha]), n_particles, rng, trace=True)
    n_sources = particles.n_sources
    log_weights = np.log(particles.weights) - particles.log_tilt[n_sources]
    log_weights += n_sources * np.log(alpha)
    weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))

    # Systematic draws in order of the number of sources keep each number's share.
    order = n_sources.argsort(kind="stable")
    positions = (np.arange(n_draws) + rng.random()) / n_draws
    drawn = order[np.searchsorted(weights[order].cumsum()[:-1], positions)]
    followed = np.empty((n_draws, n_tones), np.int64)
    for tone in reversed(range(n_tones)):
        drawn, followed[:, tone] = origins[tone][drawn].T

    counts, fades = np.zeros((n_tones, n_tones)), bool(fade.min() < 1)
    for source in map(gibbs.sources_from, followed):
        for uniforms in rng.random((n_sweeps, n_tones)):
            gibbs.sweep(source, link, fade, fades, alpha, uniforms)
        gibbs.add_coassignment(counts, source)
    return counts / n_draws, np.bincount(n_sources - 1, weights, minlength=n_tones).astype(float)
