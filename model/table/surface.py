"""One family's answers over the observer's parameters, refined until they pass their checks."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit
from scipy.stats import qmc

from ...parallel import thread_map
from ...stimuli.tones import Floats
from ..filter import Estimate, estimate
from ..observers import Observer
from . import spline
from .families import Family

NODE_TOLERANCE = 0.003
# Allowed between nodes, beyond the filter's noise.
OFF_GRID_TOLERANCE = 0.004
# Allowed with every other node left out. At a sharp bend, halving a step only halves the error.
HALF_GRID_TOLERANCE = 0.014
N_CHECKS, MAX_REFINEMENTS = 6, 5
# Log odds beyond this are filter noise, and would make the spline ring.
P_FLOOR = 0.001


class Surface(NamedTuple):
    """Log odds by (query, link parameters…, α), and the largest error seen off the grid."""

    log_odds: Floats
    origin: Floats
    step: Floats
    error: Floats


@dataclass(frozen=True)
class Domain:
    """The lattice's first and last node on each axis, as multiples of `step`."""

    first: tuple[int, ...]
    last: tuple[int, ...]
    step: tuple[float, ...]

    @classmethod
    def of(cls, family: Family, observer: Observer) -> "Domain":
        parameters = observer.table_parameters
        ranges = np.array([each.to_scale(each.table_range) for each in parameters])
        log_speeds = [member.log_speed for member in family.members]
        ranges[0] -= max(log_speeds), min(log_speeds)
        step = np.array([each.table_step for each in parameters])
        first = np.floor(ranges[:, 0] / step + 1e-9).astype(int)
        last = np.ceil(ranges[:, 1] / step - 1e-9).astype(int)
        # An even number of steps, so that every other node spans the same range.
        first -= (last - first) % 2
        return cls(tuple(first.tolist()), tuple(last.tolist()), tuple(step.tolist()))


def build_surface(family: Family, observer: Observer, show_progress: bool) -> Surface:
    """Run the filter on a lattice, halving its steps until the spline agrees with fresh runs."""
    lattice = _Lattice(family, observer, "Tabulating" if show_progress else None)
    axes = range(len(observer.link_parameters))
    for _ in range(MAX_REFINEMENTS):
        roughness = [lattice.roughness(axis) for axis in axes]
        rough = [each > HALF_GRID_TOLERANCE for each in roughness]
        if not any(each.any() for each in rough):
            error, passed = lattice.check()
            if passed:
                return lattice.surface(error)
            rough[np.argmax([each.max() for each in roughness])][:] = True
        for axis in axes:
            if rough[axis].any():
                lattice.halve(axis, rough[axis])
    return lattice.surface(lattice.check()[0])


class _Lattice:
    def __init__(self, family: Family, observer: Observer, description: str | None) -> None:
        self.family, self.observer, self.description = family, observer, description
        self.rng = np.random.default_rng(0)
        domain = Domain.of(family, observer)
        *self.axes, self.log_alphas = (
            np.arange(first, last + 1) * step
            for first, last, step in zip(domain.first, domain.last, domain.step, strict=True)
        )
        self.log_odds = self._tabulate(self.axes)

    def surface(self, error: float) -> Surface:
        axes = [*self.axes, self.log_alphas]
        origin, second = np.array([axis[:2] for axis in axes]).T
        return Surface(self.log_odds, origin, second - origin, np.array(error))

    def roughness(self, axis: int) -> Floats:
        """For each step along `axis`, how far its odd node lies from a spline through the even."""
        lines = np.moveaxis(self.log_odds, axis + 1, 0)
        misses = np.abs(expit(_midpoints(lines[::2])) - expit(lines[1::2]))
        return np.repeat(misses.reshape(len(misses), -1).max(axis=1), 2)

    def halve(self, axis: int, rough: NDArray[np.bool_]) -> None:
        """Put a node in every step along `axis`: from the filter where `rough`, else the spline."""
        nodes = self.axes[axis]
        between = (nodes[:-1] + nodes[1:]) / 2
        lines = np.moveaxis(self.log_odds, axis + 1, 0)
        where = [*self.axes[:axis], between[rough], *self.axes[axis + 1 :]]
        measured = np.moveaxis(self._tabulate(where), axis + 1, 0)
        # The smooth steps are filled from all nodes, so a sharp bend does not ring into them.
        positions = np.concatenate([nodes, between[rough]])
        order = positions.argsort()
        curve = CubicSpline(
            positions[order], np.concatenate([lines, measured])[order], 0, "natural"
        )
        self.axes[axis] = np.linspace(nodes[0], nodes[-1], 2 * len(nodes) - 1)
        self.log_odds = np.moveaxis(curve(self.axes[axis]), 0, axis + 1)

    def check(self) -> tuple[float, bool]:
        """The largest miss at random points off the grid, and whether noise can explain each."""
        low, high = np.array([axis[[0, -1]] for axis in self.axes]).T
        sampler = qmc.LatinHypercube(len(low), rng=self.rng)
        points = qmc.scale(sampler.random(N_CHECKS * len(low)), low, high)
        log_alphas = (self.log_alphas[:-1] + self.log_alphas[1:]) / 2
        fresh = self._run(points, log_alphas)
        p, noise = np.array([each.p for each in fresh]), np.array([each.error for each in fresh])

        point, query, alpha = np.indices(p.shape).reshape(3, -1)
        coordinates = np.column_stack([points[point], log_alphas[alpha]])
        log_odds, _ = spline.evaluate(*spline.through(*self.surface(0)[:3]), query, coordinates)
        misses = np.abs(expit(log_odds).reshape(p.shape) - p)
        allowed = OFF_GRID_TOLERANCE + 2.5 * np.hypot(noise, noise.clip(max=NODE_TOLERANCE))
        return float(misses.max()), bool(np.all(misses <= allowed))

    def _tabulate(self, axes: list[Floats]) -> Floats:
        runs = self._run(np.array(list(itertools.product(*axes))), self.log_alphas)
        p = np.stack([each.p for each in runs], axis=1)
        p = p.reshape(len(p), *map(len, axes), len(self.log_alphas))
        return np.asarray(logit(P_FLOOR + (1 - 2 * P_FLOOR) * p))

    def _run(self, points: Floats, log_alphas: Floats) -> list[Estimate]:
        def at(job: tuple[Floats, np.random.Generator]) -> Estimate:
            scaled = zip(self.observer.link_parameters, job[0], strict=True)
            values = {each.name: each.from_scale(value) for each, value in scaled}
            links = self.observer.links(self.family.intervals, values)
            return estimate(links, self.family.queries, np.exp(log_alphas), job[1], NODE_TOLERANCE)

        jobs = list(zip(points, self.rng.spawn(len(points)), strict=True))
        return thread_map(at, jobs, self.description)


def _midpoints(lines: Floats) -> Floats:
    nodes = np.arange(len(lines))
    return np.asarray(CubicSpline(nodes, lines, bc_type="natural")(nodes[:-1] + 0.5))
