"""The hierarchical PyMC model."""

import inspect
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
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
from .cells import Cells

if TYPE_CHECKING:
    from .likelihood import Likelihood

SHIFTED = "sigma", "alpha"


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


def build_model(likelihood: "Likelihood") -> pm.Model:
    """Listeners drawn from a group, with binomial answers through the prediction table."""
    cells, parameters = likelihood.cells, likelihood.parameters
    with empty_model(cells) as model:
        scaled = listener_parameters(parameters, cells)
        values = {each.name: model[each.name] for each in parameters}
        on_table = scaled[:, : len(likelihood.observer.table_parameters)]
        table = map(argument, [*likelihood.table.splines, likelihood.question_asked])
        log_odds, _ = SplineLookup()(*table, on_table[argument(likelihood.listener_asked)])
        observe(
            cells, likelihood.through_rules(pt.sigmoid(log_odds), values, argument, pt.concatenate)
        )
    return model


def empty_model(cells: Cells) -> pm.Model:
    coords = {"participant": cells.names, "cell": np.arange(len(cells))}
    return pm.Model(coords=coords, check_bounds=False)


def observe(cells: Cells, p: Any) -> None:
    """Add the answers to the open model."""
    n_trials = pm.Data("n_trials", cells.frame.n_trials.to_numpy(), dims="cell")
    n_yes = pm.Data("n_yes_data", cells.frame.n_yes.to_numpy(), dims="cell")
    pm.Binomial("n_yes", n=n_trials, p=p, observed=n_yes, dims="cell")


def listener_parameters(parameters: Sequence[Parameter], cells: Cells) -> Any:
    """Add the group and its listeners to the open model. Returns (listeners, parameters).

    The model's `centring` data has one value a parameter, from 0 (non-centred) to 1 (centred).
    It changes the sampler's coordinates, and not the posterior.
    """
    model = pm.modelcontext(None)
    person, people = pd.factorize(cells.listeners.participant)
    model.add_coords({"parameter": [each.name for each in parameters], "person": list(people)})
    weight = pm.Data("centring", np.zeros(len(parameters)), dims="parameter")
    prior_centre = argument([each.to_scale(each.centre) for each in parameters])
    if len(people) == 1:
        # One listener says nothing about a group, which is folded into the prior.
        sd = argument([each.listener_sd for each in parameters])
        scaled = pm.Normal("raw", prior_centre, sd, dims=("person", "parameter"))
    else:
        centre_sd = argument([each.centre_sd for each in parameters])
        rate = argument([2 / each.spread for each in parameters])
        centre = pm.Normal("group_centre", prior_centre, centre_sd, dims="parameter")
        sd = pm.Gamma("group_sd", alpha=2, beta=rate, dims="parameter")
        raw = pm.Normal("raw", weight * centre, sd**weight, dims=("person", "parameter"))
        scaled = centre + sd ** (1 - weight) * (raw - weight * centre)
        for at, each in enumerate(parameters):
            pm.Deterministic(f"{each.name}_group", each.from_scale(centre[at]))
    if len(cells.levels) > 1:
        scaled = scaled[argument(person)] + _level_shifts(parameters, cells)

    scaled = pm.Deterministic("scaled", scaled, dims=("participant", "parameter"))
    for at, each in enumerate(parameters):
        pm.Deterministic(each.name, each.from_scale(scaled[:, at]), dims="participant")
    return scaled


def _level_shifts(parameters: Sequence[Parameter], cells: Cells) -> Any:
    """How each listener's level moves σ and α. No level is a reference, so priors are symmetric."""
    shifted = [each for each in parameters if each.name in SHIFTED]
    pm.modelcontext(None).add_coords({"level": cells.levels, "shifted": [p.name for p in shifted]})
    sd = argument([each.centre_sd / 2 for each in shifted])
    free = pm.Normal("level_raw", 0, sd, dims=("level", "shifted"))
    shift = pm.Deterministic("level_shift", free - free.mean(axis=0), dims=("level", "shifted"))
    shifts = shift[argument(np.searchsorted(cells.levels, cells.listeners.level))]
    participants = cells.listeners.participant
    if 1 < participants.nunique() < len(participants):
        # People change by different amounts. Without that, the mean change would look too sure.
        rate = argument([4 / each.spread for each in shifted])
        change_sd = pm.Gamma("change_sd", alpha=2, beta=rate, dims="shifted")
        shifts += change_sd * pm.Normal("change_raw", 0, 1, dims=("participant", "shifted"))
    placing = argument([[float(each is other) for other in parameters] for each in shifted])
    return (shifts[:, :, None] * placing).sum(axis=1)


def argument(values: ArrayLike) -> Any:
    """Data that stay out of the compiled code, which can then be reused."""
    return pytensor.shared(np.array(values, order="C"))
