"""Response rules, by task: the last of the model's three steps."""

from collections.abc import Collection
from dataclasses import replace

from ...errors import InputError
from ..cues import Cues, cue_parameter
from ..observers import Observer
from ..parameters import Parameter
from .adjust import Adjust
from .base import ResponseRule
from .delay import DelayDetection
from .held_keys import HeldKeys
from .order import Order
from .stream_report import StreamReport

# Parameters are listed, and so drawn for simulated listeners, in this order.
RULES: dict[str, ResponseRule] = {
    rule.task: rule for rule in (StreamReport(), HeldKeys(), Order(), Adjust(), DelayDetection())
}


def get_rule(task: str) -> ResponseRule:
    if task not in RULES:
        raise InputError(
            f"the task '{task}' has no response rule. In Python, give one to unbraid.register."
        )
    return RULES[task]


def parameters_of(
    observer: Observer, tasks: Collection[str], cues: Cues | None = None
) -> tuple[Parameter, ...]:
    """All that the observer's answers to `tasks` depend on: its own, the tasks', the cues'."""
    rules = [*map(get_rule, tasks)]
    added = [each for rule in RULES.values() if rule in rules for each in rule.parameters(observer)]
    sigma = observer.link_parameters[0]
    added += [cue_parameter(cue, units, sigma) for cue, units in (cues or {}).items()]
    by_name: dict[str, Parameter] = {}
    for parameter in (*observer.parameters, *added):
        by_name.setdefault(parameter.name, parameter)
    return tuple(
        replace(each, shared=True) if name in observer.shared else each
        for name, each in by_name.items()
    )
