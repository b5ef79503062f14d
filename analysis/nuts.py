"""A PyMC model handed to nutpie's NUTS as a plain function.

nutpie's own bridge compiles wrappers for ten seconds on every run. Here all data are arguments,
so one compiled function, cached on disk, serves every dataset and every number of listeners.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.initial_point import make_initial_point_fn
from pytensor.graph import rewrite_graph, vectorize_graph

from ..stimuli.tones import Floats

UNCOMPILED = pytensor.compile.Mode(linker="py", optimizer="fast_compile")
# With fast maths, freshly compiled and cached code round differently, and a seed does not repeat.
REPEATABLE = {"numba__fastmath": False}


class Nuts:
    """Samples `model` with whatever its `pm.Data` variables hold at the time."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        logp = rewrite_graph(_log_posterior(model), include=["canonicalize", "stabilize"])
        gradient = pt.concatenate([each.ravel() for each in pt.grad(logp, model.value_vars)])
        with pytensor.config.change_flags(**REPEATABLE):
            self._logp = pm.compile(model.value_vars, [logp, gradient], mode="NUMBA")
        self._logp.vm.jit_fn.targetoptions["nogil"] = True  # so that chains run side by side
        self._start = make_initial_point_fn(model=model, return_transformed=True)

        named = {each.name: each for each in model.unobserved_value_vars}
        self._names = [each.name for each in model.unobserved_RVs]
        stacks = [pt.tensor(shape=(None, None, *each.type.shape)) for each in model.value_vars]
        stacked = vectorize_graph(
            [named[name] for name in self._names], dict(zip(model.value_vars, stacks, strict=True))
        )
        self._expand = pytensor.function(stacks, stacked, mode=UNCOMPILED)

    def sample(self, **settings: Any) -> xr.DataTree:
        """Takes the settings of `nutpie.sample`."""
        start = self._start(0)
        parts = [start[each.name] for each in self.model.value_vars]
        flat = np.concatenate([part.ravel() for part in parts])
        ends = np.cumsum([part.size for part in parts]).tolist()
        layout = [(slice(end - p.size, end), p.shape) for p, end in zip(parts, ends, strict=True)]
        log_density = self._log_density(layout)
        with pytensor.config.change_flags(**REPEATABLE):
            log_density(flat)  # compiles here, and not in the sampler's threads

        trace: xr.DataTree = nutpie.sample(
            from_pyfunc(
                len(flat),
                lambda: _in_a_lasting_thread(log_density),
                lambda *_: lambda point: {"point": point},
                [np.dtype(float)],
                [flat.shape],
                ["point"],
                make_initial_point_fn=lambda seed: (
                    flat + np.random.default_rng(seed).uniform(-1, 1, len(flat))
                ),
            ),
            save_warmup=False,
            **settings,
        )
        points = trace["posterior"]["point"]
        stacks = [points.data[..., at].reshape(*points.shape[:2], *shape) for at, shape in layout]
        dims = self.model.named_vars_to_dims
        variables = {
            name: (("chain", "draw", *dims.get(name, ())), values)
            for name, values in zip(self._names, self._expand(*stacks), strict=True)
        }
        used = {dim for name in self._names for dim in dims.get(name, ())}
        coords = {dim: list(self.model.coords[dim]) for dim in used}
        coords |= {"chain": points.chain, "draw": points.draw}
        trace["posterior"] = xr.DataTree(xr.Dataset(variables, coords))
        return trace

    def _log_density(
        self, layout: list[tuple[slice, tuple[int, ...]]]
    ) -> Callable[[Floats], tuple[float, Floats]]:
        compiled = self._logp.vm.jit_fn
        data = [each.get_value(borrow=True) for each in self._logp.get_shared()]

        def log_density(point: Floats) -> tuple[float, Floats]:
            logp, gradient = compiled(*[point[at].reshape(shape) for at, shape in layout], *data)
            return float(logp), gradient

        return log_density


def _in_a_lasting_thread[F](function: F) -> F:
    """Keep Python's state for the calling thread, as pybind11's `inc_ref` does.

    It is otherwise made and freed at every gradient, which doubles the time of a small fit.
    """
    ctypes.pythonapi.PyGILState_Ensure()
    return function


def _log_posterior(model: pm.Model) -> Any:
    """With the binomial answers less their factorials and bounds checks, which are slow."""
    [answers] = model.observed_RVs
    n_trials, p = model.replace_rvs_by_values(answers.owner.op.dist_params(answers.owner))
    n_yes = model.rvs_to_values[answers]
    return model.varlogp + (n_yes * pt.log(p) + (n_trials - n_yes) * pt.log(1 - p)).sum()
