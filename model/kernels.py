"""The particle filter's compiled steps.

A particle is a run of 64-bit words, one for each source, from `first[i]` to `first[i + 1]`:

    bits  0-13   index of the source's latest tone
    bits 14-35   how many tones it held just after that one, in 256ths, since counts may fade
    bits 36-59   which of the tones that a pending question names it holds

Weights leave α out, since it enters only as α^K for K sources, and are multiplied by a tilt that
depends on K alone. The tilt makes the particles a sample from a mixture of the posteriors at a
ladder of α values. One pass then serves every α on the ladder, and keeps early splits that are
rare at a small α but that later tones may favour.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiled import inlined, kernel
from ..stimuli.tones import Floats, Ints

LATEST_MASK = (1 << 14) - 1
COUNT_SHIFT, COUNT_MASK, ONE_TONE = 14, (1 << 22) - 1, 256
MARK_SHIFT, N_MARKS = 36, 24
LIGHTEST = 0.5
NEGLIGIBLE_LOG = 37.0
# A source whose count has faded below this share of α leaves its particle, but still counts in K.
FORGOTTEN = 0.002


class Particles(NamedTuple):
    words: Ints
    first: Ints
    n_sources: Ints
    weights: Floats
    log_tilt: Floats


class Marking(NamedTuple):
    """Each tone's mark and the bits worth keeping then; each query's moment and groups of marks."""

    marks: Ints
    kept_bits: Ints
    n_heard: Ints
    groups: Ints


@inlined
def _hash(word: int | np.int64) -> np.uint64:
    mixed = np.uint64(word) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ (mixed >> np.uint64(32))


@inlined
def _uniform(counter: int) -> float:
    """A draw in [0, 1) that depends on the counter alone, and so not on the thread."""
    return float(_hash(np.int64(_hash(counter))) >> np.uint64(11)) / 2.0**53


@inlined
def _count(word: int, fade: Floats) -> float:
    return float((word >> COUNT_SHIFT & COUNT_MASK) / ONE_TONE * fade[word & LATEST_MASK])


@kernel
def _log_sum_exp(terms: Floats) -> float:
    largest, total = -np.inf, 0.0
    for term in terms:
        largest = max(largest, term)
    for term in terms:
        if term > largest - NEGLIGIBLE_LOG:
            total += np.exp(term - largest)
    return float(largest + np.log(total))


@kernel
def _log_tilt(log_mass: Floats, log_alphas: Floats) -> Floats:
    """log of the mean over the ladder of α^K / Z(α), given the log weight of each K."""
    log_totals, terms = np.empty(len(log_alphas)), np.empty(len(log_mass))
    for rung, log_alpha in enumerate(log_alphas):
        for n_sources in range(len(log_mass)):
            terms[n_sources] = log_mass[n_sources] + n_sources * log_alpha
        log_totals[rung] = _log_sum_exp(terms)
    log_tilt, terms = np.empty(len(log_mass)), np.empty(len(log_alphas))
    for n_sources in range(len(log_mass)):
        for rung, log_alpha in enumerate(log_alphas):
            terms[rung] = n_sources * log_alpha - log_totals[rung]
        log_tilt[n_sources] = _log_sum_exp(terms) - np.log(len(log_alphas))
    return log_tilt


@kernel
def _advance(
    particles: Particles,
    link: Floats,
    fade: Floats,
    tone: int,
    mark: int,
    kept_bits: int,
    log_alphas: Floats,
    n_particles: int,
    seed: int,
    trace: bool,
) -> tuple[Particles, NDArray[np.int32]]:
    """Hear one more tone: weigh every choice of every particle, thin them, and merge equals.

    Children heavier than 1/n_particles keep their exact weight. A parent's lighter children are
    sampled systematically and share their total weight, so a lineage is put at risk only when it
    falls below half a particle. With `trace`, the last result holds each child's parent and
    source; a merged child keeps one history, drawn by weight.
    """
    words, first, n_sources, weights, log_tilt = particles
    n_parents = len(weights)
    n_strata = n_sources.max() + 2
    joining = np.empty(len(words))
    joined, opened = np.zeros(n_strata), np.zeros(n_strata)
    for parent in range(n_parents):
        total = 0.0
        for at in range(first[parent], first[parent + 1]):
            joining[at] = _count(words[at], fade) * link[words[at] & LATEST_MASK]
            total += joining[at]
        joined[n_sources[parent]] += weights[parent] * total
        opened[n_sources[parent]] += weights[parent]

    log_mass = np.full(n_strata, -np.inf)
    log_mass[:-1] = np.log(joined[:-1]) - log_tilt[: n_strata - 1]
    log_mass[1:] = np.logaddexp(log_mass[1:], np.log(opened[:-1]) - log_tilt[: n_strata - 1])
    new_log_tilt = _log_tilt(log_mass, log_alphas)
    # From here on, weights are in units of one particle.
    join_scale = n_particles * np.exp(new_log_tilt[:-1] - log_tilt[: n_strata - 1])
    open_scale = n_particles * np.exp(new_log_tilt[1:] - log_tilt[: n_strata - 1])

    room = min(2 * n_particles + n_parents + 1, len(words) + n_parents)
    new_words = np.empty(room * (np.max(first[1:] - first[:-1]) + 1), np.int64)
    new_n_sources = np.empty(room, np.int64)
    new_first = np.zeros(room + 1, np.int64)
    new_weights = np.empty(room)
    origins = np.empty((room if trace else 0, 2), np.int32)
    keys = np.empty(room, np.uint64)
    n_slots = 1 << int(np.ceil(np.log2(2 * room)))
    slots = np.full(n_slots, -1, np.int32)
    n_children = 0
    least = FORGOTTEN * min(1.0, np.exp(log_alphas.min()))
    forgets = fade[: tone + 1].min() < least

    for parent in range(n_parents):
        start, stop = first[parent], first[parent + 1]
        # A sum of hashes ignores the order of the sources, and changes one source at a time.
        parent_key = np.uint64(0)
        for at in range(start, stop):
            parent_key += _hash(words[at] & kept_bits)
        join_unit = weights[parent] * join_scale[n_sources[parent]]
        open_weight = weights[parent] * open_scale[n_sources[parent]]
        light = open_weight if open_weight < 1.0 else 0.0
        for at in range(start, stop):
            weight = join_unit * joining[at]
            light += weight if weight < 1.0 else 0.0
        share = light / np.rint(light) if light > LIGHTEST else LIGHTEST
        # Parents must draw independently: one offset for all would tie their paths together.
        drawn = share * _uniform(seed + parent)

        for at in range(start, stop + 1):
            weight = join_unit * joining[at] if at < stop else open_weight
            if weight < 1.0:
                drawn += weight
                if drawn < share:
                    continue
                weight = share * np.floor(drawn / share)
                drawn -= weight

            before = words[at] & kept_bits if at < stop else 0
            count = int(_count(before, fade) * ONE_TONE + 0.5) + ONE_TONE
            after = before >> MARK_SHIFT << MARK_SHIFT | mark | count << COUNT_SHIFT | tone
            child_sources = n_sources[parent] + (at == stop)
            key = parent_key - _hash(before) + _hash(after) + np.uint64(child_sources)
            slot = np.int64(key & np.uint64(n_slots - 1))
            while slots[slot] >= 0 and keys[slots[slot]] != key:
                slot = (slot + 1) & (n_slots - 1)
            child = slots[slot]
            if child < 0:
                child = slots[slot] = n_children
                n_children += 1
                keys[child], new_weights[child] = key, 0.0
            elif (
                not trace
                or _uniform(seed - 1 - at - parent) * (new_weights[child] + weight) >= weight
            ):
                new_weights[child] += weight
                continue

            new_weights[child] += weight
            new_n_sources[child] = child_sources
            end = new_first[child]
            for source in range(start, max(stop, at + 1)):
                word = after if source == at else words[source] & kept_bits
                new_words[end] = word
                end += not forgets or word >> MARK_SHIFT != 0 or _count(word, fade) >= least
            new_first[child + 1] = end
            if trace:
                origins[child, 0], origins[child, 1] = parent, at - start

    children = Particles(
        new_words[: new_first[n_children]],
        new_first[: n_children + 1],
        new_n_sources[:n_children],
        new_weights[:n_children] / n_particles,
        new_log_tilt,
    )
    return children, origins[:n_children].copy()


@kernel
def _tally(particles: Particles, groups: Ints, log_alphas: Floats, log_weights: Floats) -> None:
    """Fill in log weights by (whether one source holds all marks of any group, α)."""
    words, first, n_sources, weights, log_tilt = particles
    sums = np.zeros((2, len(log_tilt)))
    for particle in range(len(weights)):
        together = 0
        for word in words[first[particle] : first[particle + 1]]:
            for group in groups:
                together |= word & group == group
        sums[together, n_sources[particle]] += weights[particle]
    terms = np.empty(len(log_tilt))
    for together in range(2):
        untilted = np.log(sums[together]) - log_tilt
        for at, log_alpha in enumerate(log_alphas):
            for power in range(len(terms)):
                terms[power] = untilted[power] + power * log_alpha
            log_weights[together, at] = _log_sum_exp(terms)


@kernel
def hear(
    particles: Particles,
    links: Floats,
    fades: Floats,
    marking: Marking,
    ladder: Floats,
    sizes: Ints,
    seeds: Ints,
    log_alphas: Floats,
    log_weights: Floats,
    trace: bool,
) -> tuple[Particles, list[NDArray[np.int32]]]:
    """Hear the tones of a block of `links`, and fill in `log_weights` for the queries now due.

    The whole block is one call, so that threads do not queue for the interpreter at every tone.
    """
    origins = []
    for row, tone in enumerate(range(links.shape[1] - len(links), links.shape[1])):
        particles, own_origins = _advance(
            particles, links[row], fades[row], tone, marking.marks[tone], marking.kept_bits[tone],
            ladder, sizes[tone], seeds[tone], trace,
        )  # fmt: skip
        if trace:
            origins.append(own_origins)
        for query, n_heard in enumerate(marking.n_heard):
            if n_heard == tone + 1:
                _tally(particles, marking.groups[query], log_alphas, log_weights[query])
    return particles, origins
