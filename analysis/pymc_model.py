"""The hierarchical PyMC model."""

import inspect
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.gradient import grad_undefined
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key

from ..model.parameters import Parameter
from ..model.table import spline
from .likelihood import Likelihood


class SplineLookup(Op):  # type: ignore[misc]
    """`spline.evaluate` inside a PyTensor graph. It returns its own gradient."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor_variable(each) for each in inputs]
        return Apply(self, tensors, [pt.dvector(), pt.dmatrix()])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        outputs[0][0], outputs[1][0] = spline.evaluate(*inputs)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        fixed = [grad_undefined(self, at, each) for at, each in enumerate(inputs[:-1])]
        return [*fixed, cotangents[0][:, None] * outputs[1]]


@register_funcify_default_op_cache_key(SplineLookup)  # type: ignore[untyped-decorator]
def _compile_lookup(op: SplineLookup, **_: Any) -> Any:
    # The checksum expires PyTensor's compiled copies when the spline's code changes.
    return spline.evaluate, zlib.crc32(inspect.getsource(spline).encode())


def build_model(likelihood: Likelihood) -> pm.Model:
    """Listeners drawn from a group, with binomial answers through the prediction table."""
    cells, parameters = likelihood.cells, likelihood.parameters
    coords = {"participant": cells.participants, "cell": np.arange(len(cells))}
    with pm.Model(coords=coords, check_bounds=False) as model:
        scaled = listener_parameters(parameters)
        values = {each.name: model[each.name] for each in parameters}
        on_table = scaled[:, : len(likelihood.observer.table_parameters)]
        table = map(argument, [*likelihood.table.splines, cells.asked[:, 1]])
        log_odds, _ = SplineLookup()(*table, on_table[argument(likelihood.listener_asked)])
        p = pt.concatenate(likelihood.p_by_task(pt.sigmoid(log_odds), values, argument))
        pm.Binomial(
            "n_yes",
            n=pm.Data("n_trials", cells.frame.n_trials.to_numpy(), dims="cell"),
            p=p,
            observed=pm.Data("n_yes_data", cells.frame.n_yes.to_numpy(), dims="cell"),
            dims="cell",
        )
    return model


def listener_parameters(parameters: Sequence[Parameter]) -> Any:
    """Add the group and its listeners to the open model. Returns (listeners, parameters).

    The model's `centring` data has one value a parameter, from 0 (non-centred) to 1 (centred).
    It changes the sampler's coordinates, and not the posterior.
    """
    model = pm.modelcontext(None)
    model.add_coord("parameter", [each.name for each in parameters])
    weight = pm.Data("centring", np.zeros(len(parameters)), dims="parameter")
    prior_centre = argument([each.to_scale(each.centre) for each in parameters])
    both = "participant", "parameter"
    if len(model.coords["participant"]) == 1:
        # One listener says nothing about a group, which is folded into the prior.
        sd = argument([each.listener_sd for each in parameters])
        scaled = pm.Normal("scaled", prior_centre, sd, dims=both)
    else:
        centre_sd = argument([each.centre_sd for each in parameters])
        rate = argument([2 / each.spread for each in parameters])
        centre = pm.Normal("group_centre", prior_centre, centre_sd, dims="parameter")
        sd = pm.Gamma("group_sd", alpha=2, beta=rate, dims="parameter")
        raw = pm.Normal("raw", weight * centre, sd**weight, dims=both)
        offsets = sd ** (1 - weight) * (raw - weight * centre)
        scaled = pm.Deterministic("scaled", centre + offsets, dims=both)
        for at, each in enumerate(parameters):
            pm.Deterministic(f"{each.name}_group", each.from_scale(centre[at]))
    for at, each in enumerate(parameters):
        pm.Deterministic(each.name, each.from_scale(scaled[:, at]), dims="participant")
    return scaled


def argument(values: ArrayLike) -> Any:
    """Data that stay out of the compiled code, which can then be reused."""
    return pytensor.shared(np.array(values, order="C"))
