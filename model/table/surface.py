"""One family's answers over the observer's parameters, refined until they pass their checks."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit
from scipy.stats import qmc

from ...parallel import thread_map
from ...stimuli.tones import Floats
from ..filter import Estimate, estimate
from ..observers import Observer
from . import spline
from .families import Family


class Standard(NamedTuple):
    """Errors in probability that a table is allowed, and how often a step may be halved."""

    at_nodes: float
    with_every_other_node: float
    off_grid_beyond_noise: float
    n_halvings: int


# At a sharp bend, halving a step only halves the error, so the second figure is strict.
STRICT = Standard(0.003, 0.014, 0.004, 5)
# For many or long sequences. It takes a third of the time, with less margin under the tolerance.
COARSE = Standard(0.005, 0.022, 0.004, 5)
# A further link parameter multiplies the nodes by over ten.
MANY_AXES = Standard(0.005, 0.06, 0.008, 2)
N_CHECKS = 6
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


def build_surface(
    family: Family, observer: Observer, standard: Standard, show_progress: bool
) -> Surface:
    """Run the filter on a lattice, halving its steps until the spline agrees with fresh runs."""
    lattice = _Lattice(family, observer, standard, "Tabulating" if show_progress else None)
    axes = range(len(observer.link_parameters))
    for _ in range(standard.n_halvings):
        refined = [lattice.halve(axis, standard.with_every_other_node) for axis in axes]
        if not any(refined):
            error, passed = lattice.check()
            if passed:
                return lattice.surface(error)
            for axis in axes:
                lattice.halve(axis, standard.at_nodes)
    return lattice.surface(lattice.check()[0])


class _Lattice:
    def __init__(
        self, family: Family, observer: Observer, standard: Standard, description: str | None
    ) -> None:
        self.family, self.observer, self.description = family, observer, description
        self.standard = standard
        self.rng = np.random.default_rng(0)
        domain = Domain.of(family, observer)
        *self.axes, self.log_alphas = (
            np.arange(first, last + 1) * step
            for first, last, step in zip(domain.first, domain.last, domain.step, strict=True)
        )
        log_odds = self._log_odds(np.array(list(itertools.product(*self.axes))))
        self.log_odds = log_odds.reshape(*map(len, self.axes), *log_odds.shape[1:])

    def surface(self, error: float) -> Surface:
        axes = [*self.axes, self.log_alphas]
        origin, second = np.array([axis[:2] for axis in axes]).T
        return Surface(np.moveaxis(self.log_odds, -2, 0), origin, second - origin, np.array(error))

    def halve(self, axis: int, allowed: float) -> bool:
        """Halve the steps along `axis` if a spline through every other node misses by too much.

        New nodes come from the filter where it does, and from the spline elsewhere.
        """
        lines, nodes = np.moveaxis(self.log_odds, axis, -3), self.axes[axis]
        guess = CubicSpline(nodes[::2], lines[..., ::2, :, :], -3, "natural")(nodes[1::2])
        misses = np.abs(expit(guess) - expit(lines[..., 1::2, :, :])).max(axis=(-1, -2))
        rough = np.repeat(misses > allowed, 2, axis=-1)
        if not rough.any():
            return False

        finer = np.linspace(nodes[0], nodes[-1], 2 * len(nodes) - 1)
        others = [each for at, each in enumerate(self.axes) if at != axis]
        points = np.stack(np.meshgrid(*others, finer[1::2], indexing="ij"), axis=-1)[rough]
        measured = self._log_odds(np.insert(points[:, :-1], axis, points[:, -1], axis=1))
        refined, done = np.empty((*lines.shape[:-3], len(finer), *lines.shape[-2:])), 0
        for line in np.ndindex(rough.shape[:-1]):
            # Smooth steps are filled from all nodes, so a sharp bend does not ring into them.
            new = finer[1::2][rough[line]]
            order = (positions := np.concatenate([nodes, new])).argsort()
            values = np.concatenate([lines[line], measured[done : done + len(new)]])
            refined[line] = CubicSpline(positions[order], values[order], 0, "natural")(finer)
            done += len(new)
        self.axes[axis], self.log_odds = finer, np.moveaxis(refined, -3, axis)
        return True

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
        allowed = self.standard.off_grid_beyond_noise + 2.5 * np.sqrt(2) * noise
        return float(misses.max()), bool(np.all(misses <= allowed))

    def _log_odds(self, points: Floats) -> Floats:
        """By (point, query, α)."""
        p = np.array([each.p for each in self._run(points, self.log_alphas)])
        return np.asarray(logit(P_FLOOR + (1 - 2 * P_FLOOR) * p))

    def _run(self, points: Floats, log_alphas: Floats) -> list[Estimate]:
        def at(job: tuple[Floats, np.random.Generator]) -> Estimate:
            scaled = zip(self.observer.link_parameters, job[0], strict=True)
            values = {each.name: each.from_scale(value) for each, value in scaled}
            links = self.observer.links(self.family.intervals, values)
            return estimate(
                links, self.family.queries, np.exp(log_alphas), job[1], self.standard.at_nodes
            )

        jobs = list(zip(points, self.rng.spawn(len(points)), strict=True))
        return thread_map(at, jobs, self.description)
