"""The map from the sampler's coordinates to the model's unknowns, in which NUTS takes long steps.

Its Jacobian has the same determinant everywhere. So it changes how fast the sampler mixes, and
never the posterior. `straightening` finds it.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ..._support.arrays import Floats, Ints
from ..._support.compiled import inlined, kernel


class Move(NamedTuple):
    """Adds `along` · (slope · t + bend · √(1 + t²)) to some neighbouring coordinates x.

    They begin at `first`, and t = `seen` · x − `offset`. A move either stretches, with no `bend`,
    or shears, with `along` at right angles to `seen`. A shear that bends can follow a curved ridge,
    and far from the ridge's corner it runs straight on.
    """

    first: int
    seen: Floats
    along: Floats
    slope: float = 1.0
    bend: float = 0.0
    offset: float = 0.0


class Standardising(NamedTuple):
    """The `moves` in turn, and then point = centre + scale · x. It holds arrays only.

    Attributes
    ----------
    spans
        By move: its first coordinate, and where its columns of `vectors` begin and end.
    vectors
        Two rows, with every move's `seen` and every move's `along`.
    curves
        By move: its `slope`, `bend` and `offset`.
    """

    centre: Floats
    scale: Floats
    spans: Ints
    vectors: Floats
    curves: Floats

    @classmethod
    def of(cls, centre: Floats, scale: Floats, moves: Sequence[Move] = ()) -> Self:
        ends = np.cumsum([0, *(len(each.seen) for each in moves)])
        spans = np.column_stack([[each.first for each in moves], ends[:-1], ends[1:]])
        vectors = np.hstack([np.empty((2, 0)), *([each.seen, each.along] for each in moves)])
        curves = np.reshape([(each.slope, each.bend, each.offset) for each in moves], (-1, 3))
        return cls(centre, scale, spans.astype(np.int64), vectors, curves)

    @classmethod
    def none(cls, n: int) -> Self:
        return cls.of(np.zeros(n), np.ones(n))

    def to_points(self, u: Floats) -> Floats:
        """The coordinates `u` and the points both lie along the last axis."""
        points, arrays = np.empty(u.shape), tuple[Any, ...](self)
        for at in np.ndindex(u.shape[:-1]):
            to_point(np.array(u[at]), arrays, points[at])
        return points


@kernel
def to_point(u: Floats, standardising: tuple[Floats, ...], point: Floats) -> Floats:
    """Fill in `point`. Returns each move's slope against its t, which `pull_back` needs."""
    centre, scale, spans, vectors, curves = standardising
    slopes = np.empty(len(spans))
    for at in range(len(u)):
        point[at] = u[at]
    for move in range(len(spans)):
        first, begin, end = spans[move, 0], spans[move, 1], spans[move, 2]
        t = _dot(point, first, vectors, 0, begin, end) - curves[move, 2]
        root = math.sqrt(1 + t * t)
        slopes[move] = curves[move, 0] + curves[move, 1] * t / root
        _add(point, first, vectors, 1, begin, end, curves[move, 0] * t + curves[move, 1] * root)
    for at in range(len(u)):
        point[at] = centre[at] + scale[at] * point[at]
    return slopes


@kernel
def pull_back(
    gradient: Floats, standardising: tuple[Floats, ...], slopes: Floats, of_u: Floats
) -> float:
    """Fill in `of_u` from the gradient at the point. The result is finite only if all of it is."""
    _, scale, spans, vectors, _ = standardising
    total = 0.0
    for at in range(len(of_u)):
        of_u[at] = scale[at] * gradient[at]
        total += gradient[at]
    for move in range(len(spans) - 1, -1, -1):
        first, begin, end = spans[move, 0], spans[move, 1], spans[move, 2]
        of_t = slopes[move] * _dot(of_u, first, vectors, 1, begin, end)
        _add(of_u, first, vectors, 0, begin, end, of_t)
    return total


@inlined
def _dot(x: Floats, first: int, vectors: Floats, row: int, begin: int, end: int) -> float:
    total = 0.0
    for at in range(end - begin):
        total += x[np.uint64(first + at)] * vectors[row, np.uint64(begin + at)]
    return total


@inlined
def _add(
    x: Floats, first: int, vectors: Floats, row: int, begin: int, end: int, times: float
) -> None:
    for at in range(end - begin):
        x[np.uint64(first + at)] += times * vectors[row, np.uint64(begin + at)]
