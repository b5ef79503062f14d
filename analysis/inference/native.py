"""A PyMC model's log density and gradient as a C function, which is kept on disk.

All data are arguments, so one function serves every dataset and every number of listeners. It is
looked up by the graph as PyMC gives it, which saves even PyTensor's rewriting. It never calls
Python, so chains run side by side.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba.extending import intrinsic, overload
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import Constant, graph_replace, rewrite_graph
from pytensor.graph.traversal import ancestors, toposort
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch import numba_funcify

from ..._support.arrays import Floats
from . import operations
from .standardising import Standardising, pull_back, to_point

UNCOMPILED = pytensor.compile.Mode(linker="py", optimizer=None)
# With fast maths, freshly compiled and cached code round differently, and a seed does not repeat.
REPEATABLE = {"numba__fastmath": False}
ADDRESS = numba.intp
STEP, GRADIENT_TOLERANCE = 1e-5, 1e-3

# nutpie's calling convention. A status above 0 makes it reject the point.
SIGNATURE = numba.int64(numba.uint64, ADDRESS, ADDRESS, ADDRESS, ADDRESS)
SOURCE = """
def log_density(n, u_in, gradient_out, logp_out, layout_in):
    layout = carray(pointer(layout_in), {n_entries}, np.intp)
    standardising = ({standardising})
    # The point is kept in the memory of the gradient, until that is known.
    point, out = gradient_out, carray(pointer(gradient_out), n, np.float64)
    slopes = to_point(carray(pointer(u_in), n, np.float64), standardising, out)
    inputs = ({arrays},)
    try:
        logp, gradient = evaluate(*inputs)
        carray(pointer(logp_out), (), np.float64)[()] = logp
        total = logp.item() + pull_back(gradient, standardising, slopes, out)
    except Exception:
        return 1
    return 0 if np.isfinite(total) else 3
"""

_loaded: dict[str, Any] = {}


class NativeDensity:
    """`model.logp()` of a flat point, whose parts are shaped like `start`.

    The function takes the coordinates of `standardising`, which are at first those of the point.

    Attributes
    ----------
    function, layout, data
        The C function; its last argument, with each array's place and shape; and those arrays.
    """

    def __init__(self, model: pm.Model, start: Sequence[Floats]) -> None:
        unknowns, self._start = model.value_vars, start
        logp, given = _with_data_as_arguments(model.logp(), unknowns)
        self._values = pytensor.function([], list(given), mode=UNCOMPILED)
        self.read_data()

        inputs = [*unknowns, *given.values()]
        source = _source(inputs, len(unknowns))
        if (key := _fingerprint(logp, inputs, source)) not in _loaded:
            _loaded[key] = _compile(source, key, lambda: _optimised(logp, inputs, unknowns))
        self.function = _loaded[key]

        # The key cannot see inside a user's own operation, which may have been edited since.
        plain = pytensor.function(inputs, logp, mode=UNCOMPILED, on_unused_input="ignore")
        shifted = [each + 0.1 * np.cos(np.arange(each.size)).reshape(each.shape) for each in start]
        point = np.concatenate([each.ravel() for each in shifted])
        expected = plain(*shifted, *self.data[: len(given)])
        if not np.isclose(self(point)[0], expected, rtol=1e-8, equal_nan=True):
            raise NotImplementedError("the compiled log density is not the model's")
        self._check_gradient(point)

    def read_data(self, standardising: Standardising | None = None) -> None:
        """Take the model's data as they are now, and these coordinates or else the point's own."""
        n = sum(each.size for each in self._start)
        self.standardising = standardising or Standardising.none(n)
        self.data = [np.array(each, order="C") for each in (*self._values(), *self.standardising)]
        offsets = np.cumsum([0, *(each.nbytes for each in self._start[:-1])])
        addresses = [*offsets, *(each.ctypes.data for each in self.data)]
        placed = zip(addresses, [*self._start, *self.data], strict=True)
        self.layout = np.array([n for at, each in placed for n in (at, *each.shape)], np.intp)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """The log density and its gradient."""
        point, gradient, logp = np.array(point, float), np.empty(len(point)), np.array(np.nan)
        arrays = point, gradient, logp, self.layout
        self.function.ctypes(len(point), *(each.ctypes.data for each in arrays))
        return float(logp), gradient

    def _check_gradient(self, point: Floats) -> None:
        """Compare the gradient with central differences, along one direction for each unknown."""
        logp, gradient = self(point)
        if not np.isfinite([logp, *gradient]).all():
            return
        owner = np.repeat(range(len(self._start)), [each.size for each in self._start])
        weights = np.random.default_rng(0).standard_normal(len(point))
        for at in range(len(self._start)):
            step = STEP * weights * (owner == at)
            rise = (self(point + step)[0] - self(point - step)[0]) / 2
            rounding = 1e-12 * max(1, abs(logp))
            if (
                abs(rise - gradient @ step)
                > GRADIENT_TOLERANCE * np.linalg.norm(gradient * step) + rounding
            ):
                raise NotImplementedError("the compiled gradient is not that of the log density")


@intrinsic  # type: ignore[untyped-decorator]
def pointer(typing_context: Any, address: Any) -> Any:
    """In compiled code, the pointer to an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(ADDRESS), generate


