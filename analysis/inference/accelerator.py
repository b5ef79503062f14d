"""A quicker way to hand a PyMC model to nutpie's NUTS. It samples `model.logp()`, whatever that is.

nutpie's own bridge compiles wrappers for ten seconds on every run. This module, `native` and
`nuts` depend on private parts of PyTensor and nutpie. If those are not as they expect, `sampling`
uses `fallback`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from pymc.initial_point import make_initial_point_fn
from pytensor.graph import rewrite_graph, vectorize_graph
from threadpoolctl import threadpool_limits

from ..._support.arrays import Floats
from .native import UNCOMPILED, NativeDensity
from .nuts import jittered, run_chains
from .predictive import evenly_spaced
from .pymc_model import DEVIATIONS, starting_point
from .straightening import straightened

DRAWS_AT_ONCE = 500
# The coordinates are found from at most this many draws of each chain.
N_EARLIER_DRAWS = 250
TRIAL: dict[str, Any] = {"draws": 1, "tune": 1, "maxdepth": 1, "cores": 1, "seed": 0}


class Accelerator:
    """Samples `model`, with whatever its data hold at the time."""

    def __init__(self, model: pm.Model) -> None:
        self.model, start = model, starting_point(model)
        if model.discrete_value_vars:
            raise NotImplementedError("NUTS alone cannot sample discrete variables")
        if len(start) < len(model.value_vars):
            with pytensor.config.change_flags(mode="FAST_COMPILE"):
                start = make_initial_point_fn(model=model, return_transformed=True)(0) | start
        self._start = {each.name: np.asarray(start[each.name], float) for each in model.value_vars}
        parts = list(self._start.values())
        ends = np.cumsum([part.size for part in parts]).tolist()
        self._layout = [(slice(e - p.size, e), p.shape) for p, e in zip(parts, ends, strict=True)]
        self.log_density = NativeDensity(model, parts)
        self._names, self._expand = _expansion(model)
        self._to_unknowns = _to_unknowns(model)
        layout = dict(zip(self._start, self._layout, strict=True))
        own, (_, n_own) = layout.get(DEVIATIONS, (slice(0, 0), (0, 1)))
        self._people = [slice(at, at + n_own) for at in range(own.start, own.stop, n_own)]
        # Any misfit with this nutpie must show now, while another sampler can still be chosen.
        run_chains(self.log_density, self._flat_start()[None], lambda _: None, **TRIAL)

    def sample(
        self,
        report: Callable[[int], None],
        earlier: xr.Dataset | None = None,
        *,
        chains: int,
        seed: int,
        **settings: Any,
    ) -> xr.DataTree:
        """Takes the settings of `run_chains`, and reports how many draws are finished.

        The posterior of an `earlier` run gives the coordinates, and its chains go on from where
        they stopped.
        """
        density = self.log_density
        density.read_data()
        # The matrices are tiny, and idle BLAS threads would spin on the other chains' cores.
        with threadpool_limits(1):
            if earlier is None:
                starts = jittered(np.tile(self._flat_start(), (chains, 1)), seed)
            else:
                draws = self._points_of(earlier)
                scores = np.array([density(each)[1] for each in draws])
                standardising, draws = straightened(draws, scores, self._people)
                density.read_data(standardising)
                starts = draws.reshape(chains, -1, draws.shape[1])[:, -1].copy()
            found, statistics = run_chains(density, starts, report, seed=seed, **settings)
            points = density.standardising.to_points(found)
        posterior = self._variables(points).assign_coords(statistics.coords)
        return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": statistics})

    def _points_of(self, posterior: xr.Dataset) -> Floats:
        """Some draws of each chain in turn, as flat points in the model's present coordinates."""
        chosen = evenly_spaced(posterior.sizes["draw"], N_EARLIER_DRAWS)
        values = [np.concatenate(posterior[v.name].data[:, chosen]) for v in self.model.free_RVs]
        return np.hstack([each.reshape(len(each), -1) for each in self._to_unknowns(*values)])

    def _flat_start(self) -> Floats:
        parts = self._start | starting_point(self.model)
        return np.concatenate([part.ravel() for part in parts.values()])

    def _variables(self, points: Floats) -> xr.Dataset:
        """Every free and deterministic variable, from flat points by (chain, draw)."""
        model, flat = self.model, np.concatenate(points)
        batches = [
            self._expand(*[batch[:, at].reshape(-1, *shape) for at, shape in self._layout])
            for batch in np.array_split(flat, 1 + len(flat) // DRAWS_AT_ONCE)
        ]
        variables = {}
        for name, own in zip(self._names, zip(*batches, strict=True), strict=True):
            shape = own[0].shape[1:]
            unnamed = [f"{name}_dim_{at}" for at in range(len(shape))]
            dims = "chain", "draw", *model.named_vars_to_dims.get(name, unnamed)
            variables[name] = dims, np.concatenate(own).reshape(*points.shape[:2], *shape)
        used = {dim for dims, _ in variables.values() for dim in dims}
        coords = {dim: list(own) for dim, own in model.coords.items() if dim in used and own}
        return xr.Dataset(variables, coords)


def _to_unknowns(model: pm.Model) -> Any:
    """A function that gives the sampler's unknowns from stacks of the free variables' values."""
    transforms = [model.rvs_to_transforms[each] for each in model.free_RVs]
    unknowns = [
        transform.forward(each, *each.owner.inputs) if transform else each.copy()
        for each, transform in zip(model.free_RVs, transforms, strict=True)
    ]
    return _on_stacks(model.free_RVs, unknowns)


def _expansion(model: pm.Model) -> tuple[list[str], Any]:
    """The variables' names, and a function that gives them from stacks of the sampler's points."""
    named = {each.name: each for each in model.unobserved_value_vars}
    names = [each.name for each in model.unobserved_RVs]
    return names, _on_stacks(model.value_vars, [named[name] for name in names])


def _on_stacks(inputs: list[Any], outputs: list[Any]) -> Any:
    """The function from `inputs` to `outputs`, each with a further first axis."""
    stacks = [pt.tensor(shape=(None, *each.type.shape)) for each in inputs]
    stacked = vectorize_graph(outputs, dict(zip(inputs, stacks, strict=True)))
    merged = rewrite_graph(stacked, include=["merge"])
    return pytensor.function(stacks, merged, mode=UNCOMPILED, on_unused_input="ignore")
