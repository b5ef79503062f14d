"""From a study file's keys to its conditions, and from a condition to table columns."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from ...errors import InputError, located, suggestion
from ...stimuli.paradigms import Paradigm
from ...stimuli.synthesis import SoundSettings, check_playable
from ...stimuli.tokens import Token
from ...stimuli.trials import Condition
from .tokens import with_tokens

MAX_CONDITIONS = 5000


def describe(condition: Paradigm) -> Condition:
    """A condition's parameters as table columns. `pitches_st.B` becomes `pitches_st_b`."""
    flat = _flatten(condition.as_keys())
    return {
        "_".join(path).lower(): value.name if isinstance(value, Token) else value
        for path, value in flat.items()
    }


def crossed_conditions(
    stimulus: Mapping[str, Any],
    entries: list[dict[str, Any]],
    paradigm: type[Paradigm],
    sound: SoundSettings,
    tokens: Mapping[str, Token],
) -> tuple[Paradigm, ...]:
    """Each [[conditions]] entry laid over [stimulus], with every list crossed."""
    conditions: list[Paradigm] = []
    for number, entry in enumerate(entries or [{}], 1):
        with located(f"[stimulus] with [[conditions]] no. {number}" if entry else "[stimulus]"):
            flat = _flatten(lower_keys(stimulus)) | _flatten(lower_keys(entry))
            levels = [value if isinstance(value, list) else [value] for value in flat.values()]
            if [] in levels:
                raise InputError(f"{'.'.join(list(flat)[levels.index([])])} is an empty list.")
            if len(conditions) + math.prod(map(len, levels)) > MAX_CONDITIONS:
                raise InputError(f"the lists cross to more than {MAX_CONDITIONS:,} conditions.")
            for values in itertools.product(*levels):
                own = _nest(dict(zip(flat, values, strict=True)))
                condition = paradigm.checked(with_tokens(own, tokens))
                for tones in condition.extremes():
                    check_playable(tones, sound)
                conditions.append(condition)
    return tuple(conditions)


def easy_cases(
    given: Mapping[str, Mapping[str, Any]],
    first: Paradigm,
    sound: SoundSettings,
    tokens: Mapping[str, Token],
) -> tuple[Paradigm, ...]:
    """The paradigm's plain case of each answer, with [easy.ANSWER] laid over it."""
    answers = first.task.answers
    if strangers := given.keys() - set(answers):
        raise InputError(f"[easy.{min(strangers)}]: {suggestion(min(strangers), answers)}")
    cases = []
    for second, answer in enumerate(answers):
        with located(f"[easy.{answer}], the practice stimulus"):
            own = with_tokens(lower_keys(given.get(answer, {})), tokens)
            case = first.easy(bool(second)).with_values(**own)
            for tones in case.extremes():
                check_playable(tones, sound)
        cases.append(case)
    return tuple(cases)


def lower_keys(section: Mapping[str, Any]) -> dict[str, Any]:
    lowered = {key.strip().lower(): value for key, value in section.items()}
    if len(lowered) < len(section):
        raise InputError("a key appears twice, in different letter case. Keep one.")
    return lowered


def _flatten(section: Mapping[str, Any]) -> dict[tuple[str, ...], Any]:
    flat: dict[tuple[str, ...], Any] = {}
    for key, value in section.items():
        if isinstance(value, dict):
            flat |= {(key, name): each for name, each in value.items()}
        else:
            flat[key,] = value
    return flat


def _nest(flat: Mapping[tuple[str, ...], Any]) -> dict[str, Any]:
    section: dict[str, Any] = {path[0]: value for path, value in flat.items() if len(path) == 1}
    for (key, *name), value in flat.items():
        if name:
            if not isinstance(section.setdefault(key, {}), dict):
                raise InputError(f"{key} is given both as one value and as a table.")
            section[key][name[0]] = value
    return section
