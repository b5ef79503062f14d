"""A quicker way to hand a PyMC model to nutpie's NUTS. It samples `model.logp()`, whatever that is.

nutpie's own bridge compiles wrappers for ten seconds on every run. Here all data are arguments,
so one compiled function, cached on disk, serves every dataset and every number of listeners.
This is the only module that uses private parts of PyTensor and nutpie. If they are not as it
expects, `sampling` falls back on `pm.sample`.
"""

import ctypes
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.initial_point import make_initial_point_fn
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import graph_replace, rewrite_graph, vectorize_graph
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors, toposort

from ...stimuli.tones import Floats

UNCOMPILED = pytensor.compile.Mode(linker="py", optimizer=None)
# With fast maths, freshly compiled and cached code round differently, and a seed does not repeat.
REPEATABLE = {"numba__fastmath": False}
DRAWS_AT_ONCE = 500

# Log densities that this process has compiled, so that a batch of fits optimises its graph once.
_compiled: list[tuple[Any, list[Any], Any]] = []


class Accelerator:
    """Samples `model`, with whatever its data hold at the time.

    `start` has the sampler's coordinates for any of the model's value variables.
    """

    def __init__(self, model: pm.Model, start: Mapping[str, Any]) -> None:
        self.model = model
        if model.discrete_value_vars:
            raise NotImplementedError("NUTS alone cannot sample discrete variables")
        if len(start) < len(model.value_vars):
            with pytensor.config.change_flags(mode="FAST_COMPILE"):
                start = make_initial_point_fn(model=model, return_transformed=True)(0) | start
        parts = [np.asarray(start[each.name], float) for each in model.value_vars]
        self.start = np.concatenate([part.ravel() for part in parts])
        ends = np.cumsum([part.size for part in parts]).tolist()
        self._layout = [(slice(e - p.size, e), p.shape) for p, e in zip(parts, ends, strict=True)]

        logp, given, self._data = _with_data_as_arguments(model.logp(), model.value_vars)
        with pytensor.config.change_flags(**REPEATABLE):
            self._function = _compile(logp, model.value_vars, given)
            self.log_density()(self.start)  # compiles here, and not in the sampler's threads

    def log_density(self) -> Callable[[Floats], tuple[float, Floats]]:
        """The log density and its gradient at a flat point."""
        function, layout, data = self._function, self._layout, self._data()

        def log_density(point: Floats) -> tuple[float, Floats]:
            logp, gradient = function(*[point[at].reshape(shape) for at, shape in layout], *data)
            return float(logp), gradient

        return log_density

    def sample(self, **settings: Any) -> xr.DataTree:
        """Takes the settings of `nutpie.sample`. Chains begin up to 1 from the start."""
        log_density, start = self.log_density(), self.start
        trace: xr.DataTree = nutpie.sample(
            from_pyfunc(
                len(start),
                lambda: _in_a_lasting_thread(log_density),
                lambda *_: lambda point: {"point": point},
                [np.dtype(float)],
                [start.shape],
                ["point"],
                make_initial_point_fn=lambda seed: (
                    start + np.random.default_rng(seed).uniform(-1, 1, len(start))
                ),
            ),
            save_warmup=False,
            progress_bar=False,
            **settings,
        )
        trace["posterior"] = xr.DataTree(self._variables(trace["posterior"].dataset["point"]))
        return trace

    def _variables(self, points: xr.DataArray) -> xr.Dataset:
        """Every free and deterministic variable, from flat points by (chain, draw)."""
        model = self.model
        named = {each.name: each for each in model.unobserved_value_vars}
        names = [each.name for each in model.unobserved_RVs]
        stacks = [pt.tensor(shape=(None, *each.type.shape)) for each in model.value_vars]
        stacked = vectorize_graph(
            [named[name] for name in names], dict(zip(model.value_vars, stacks, strict=True))
        )
        merged = rewrite_graph(stacked, include=["merge"])
        expand = pytensor.function(stacks, merged, mode=UNCOMPILED, on_unused_input="ignore")
        flat = np.concatenate(points.data)
        batches = [
            expand(*[batch[:, at].reshape(-1, *shape) for at, shape in self._layout])
            for batch in np.array_split(flat, 1 + len(flat) // DRAWS_AT_ONCE)
        ]
        variables = {}
        for name, own in zip(names, zip(*batches, strict=True), strict=True):
            shape = own[0].shape[1:]
            unnamed = [f"{name}_dim_{at}" for at in range(len(shape))]
            dims = "chain", "draw", *model.named_vars_to_dims.get(name, unnamed)
            variables[name] = dims, np.concatenate(own).reshape(*points.shape[:2], *shape)
        used = {dim for dims, _ in variables.values() for dim in dims}
        coords = {dim: list(own) for dim, own in model.coords.items() if dim in used and own}
        return xr.Dataset(variables, coords | {"chain": points.chain, "draw": points.draw})


def _with_data_as_arguments(
    logp: Any, unknowns: list[Any]
) -> tuple[Any, list[Any], Callable[[], list[Any]]]:
    """Cut off all that depends on data alone, such as factorials, to be computed only once.

    Returns the rest of the graph, its new arguments, and a function that gives their values.
    """
    varying, fixed = set(unknowns), {}
    for node in toposort([logp]):
        if varying.intersection(node.inputs):
            varying.update(node.outputs)
            for each in node.inputs:
                if each not in varying and _holds_data(each):
                    fixed[each] = each.type()
    values = pytensor.function([], list(fixed), mode=UNCOMPILED)
    return (
        graph_replace(logp, fixed),
        list(fixed.values()),
        lambda: [np.array(each, order="C") for each in values()],
    )


def _holds_data(variable: Any) -> bool:
    return any(isinstance(each, SharedVariable) for each in ancestors([variable]))


def _compile(logp: Any, unknowns: list[Any], given: list[Any]) -> Any:
    inputs = [*unknowns, *given]
    for earlier, earlier_inputs, function in _compiled:
        same_types = [each.type for each in earlier_inputs] == [each.type for each in inputs]
        if same_types and equal_computations([earlier], [logp], earlier_inputs, inputs):
            return function
    stable = rewrite_graph(logp, include=["canonicalize", "stabilize"], clone=True)
    gradient = pt.concatenate([each.ravel() for each in pt.grad(stable, unknowns)])
    compiled = pm.compile(inputs, [stable, gradient], mode="NUMBA", on_unused_input="ignore")
    function = compiled.vm.jit_fn
    function.targetoptions["nogil"] = True  # so that chains run side by side
    _compiled.append((logp, inputs, function))
    return function


def _in_a_lasting_thread[F](function: F) -> F:
    """Keep Python's state for the calling thread, as pybind11's `inc_ref` does.

    It is otherwise made and freed at every gradient, which doubles the time of a small fit.
    """
    ctypes.pythonapi.PyGILState_Ensure()
    return function
