"""The sections of a study file, and the checks that need more than one of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from ...errors import InputError, located, suggestion
from ...stimuli.paradigms import Paradigm
from ...stimuli.quantities import Settings
from ...stimuli.synthesis import SoundSettings
from ...stimuli.tokens import Token
from .adaptive import MAX_CANDIDATES, AdaptiveSettings
from .conditions import describe, lower_keys
from .sitting import SittingSettings
from .staircase import StaircaseSettings

MAX_TRIALS = 100_000


class StudyFile(Settings):
    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=60)]
    paradigm: str
    repeats: Annotated[int, Field(ge=1)] = 1
    stimulus: dict[str, Any] = Field(default_factory=dict)
    conditions: list[dict[str, Any]] = Field(default_factory=list)
    sound: dict[str, Any] = Field(default_factory=dict)
    sitting: dict[str, Any] = Field(default_factory=dict)
    easy: dict[str, dict[str, Any]] = Field(default_factory=dict)
    text: dict[str, Any] = Field(default_factory=dict)
    adaptive: dict[str, Any] | None = None
    staircase: dict[str, Any] | None = None
    blocked_by: str | list[str] = Field(default_factory=list)
    tokens: dict[str, dict[str, Any]] = Field(default_factory=dict)
    files: dict[str, dict[str, Any]] = Field(default_factory=dict)


def refuse_misplaced(file: StudyFile, paradigm: type[Paradigm]) -> None:
    """Name the section of a key that stands in another. A spelling hint would lead astray."""
    homes = {
        "under [stimulus]": (paradigm.model_fields, [file.stimulus, *file.conditions]),
        "under [sitting]": (SittingSettings.model_fields, [file.sitting]),
        "under [sound]": (SoundSettings.model_fields, [file.sound]),
        "at the top, above every section": (("name", "paradigm", "repeats"), []),
    }
    for known, sections in homes.values():
        for key in (key for each in sections for key in lower_keys(each) if key not in known):
            if home := next((place for place, (own, _) in homes.items() if key in own), None):
                scope = "" if "stimulus" in home else ", and has one value for the whole study"
                raise InputError(f"{key} belongs {home}{scope}.")


def refuse_unused(tokens: Mapping[str, Token], conditions: tuple[Paradigm, ...]) -> None:
    """A token that is defined and never named would otherwise be played as a sine."""
    named = (token for each in conditions for token in (each.token, *each.tokens.values()))
    if tokens and not any(named):
        raise InputError(
            f'no tone uses [tokens.{min(tokens)}]. Add token = "{min(tokens)}" to [stimulus], or '
            f'tokens = {{ B = "{min(tokens)}" }} for one tone.'
        )


def blocked_by_of(file: StudyFile, conditions: tuple[Paradigm, ...]) -> tuple[str, ...]:
    given = [file.blocked_by] if isinstance(file.blocked_by, str) else file.blocked_by
    columns = tuple(name.strip().lower().replace(".", "_") for name in given)
    if columns and file.adaptive is not None:
        raise InputError("an adaptive study chooses every trial, so it cannot be blocked_by.")
    described = [describe(each) for each in conditions] if columns else []
    keys = dict.fromkeys(key for each in described for key in each)
    varying = [key for key in keys if len({each.get(key) for each in described}) > 1]
    for name in columns:
        if name not in varying:
            raise InputError(
                f"blocked_by: the conditions do not differ in '{name}'. {suggestion(name, varying)}"
            )
    return columns


def adaptive_of(file: StudyFile, conditions: tuple[Paradigm, ...]) -> AdaptiveSettings | None:
    if file.adaptive is None:
        return None
    with located("[adaptive]"):
        if not conditions[0].task.adapts:
            raise InputError("only reports of one or two streams can be adaptive.")
        if len(conditions) > MAX_CANDIDATES:
            raise InputError(f"{len(conditions):,} conditions pass the limit of {MAX_CANDIDATES}.")
        if "repeats" in file.model_fields_set:
            raise InputError("max_trials sets this study's length. Remove repeats.")
        return AdaptiveSettings.checked(lower_keys(file.adaptive))


def staircase_of(file: StudyFile, conditions: tuple[Paradigm, ...]) -> StaircaseSettings | None:
    if file.staircase is None:
        return None
    with located("[staircase]"):
        if (key := conditions[0].tracked_key) is None:
            raise InputError(f"the paradigm '{file.paradigm}' has nothing for one to track.")
        if not all(getattr(each, key) > 0 for each in conditions):
            raise InputError(f"{key} is where a track starts, and must be above 0.")
        if len({repr(describe(each) | {key: 0}) for each in conditions}) < len(conditions):
            raise InputError(
                f"two conditions differ only in {key}, which the staircase sets. Give one value, "
                "and use repeats for more tracks."
            )
        settings = StaircaseSettings.checked(lower_keys(file.staircase))
        if len(conditions) * file.repeats * settings.max_trials > MAX_TRIALS:
            raise InputError(f"the tracks could pass the limit of {MAX_TRIALS:,} trials.")
        return settings
