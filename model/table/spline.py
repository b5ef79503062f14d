"""Cubic B-splines on regular lattices, many at once, with gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import spline_filter

from ...compiled import inlined, kernel
from ...stimuli.tones import Floats, Ints

# Past the lattice a spline runs straight on for this many nodes, then levels off smoothly.
MARGIN_NODES = 3


class Splines(NamedTuple):
    """Spline i has its coefficients from `start[i]`, and row i of the other arrays."""

    coefficients: Floats
    start: Ints
    shape: Ints
    origin: Floats
    step: Floats


def through(values: Floats, origin: Floats, step: Floats) -> Splines:
    """One spline through each of `values[i]`, a lattice that starts at `origin`."""
    padded = [np.pad(lattice, MARGIN_NODES, "reflect", reflect_type="odd") for lattice in values]
    each = len(values), 1
    return Splines(
        np.concatenate([spline_filter(lattice, 3, mode="mirror").ravel() for lattice in padded]),
        np.arange(len(values)) * padded[0].size,
        np.tile(padded[0].shape, each),
        np.tile(origin - MARGIN_NODES * step, each),
        np.tile(step, each),
    )


def joined(parts: Sequence[Splines]) -> Splines:
    offsets = np.cumsum([0] + [len(part.coefficients) for part in parts])
    moved = [part._replace(start=part.start + at) for part, at in zip(parts, offsets, strict=False)]
    return Splines(*map(np.concatenate, zip(*moved, strict=True)))


@kernel
def evaluate(
    coefficients: Floats,
    start: Ints,
    shape: Ints,
    origin: Floats,
    step: Floats,
    which: Ints,
    points: Floats,
) -> tuple[Floats, Floats]:
    """The value and gradient of spline `which[i]` at `points[i]`."""
    n_points, n_axes = points.shape
    values, gradients = np.empty(n_points), np.empty((n_points, n_axes))
    weight, slope = np.empty((n_axes, 4)), np.empty((n_axes, 4))
    index = np.empty(4**n_axes, np.int64)
    # Row 0 is the value and row 1 + a the slope along axis a, as the axes are summed out in turn.
    partial = np.empty((n_axes + 1, 4**n_axes))
    for point in range(n_points):
        spline = which[point]
        index[0], size = 0, 1
        for axis in range(n_axes):
            last = shape[spline, axis] - 1
            position = (points[point, axis] - origin[spline, axis]) / step[spline, axis]
            position = min(position, last) if position > 0 else 0.0  # NaN must not index
            cell = min(int(position), last - 1)
            t = position - cell
            u = 1 - t
            weight[axis, 0], weight[axis, 3] = u**3 / 6, t**3 / 6
            weight[axis, 1], weight[axis, 2] = 2 / 3 - t * t + t**3 / 2, 2 / 3 - u * u + u**3 / 2
            slope[axis, 0], slope[axis, 3] = -u * u / 2, t * t / 2
            slope[axis, 1], slope[axis, 2] = t * (1.5 * t - 2), -u * (1.5 * u - 2)
            for corner in range(size - 1, -1, -1):
                base = index[corner] * (last + 1)
                for k in range(4):
                    index[4 * corner + k] = base + last - abs(last - abs(cell - 1 + k))
            size *= 4

        for corner in range(size):
            partial[0, corner] = coefficients[start[spline] + index[corner]]
        for axis in range(n_axes - 1, -1, -1):
            size //= 4
            for corner in range(size):
                partial[axis + 1, corner] = _dot(partial, 0, 4 * corner, slope, axis)
                partial[0, corner] = _dot(partial, 0, 4 * corner, weight, axis)
                for row in range(axis + 2, n_axes + 1):
                    partial[row, corner] = _dot(partial, row, 4 * corner, weight, axis)
        values[point] = partial[0, 0]
        for axis in range(n_axes):
            gradients[point, axis] = partial[axis + 1, 0] / step[spline, axis]
    return values, gradients


@inlined
def _dot(partial: Floats, row: int, at: int, basis: Floats, axis: int) -> float:
    total = 0.0
    for k in range(4):
        total += partial[row, at + k] * basis[axis, k]
    return total
