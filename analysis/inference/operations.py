"""The compiled kernels as PyTensor operations, each with its gradient."""

import inspect
import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_undefined
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from ...model.table import spline
from ...model.tasks.held_keys import kernels as switching
from . import whitening


class Kernel(Op):  # type: ignore[misc]
    """A compiled `function` that returns arrays with `n_dims` dimensions each."""

    __props__ = ()
    function: ClassVar[Callable[..., Any]]
    n_dims: ClassVar[tuple[int, ...]]

    def make_node(self, *inputs: Any) -> Apply:
        outputs = [pt.tensor(shape=(None,) * n, dtype="float64") for n in self.n_dims]
        return Apply(self, [pt.as_tensor_variable(each) for each in inputs], outputs)

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        # numba would compile the kernel once more for arrays of any other kind.
        arrays = [np.require(each, requirements=["C", "W"]) for each in inputs]
        for output, result in zip(outputs, type(self).function(*arrays), strict=True):
            output[0] = result

    @classmethod
    def checksum(cls) -> int:
        """Of the kernel's module. It expires compiled copies when that changes."""
        source = inspect.getsource(sys.modules[cls.function.__module__])
        return zlib.crc32(source.encode())


def _compile(op: Kernel, node: Apply, **_: Any) -> Any:
    """The kernel is given contiguous arrays, as in `perform`, so that it is compiled only once."""
    names = [f"array_{at}" for at in range(len(node.inputs))]
    given = ", ".join(f"np.ascontiguousarray({each})" for each in names)
    source = f"def call({', '.join(names)}): return function({given})"
    call = compile_numba_function_src(source, "call", {"np": np, "function": type(op).function})
    return numba_njit(call), op.checksum()


# This part of PyTensor is private. Without it, compiled code reaches a kernel through `perform`.
with suppress(ImportError, TypeError):
    from pytensor.link.numba.cache import compile_numba_function_src
    from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

    register_funcify_default_op_cache_key(Kernel)(_compile)


class SplineLookup(Kernel):
    """The prediction table's log odds, and their gradient."""

    function, n_dims = spline.evaluate, (1, 2)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        fixed = [grad_undefined(self, at, each) for at, each in enumerate(inputs[:-1])]
        return [*fixed, cotangents[0][:, None] * outputs[1]]


class SwitchingGradients(Kernel):
    function, n_dims = switching.gradients, (2, 2, 1, 1, 1, 1, 1, 1)


class SwitchingLogProbability(Kernel):
    """Of each trial of held keys, from its number of switches and the fields of `Switching`."""

    function, n_dims = switching.log_probability, (1, 1, 2, 2)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        gradients = [grad_undefined(self, at, each) for at, each in enumerate(inputs)]
        of_unknowns = SwitchingGradients()(*inputs, *outputs[1:], cotangents[0])
        gradients[1 : 1 + len(of_unknowns)] = of_unknowns
        return gradients


class WhiteningGradients(Kernel):
    function, n_dims = whitening.gradients, (2, 2, 2)


class Whitening(Kernel):
    """People's deviations from standard scores, and the log Jacobians."""

    function, n_dims = whitening.deviations_from, (2, 1, 3)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        scores, root, information, pull = inputs
        carried = [
            pt.zeros_like(output) if isinstance(each.type, DisconnectedType) else each
            for output, each in zip(outputs[:2], cotangents, strict=False)
        ]
        of_scores, of_root, of_pull = WhiteningGradients()(scores, root, pull, outputs[2], *carried)
        return [of_scores, of_root, grad_undefined(self, 2, information), of_pull]


class DeviationsLogDensity(Kernel):
    function, n_dims = whitening.log_density, (1, 2, 2)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0][0] * each for each in outputs[1:]]
