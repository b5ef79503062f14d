"""Making a user's own observer, task or paradigm known by name."""

from .errors import InputError
from .model.observers import OBSERVERS, Observer
from .model.tasks import RULES
from .model.tasks.base import ResponseRule
from .stimuli.paradigms import PARADIGMS, Paradigm
from .stimuli.tasks import TASKS

_BUILT_IN = {"observer": set(OBSERVERS), "task": set(TASKS), "paradigm": set(PARADIGMS)}


def register(part: Observer | ResponseRule | type[Paradigm], name: str | None = None) -> None:
    """Let study files, tables, saved fits and every verb use a part of your own.

    Registering under the same name again replaces it, as when a notebook's cell is run twice.

    Parameters
    ----------
    part
        An `Observer`, a `ResponseRule` (which brings its task), or a subclass of `Paradigm`.
    name
        For a paradigm: what study files call it.

    Examples
    --------
    >>> register(Rating())  # doctest: +SKIP
    >>> register(Scale, "scale")  # doctest: +SKIP
    """
    if isinstance(part, Observer):
        OBSERVERS[_free("observer", part.name)] = part
    elif isinstance(part, ResponseRule):
        TASKS[_free("task", part.task)], RULES[part.task] = part.task, part
    elif isinstance(part, type) and issubclass(part, Paradigm) and name:
        PARADIGMS[_free("paradigm", name.strip().lower())] = part
    else:
        raise InputError(
            "register takes an Observer, an instance of a ResponseRule, or a Paradigm's class "
            "and a name for it."
        )


def _free(kind: str, name: str) -> str:
    if name in _BUILT_IN[kind]:
        raise InputError(f"'{name}' is a built-in {kind}. Give yours another name.")
    return name