def _with_data_as_arguments(logp: Any, unknowns: list[Any]) -> tuple[Any, dict[Any, Any]]:
    """Cut off all that depends on data alone, such as factorials, to be computed only once.

    Returns the rest of the graph, and the argument that stands for each part that was cut off.
    """
    varying, fixed = set(unknowns), {}
    for node in toposort([logp]):
        if varying.intersection(node.inputs):
            varying.update(node.outputs)
            for each in node.inputs:
                if each not in varying and _holds_data(each):
                    fixed[each] = each.type()
    return graph_replace(logp, fixed), fixed


def _holds_data(variable: Any) -> bool:
    return any(isinstance(each, SharedVariable) for each in ancestors([variable]))


def _source(inputs: list[Any], n_unknowns: int) -> str:
    """The C function, which finds each input from the layout. The unknowns lie in the point."""
    arrays, entry, standardising = [], 0, Standardising.none(0)
    for at, each in enumerate([*inputs, *standardising]):
        address = "point + " * (at < n_unknowns) + f"layout[{entry}]"
        shape = "".join(f"layout[{entry + 1 + axis}], " for axis in range(each.ndim))
        dtype = "bool_" if each.dtype == "bool" else each.dtype
        arrays.append(f"carray(pointer({address}), ({shape}), np.{dtype})")
        entry += 1 + each.ndim
    own, last = arrays[: len(inputs)], arrays[len(inputs) :]
    return SOURCE.format(n_entries=entry, arrays=", ".join(own), standardising=", ".join(last))


def _fingerprint(logp: Any, inputs: list[Any], source: str) -> str:
    variables = list(ancestors([logp]))
    content = (
        source,
        pytensor.dprint([logp, *inputs], file="str", print_type=True),
        [np.asarray(each.data).tolist() for each in variables if isinstance(each, Constant)],
        # The graph holds no gradients. They come from these operations and their kernels.
        inspect.getsource(operations),
        sorted({each.checksum() for each in operations.Kernel.__subclasses__()}),
        inspect.getsource(_optimised),
        inspect.getsource(sys.modules[Standardising.__module__]),
        [*map(version, ("unbraid", "pytensor", "pymc", "numba"))],
    )
    return hashlib.sha256(repr(content).encode()).hexdigest()


def _compile(source: str, key: str, optimised: Callable[[], Any]) -> Any:
    def evaluate(*arrays: Any) -> Any:
        raise NotImplementedError("only compiled code calls this")

    # numba asks what `evaluate` is only if nothing is kept under the key.
    @overload(evaluate, strict=False)  # type: ignore[untyped-decorator]
    def _(*arrays: Any) -> Any:
        return optimised()

    names = {"np": np, "carray": numba.carray, "pointer": pointer, "evaluate": evaluate}
    names |= {"to_point": to_point, "pull_back": pull_back}
    function = compile_numba_function_src(
        source, "log_density", names | {"__name__": __name__}, cache_key=key
    )
    with pytensor.config.change_flags(**REPEATABLE):
        return numba.cfunc(SIGNATURE, cache=pytensor.config.numba__cache)(function)


def _optimised(logp: Any, inputs: list[Any], unknowns: list[Any]) -> Any:
    stable = rewrite_graph(logp, include=["canonicalize", "stabilize"], clone=True)
    gradient = pt.concatenate([each.ravel() for each in pt.grad(stable, unknowns)])
    compiled = pm.compile(inputs, [stable, gradient], mode="NUMBA", on_unused_input="ignore")
    # Each further function around this one would have LLVM work through all of it again.
    return numba_funcify(compiled.maker.fgraph).py_func
