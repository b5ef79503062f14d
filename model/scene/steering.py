"""Where the events come from in each cell, as points in the sense of `ears`.

One band holds little of a faint event in any one moment. So evidence is pooled over the moments
that agree in direction, and then over neighbouring bands, once the interaural delay is taken out.
"""

import numpy as np

from .bands import blur
from .ears import chord, dot, point_of
from .spectra import Reals

# Directions are fitted once in this many frames, and first from this many of those steps: 0.7 s.
STEP_FRAMES, NEAR_STEPS = 6, 11
# Two moments count as one direction within about this squared distance between their points.
SAME_DIRECTION = 0.5
# Any other moment counts this much, so that a band with no event nearby still has a direction.
ELSEWHERE_WEIGHT = 0.03
# A band's own direction counts as much as its neighbours' once its cells' ratios to the floor add
# up to this.
ENOUGH_EVIDENCE = 300.0
N_NEIGHBOURS = 11
DELAYS_S = np.linspace(-1.2e-3, 1.2e-3, 97, dtype=np.float32)
TINY = np.float32(1e-12)


def steering(
    cells: Reals, share: Reals, behind: Reals, floor: Reals, centres_hz: Reals
) -> tuple[Reals, Reals]:
    """The events' point and the background's, each of shape (3, frames, bands).

    `share` is the events' part in each cell. `behind` is the background's point in each band, and
    `floor` its power.
    """
    starts, behind = np.arange(0, len(share), STEP_FRAMES), behind[:, None]
    loud = np.add.reduceat(cells * (np.square(share) + np.float32(1e-4)), starts, axis=1)
    steps = np.arange(len(starts))
    is_near = (np.abs(steps[:, None] - steps) <= NEAR_STEPS // 2).astype(np.float32)

    def fitted(weights: Reals) -> tuple[Reals, Reals]:
        pooled = (weights + np.float32(ELSEWHERE_WEIGHT)) @ loud
        evidence = (pooled[0] - dot(pooled[1:], behind)) / (floor * (1 - dot(behind, behind)))
        evidence = np.maximum(evidence, 0)
        return chord(behind, point_of(pooled))[0], evidence / (evidence + ENOUGH_EVIDENCE)

    points, trust = fitted(np.maximum(is_near, _likeness(*fitted(is_near))))
    points = trust * points + (1 - trust) * _of_neighbours(points * trust, centres_hz)
    points /= np.sqrt(dot(points, points)) + TINY
    towards, away = chord(behind, points)
    frames = np.arange(len(share)) // STEP_FRAMES
    return towards[:, frames], away[:, frames]


def _likeness(points: Reals, trust: Reals) -> Reals:
    """From 0 to 1, for each pair of moments, by the bands that both have evidence in."""
    weighted = points * trust
    agreement = (weighted @ weighted.swapaxes(1, 2)).sum(axis=0) / (trust @ trust.T + TINY)
    return np.asarray(np.exp(-np.square(2 * (1 - agreement) / SAME_DIRECTION)))


def _of_neighbours(weighted: Reals, centres_hz: Reals) -> Reals:
    """The point that the bands around each band suggest for it."""
    turns = np.exp(-2j * np.pi * DELAYS_S[:, None] * centres_hz).astype(np.complex64)
    cross = weighted[1] + 1j * weighted[2]
    turn = turns[(cross @ turns.T).real.argmax(axis=1)]
    cross *= turn
    level, real, imaginary = (
        blur(blur(each, 1, N_NEIGHBOURS), 1, N_NEIGHBOURS)
        for each in (weighted[0], cross.real, cross.imag)
    )
    cross = (real + 1j * imaginary) * turn.conj()
    points = np.array([level, cross.real, cross.imag], np.float32)
    return np.asarray(points / (np.sqrt(dot(points, points)) + TINY))
