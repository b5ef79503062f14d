"""Cubic B-splines on regular lattices, many at once, with gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import spline_filter

from ...compiled import inlined, kernel
from ...stimuli.tones import Floats, Ints

# Past the lattice a spline runs straight on for this many nodes, then levels off smoothly.
MARGIN_NODES = 3

# The shape, origin and step of every spline.
type Lattices = tuple[Ints, Floats, Floats]
# Four nodes on one axis, their weights in the value, and their weights in the slope.
type Basis = tuple[tuple[int, ...], tuple[float, ...], tuple[float, ...]]


class Splines(NamedTuple):
    """Spline i has its coefficients from `start[i]`, and row i of the other arrays.

    Where `blend[i]` is above 0, it lies that share of the way to the spline whose coefficients
    come next, which has the same lattice.
    """

    coefficients: Floats
    start: Ints
    shape: Ints
    origin: Floats
    step: Floats
    blend: Floats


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
        np.zeros(len(values)),
    )


def joined(parts: Sequence[Splines]) -> Splines:
    offsets = np.cumsum([0] + [len(part.coefficients) for part in parts])
    moved = [part._replace(start=part.start + at) for part, at in zip(parts, offsets, strict=False)]
    return Splines(*map(np.concatenate, zip(*moved, strict=True)))


def between(splines: Splines, positions: Floats) -> Splines:
    """The splines at `positions`, which share their coefficients. 2.5 is midway from 2 to 3."""
    rows = positions.astype(np.int64)
    coefficients, start, shape, origin, step, _ = splines
    return Splines(
        coefficients, start[rows], shape[rows], origin[rows], step[rows], positions - rows
    )


@kernel
def evaluate(
    coefficients: Floats,
    start: Ints,
    shape: Ints,
    origin: Floats,
    step: Floats,
    blend: Floats,
    which: Ints,
    points: Floats,
) -> tuple[Floats, Floats]:
    """The value and gradient of spline `which[i]` at `points[i]`, which have two or more axes."""
    n_points, n_axes = points.shape
    values, gradients = np.zeros(n_points), np.zeros((n_points, n_axes))
    if not n_points:
        return values, gradients
    row_axis, column_axis = n_axes - 2, n_axes - 1
    lattices = shape, origin, step
    rows = columns = _basis(points, 0, lattices, which[0], 0)
    outer_nodes, outer = np.empty((n_axes, 4), np.int64), np.empty((2, n_axes, 4))
    for point in range(n_points):
        spline = which[point]
        # Points in a row often differ only in the sequence's length, and can reuse their basis.
        if _moved(points, point, lattices, which, row_axis):
            rows = _basis(points, point, lattices, spline, row_axis)
        if _moved(points, point, lattices, which, column_axis):
            columns = _basis(points, point, lattices, spline, column_axis)
        width, size = shape[spline, column_axis], 0
        if blend[spline]:
            size = 1
            for axis in range(n_axes):
                size *= shape[spline, axis]
        if row_axis == 0:
            values[point], gradients[point, 0], gradients[point, 1] = _on_planes(
                coefficients, start[spline], width, rows, columns, size, blend[spline]
            )
            continue

        for axis in range(row_axis):
            if _moved(points, point, lattices, which, axis):
                nodes, weights, slopes = _basis(points, point, lattices, spline, axis)
                outer_nodes[axis], outer[0, axis], outer[1, axis] = nodes, weights, slopes
        # One plane for each way to pick one of four nodes on every axis before the last two.
        # Two bits of `corner` hold the pick on each axis.
        for corner in range(1 << 2 * row_axis):
            plane, share = 0, 1.0
            for axis in range(row_axis):
                plane = plane * shape[spline, axis] + outer_nodes[axis, corner >> 2 * axis & 3]
                share *= outer[0, axis, corner >> 2 * axis & 3]
            first = start[spline] + plane * shape[spline, row_axis] * width
            value, along_rows, along_columns = _on_planes(
                coefficients, first, width, rows, columns, size, blend[spline]
            )
            values[point] += share * value
            gradients[point, row_axis] += share * along_rows
            gradients[point, column_axis] += share * along_columns
            for axis in range(row_axis):
                term = value
                for other in range(row_axis):
                    term *= outer[int(other == axis), other, corner >> 2 * other & 3]
                gradients[point, axis] += term
    return values, gradients


@inlined
def _on_planes(
    coefficients: Floats,
    first: int,
    width: int,
    rows: Basis,
    columns: Basis,
    size: int,
    blend: float,
) -> tuple[float, float, float]:
    """`_on_plane`, blended with the same plane of the next spline, `size` coefficients on."""
    value, along_rows, along_columns = _on_plane(coefficients, first, width, rows, columns)
    if blend:
        following = _on_plane(coefficients, first + size, width, rows, columns)
        value += blend * (following[0] - value)
        along_rows += blend * (following[1] - along_rows)
        along_columns += blend * (following[2] - along_columns)
    return value, along_rows, along_columns


@inlined
def _on_plane(
    coefficients: Floats, first: int, width: int, rows: Basis, columns: Basis
) -> tuple[float, float, float]:
    """The value, and its slopes along the rows and the columns."""
    value = along_rows = along_columns = 0.0
    for k in range(4):
        height = slope = 0.0
        for j in range(4):
            coefficient = coefficients[np.uint64(first + rows[0][k] * width + columns[0][j])]
            height += coefficient * columns[1][j]
            slope += coefficient * columns[2][j]
        value += height * rows[1][k]
        along_rows += height * rows[2][k]
        along_columns += slope * rows[1][k]
    return value, along_rows, along_columns


@inlined
def _moved(points: Floats, point: int, lattices: Lattices, which: Ints, axis: int) -> bool:
    """Whether a point needs another basis on this axis than the one before it."""
    shape, origin, step = lattices
    now, before = which[point], which[point - 1]
    return bool(
        (point == 0)
        | (points[point, axis] != points[point - 1, axis])
        | (origin[now, axis] != origin[before, axis])
        | (step[now, axis] != step[before, axis])
        | (shape[now, axis] != shape[before, axis])
    )


@inlined
def _basis(points: Floats, point: int, lattices: Lattices, spline: int, axis: int) -> Basis:
    """The four nodes around a point on one axis, mirrored at the ends; their weights and slopes."""
    shape, origin, step = lattices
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
