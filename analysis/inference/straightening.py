"""Find coordinates in which the posterior is nearly standard normal, from an earlier run's draws.

`whitening` has already made the people's deviations nearly independent. What remains are the
correlations of the group's unknowns, and ridges that curve. In long trials, everyone's σ curves
with the shared α. One listener's α and lapse rate can lie on a ridge that is shaped like an L.

Under a standard normal, a draw and its score (the gradient of the log density) add up to zero.
Each move is chosen to make the squares of those sums small. Scores show the posterior's shape even
where the draws are few. The method is ours, and the criterion is that of nutpie's own adaptation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._support.arrays import Floats
from .standardising import Move, Standardising

# A direction whose SD is within this factor of 1 is not worth stretching.
ROUND_ENOUGH = 1.08
# This is added to all variances, so that directions in which no draws differ are left alone.
RIDGE = 0.02
# The SD of an unknown's draws times that of its scores is 1 for a normal posterior with no
# correlations. Beyond this, a chain is stuck on a cliff, and the draws say nothing of the shape.
WILDEST = 1e4
# A bend must gain this multiple of what chance would give, beyond its `least_gain`.
ABOVE_CHANCE = 4.0
# The steps of the search for a bend's direction and corner.
SEARCH_STEPS = 1.0, 0.7, 0.5, 0.35, 0.25


class _Bends(NamedTuple):
    """How many bends to look for, and by how much each must lower the mean square.

    A ridge is taken to be straight from about `width` SDs away from its corner.
    """

    most: int
    least_gain: float
    width: float


OF_PERSON, OF_GROUP = _Bends(2, 0.04, 1.5), _Bends(6, 0.3, 3.0)


class _Cloud(NamedTuple):
    """Some neighbouring coordinates of the draws and of their scores, each by (draw, coordinate).

    Both are views, which are changed in place as moves are found.
    """

    first: int
    draws: Floats
    scores: Floats

    def part(self, own: slice) -> "_Cloud":
        return _Cloud(own.start, self.draws[:, own], self.scores[:, own])

    def undo(self, move: Move) -> Move:
        """Go over to the coordinates that `move` turns into the present ones."""
        t = (self.draws @ move.seen - move.offset) / (1 + move.slope * move.seen @ move.along)
        root = np.hypot(1, t)
        self.draws[:] -= np.outer(move.slope * t + move.bend * root, move.along)
        slopes = move.slope + move.bend * t / root
        self.scores[:] += np.outer(slopes * (self.scores @ move.along), move.seen)
        return move


def straightened(
    draws: Floats, scores: Floats, people: Sequence[slice]
) -> tuple[Standardising, Floats]:
    """The map, and the draws in its coordinates. Both arguments are by (draw, unknown).

    `people` says where each person's deviations lie. All other unknowns are the group's.
    """
    n = draws.shape[1]
    spreads = draws.std(axis=0) * scores.std(axis=0)
    if not np.all((spreads > 0) & (spreads < WILDEST)):
        return Standardising.none(n), draws
    is_of_group = np.ones(n, bool)
    for own in people:
        is_of_group[own] = False
    of_group = 1.0 * (np.flatnonzero(is_of_group)[:, None] == np.arange(n))
    # A deviation's score gives its SD when the group's unknowns are held still.
    centre, held_sd = draws.mean(axis=0), 1 / scores.std(axis=0)
    scale = np.where(is_of_group, np.sqrt(draws.std(axis=0) * held_sd), held_sd)
    cloud = _Cloud(0, (draws - centre) / scale, scores * scale)

    moves = _stretches(cloud, _with_pulled(cloud, of_group))
    for person in map(cloud.part, people):
        axes = np.eye(person.draws.shape[1])
        moves += _stretches(person, axes)
        moves += _straighten(person, axes, OF_PERSON)
    moves += _straighten(cloud, of_group, OF_GROUP)
    moves += _stretches(cloud, _with_pulled(cloud, of_group))
    return Standardising.of(centre, scale, moves[::-1]), cloud.draws


def _with_pulled(cloud: _Cloud, of_group: Floats) -> Floats:
    """Orthonormal rows: the group's axes, and the directions in which they pull the deviations."""
    pulls = _centred(cloud.draws @ of_group.T).T @ (cloud.draws + cloud.scores)
    _, sizes, pulled = np.linalg.svd(pulls * (1 - of_group.sum(axis=0)), full_matrices=False)
    return np.vstack([of_group, pulled[sizes > 1e-6 * sizes[0]]])


