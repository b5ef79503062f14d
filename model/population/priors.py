"""A user's own priors, and parameters that are shared or fixed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from ...errors import InputError, located, suggestion
from ...stimuli.quantities import Finite, Settings
from ..parameters import Parameter

Width = Annotated[Finite, Field(ge=1e-4, le=20)]
type Priors = Mapping[str, Mapping[str, Any]]


class Prior(Settings):
    """Changes to one `Parameter`, whose docstring explains each key."""

    centre: Finite | None = None
    centre_sd: Width | None = None
    spread: Width | None = None
    effect_sd: Width | None = None
    shared: bool = False
    fixed: Finite | None = None


def with_priors(
    parameters: Sequence[Parameter],
    priors: Priors | None = None,
    shared: Collection[str] = (),
    fixed: Mapping[str, float] | None = None,
) -> tuple[Parameter, ...]:
    """The parameters, with any changes that are given by name."""
    changed = {each.name: each for each in parameters}
    changes = [
        *(priors or {}).items(),
        *((name, {"shared": True}) for name in shared),
        *((name, {"fixed": value}) for name, value in (fixed or {}).items()),
    ]
    for given, keys in changes:
        name = known_parameter(given, changed)
        with located(f"the prior of {name}"):
            if not isinstance(keys, Mapping):
                raise InputError(f"give keys such as centre and centre_sd, and not {keys!r}.")
            prior = Prior.checked({key.strip().lower(): value for key, value in keys.items()})
            changed[name] = replace(changed[name], **prior.model_dump(exclude_unset=True))
            _check(changed[name])
    return tuple(changed.values())


def known_parameter(given: str, names: Collection[str]) -> str:
    name = {"σ": "sigma", "α": "alpha"}.get(given.strip(), given.strip().lower())
    if name not in names:
        raise InputError(f"there is no parameter '{given}' here. {suggestion(name, names)}")
    return name


def prior_settings(parameters: Sequence[Parameter]) -> dict[str, dict[str, Any]]:
    """Every prior in force, in the form that `with_priors` takes."""
    return {
        each.name: {key: getattr(each, key) for key in Prior.model_fields}
        | {"effect_sd": each.shift_sd}
        for each in parameters
    }


def _check(parameter: Parameter) -> None:
    for value in parameter.centre, parameter.fixed:
        if value is not None:
            parameter.check(value)
    if parameter.scale == "logit" and parameter.centre == 0:
        raise InputError("centre must be above 0. To assume a value of 0, fix it.")
    low, high = parameter.table_range or (-float("inf"), float("inf"))
    for key in "centre", "fixed":
        if (value := getattr(parameter, key)) is not None and not low <= value <= high:
            raise InputError(
                f"{key} is {value:g}, but the model covers only {low:g} to {high:g} "
                f"{parameter.unit}".strip()
                + ". Give the value itself, and not its logarithm."
            )
