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
    """The value and gradient of spline `which[i]` at `points[i]`, which have two or more axes."""
    n_points, n_axes = points.shape
    values, gradients = np.zeros(n_points), np.zeros((n_points, n_axes))
    row_axis, column_axis = n_axes - 2, n_axes - 1
    factors = np.empty((2, n_axes))
    for point in range(n_points):
        spline = which[point]
        rows, row_weights, row_slopes = _basis(points, point, shape, origin, step, spline, row_axis)
        at, weights, slopes = _basis(points, point, shape, origin, step, spline, column_axis)
        # The last two axes are summed in registers, once for each corner of any axes before them.
        for corner in range(1 << 2 * row_axis):
            plane, share = 0, 1.0
            for axis in range(row_axis):
                nodes, own, own_slopes = _basis(points, point, shape, origin, step, spline, axis)
                k = corner >> 2 * axis & 3
                plane = plane * shape[spline, axis] + nodes[k]
                factors[0, axis], factors[1, axis] = own[k], own_slopes[k]
                share *= own[k]

            value = along_rows = along_columns = 0.0
            for k in range(4):
                first = (plane * shape[spline, row_axis] + rows[k]) * shape[spline, column_axis]
                level = slope = 0.0
                for j in range(4):
                    coefficient = coefficients[np.uint64(start[spline] + first + at[j])]
                    level += coefficient * weights[j]
                    slope += coefficient * slopes[j]
                value += level * row_weights[k]
                along_rows += level * row_slopes[k]
                along_columns += slope * row_weights[k]

            values[point] += share * value
            gradients[point, row_axis] += share * along_rows
            gradients[point, column_axis] += share * along_columns
            for axis in range(row_axis):
                term = value
                for other in range(row_axis):
                    term *= factors[int(other == axis), other]
                gradients[point, axis] += term
    return values, gradients


@inlined
def _basis(
    points: Floats, point: int, shape: Ints, origin: Floats, step: Floats, spline: int, axis: int
) -> tuple[tuple[int, ...], tuple[float, ...], tuple[float, ...]]:
    """The four nodes around a point on one axis, mirrored at the ends; their weights and slopes."""
    last, per_step = shape[spline, axis] - 1, 1 / step[spline, axis]
    position = (points[point, axis] - origin[spline, axis]) * per_step
    position = min(position, last) if position > 0 else 0.0  # NaN must not index
    cell = min(int(position), last - 1)
    t = position - cell
    u, sixth = 1 - t, 1 / 6
    return (
        (abs(cell - 1), cell, cell + 1, last - abs(last - cell - 2)),
        (
            u * u * u * sixth,
            2 / 3 - t * t * (1 - t / 2),
            2 / 3 - u * u * (1 - u / 2),
            t * t * t * sixth,
        ),
        (
            -u * u / 2 * per_step,
            t * (1.5 * t - 2) * per_step,
            u * (2 - 1.5 * u) * per_step,
            t * t / 2 * per_step,
        ),
    )