def _stretches(cloud: _Cloud, axes: Floats) -> list[Move]:
    """Make the covariances of the draws and of the scores equal along these orthonormal `axes`."""
    of_draws, of_scores = (
        own.T @ own / len(own) + RIDGE * np.eye(len(axes))
        for own in (_centred(each @ axes.T) for each in (cloud.draws, cloud.scores))
    )
    # This is the geometric mean of the draws' covariance and the inverse of the scores'.
    root = np.linalg.cholesky(of_scores)
    squares, vectors = np.linalg.eigh(root.T @ of_draws @ root)
    directions, sds, _ = np.linalg.svd(np.linalg.solve(root.T, vectors * squares**0.25))
    return [
        cloud.undo(Move(cloud.first, direction, (sd - 1) * direction))
        for direction, sd in zip(directions.T @ axes, sds, strict=True)
        if max(sd, 1 / sd) > ROUND_ENOUGH
    ]


def _straighten(cloud: _Cloud, axes: Floats, bends: _Bends) -> list[Move]:
    """Undo bends along mixtures of the `axes`, the worst first, for as long as that pays."""
    moves = []
    for _ in range(bends.most):
        gain, bend = _best_bend(cloud, axes, bends.width)
        by_chance = (cloud.draws + cloud.scores).var(axis=0).sum() / len(cloud.draws)
        if gain < bends.least_gain + ABOVE_CHANCE * by_chance:
            break
        plane = np.array([each / np.linalg.norm(each) for each in (bend.seen, bend.along)])
        moves += [cloud.undo(bend), *_stretches(cloud, plane)]
    return moves


def _best_bend(cloud: _Cloud, axes: Floats, width: float) -> tuple[float, Move]:
    """The largest gain that a search finds, and the shear that gives it.

    A candidate is a row with a weight for each axis, and then the place of the corner.
    """
    changes = np.eye(len(axes) + 1)
    candidates = np.vstack([changes[:-1] + corner * changes[-1] for corner in (-1, 0, 1)])
    for step in SEARCH_STEPS:
        best = candidates[_bends(cloud, axes, width, candidates)[0].argmax()]
        best[:-1] /= np.linalg.norm(best[:-1])
        candidates = np.vstack([best, best + step * changes, best - step * changes])
        candidates = candidates[np.linalg.norm(candidates[:, :-1], axis=1) > 0.1]
    gains, moves = _bends(cloud, axes, width, candidates)
    return float(gains.max()), moves[gains.argmax()]


def _bends(
    cloud: _Cloud, axes: Floats, width: float, candidates: Floats
) -> tuple[Floats, list[Move]]:
    """Each candidate's shear, by least squares, and by how much it lowers the mean square."""
    weights = candidates[:, :-1] / np.linalg.norm(candidates[:, :-1], axis=1, keepdims=True)
    across, offsets = weights @ axes, candidates[:, -1] / width
    sums = _centred(cloud.draws + cloud.scores)
    # These are by (draw, candidate). The curve's straight part is taken out of it.
    t = cloud.draws @ axes.T @ weights.T / width - offsets
    root, spread = np.hypot(1, t), _centred(t)
    slopes = -(root * spread).sum(axis=0) / (spread**2).sum(axis=0)
    curve, rise = _centred(root + slopes * t), (slopes + t / root) / width

    # A shear by k takes k · curve from the draws, and adds (k · score) · rise to the scores across.
    downhill = curve.T @ sums - (rise * (sums @ axes.T @ weights.T)).T @ cloud.scores
    downhill -= across * (downhill * across).sum(axis=1, keepdims=True)
    steepness = (downhill**2).sum(axis=1)
    curvature = (steepness * curve**2 + (rise * (cloud.scores @ downhill.T)) ** 2).sum(axis=0)
    lengths = steepness / curvature.clip(np.finfo(float).tiny)
    found = zip(across / width, lengths[:, None] * downhill, slopes, offsets, strict=True)
    moves = [Move(cloud.first, seen, along, slope, 1.0, at) for seen, along, slope, at in found]
    return lengths * steepness / len(sums), moves


def _centred(values: Floats) -> Floats:
    return np.asarray(values - values.mean(axis=0))
