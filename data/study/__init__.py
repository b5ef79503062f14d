"""Study files: a paradigm, its conditions, and how often each is heard."""

import hashlib
import itertools
import json
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from ...errors import InputError, located, suggestion
from ...stimuli.paradigms import PARADIGMS, Paradigm
from ...stimuli.quantities import Settings
from ...stimuli.synthesis import SoundSettings, check_playable
from ...stimuli.tasks import ORDER, STREAM_REPORT, Task
from ...stimuli.trials import Condition, Trial
from ..io.text import decode, read_bytes
from .adaptive import MAX_CANDIDATES, AdaptiveSettings
from .instructions import Instructions
from .sitting import SittingSettings

MAX_CONDITIONS = 5000
MAX_TRIALS = 100_000
# Stored beside `Study.sha256`. The hashes of 0.1.0 (version 1) cannot be compared with today's.
HASH_VERSION = 2


class _StudyFile(Settings):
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


@dataclass(frozen=True)
class Study:
    """A checked study file. Make one with `unbraid.load_study`.

    `text` is the file as written. `easy` holds a plain case of each answer, for examples, practice
    and catch trials.
    """

    name: str
    paradigm: str
    conditions: tuple[Paradigm, ...]
    repeats: int
    sound: SoundSettings
    text: str
    sitting: SittingSettings
    easy: tuple[Paradigm, ...]
    instructions: Instructions
    adaptive: AdaptiveSettings | None = None

    @property
    def task(self) -> Task:
        return self.conditions[0].task

    @cached_property
    def sha256(self) -> str:
        """The study's identity: a hash of what it means, blind to comments and layout.

        Values at their defaults are left out, so a setting that a later version adds does not
        change it. To compare with a stored study, parse the stored text: see `means`.
        """
        usual_words = Instructions.for_paradigm(self.conditions[0], {})
        meaning = {
            "name": self.name,
            "paradigm": self.paradigm,
            "repeats": self.repeats,
            "conditions": [_chosen(each) for each in self.conditions],
            "easy": [_chosen(each) for each in self.easy],
            "sound": _chosen(self.sound),
            "sitting": _chosen(self.sitting),
            "text": {
                key: text for key, text in self.instructions if (key, text) not in usual_words
            },
            "adaptive": self.adaptive and _chosen(self.adaptive),
        }
        return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()

    def means(self, text: str) -> bool:
        """Whether the study file `text`, as a journal or a dataset holds it, is this study."""
        return text == self.text or parse_study(text).sha256 == self.sha256

    @cached_property
    def condition_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for each in self.conditions for key in describe(each)))

    def order(self, rng: np.random.Generator) -> list[tuple[int, bool]]:
        """Each trial's index into `conditions`, and whether it is a "different" trial.

        There are `repeats` rounds, each with every condition in a new order. In an order task,
        exactly half of each condition's trials are "different".
        """
        halves = (np.arange(self.repeats) % 2 == 1) & (self.task is ORDER)
        different = [rng.permutation(halves) for _ in self.conditions]
        return [
            (int(index), bool(different[index][repeat]))
            for repeat in range(self.repeats)
            for index in rng.permutation(len(self.conditions))
        ]

    def trials(self, rng: np.random.Generator) -> list[tuple[Condition, Trial]]:
        """One listener's main trials, in a new `order`."""
        return [
            (describe(self.conditions[index]), self.conditions[index].trial(different, rng))
            for index, different in self.order(rng)
        ]


def describe(condition: Paradigm) -> Condition:
    """A condition's parameters as table columns. `pitches_st.B` becomes `pitches_st_b`."""
    flat = _flatten(condition.as_keys())
    return {"_".join(path).lower(): value for path, value in flat.items()}


def read_study(path: Path | str) -> Study:
    content = read_bytes(Path(path), limit_mb=5)
    with located(path):
        return parse_study(decode(content))


def parse_study(text: str) -> Study:
    try:
        document = tomllib.loads(
            text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
        )
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{error}. A study file is TOML: use decimal points and straight quotation marks."
        ) from None
    if not document:
        raise InputError("the file is empty. Start from `unbraid study galloping`.")
    file = _StudyFile.checked(_lower_keys(document))
    name = file.paradigm.strip().lower()
    if name not in PARADIGMS:
        raise InputError(f"there is no paradigm '{name}'. {suggestion(name, PARADIGMS)}")
    with located("[sound]"):
        sound = SoundSettings.checked(_lower_keys(file.sound))

    conditions = _conditions(file, PARADIGMS[name], sound)
    if len(conditions) * file.repeats > MAX_TRIALS:
        raise InputError(f"repeats × conditions passes the limit of {MAX_TRIALS:,} trials.")
    if conditions[0].task is ORDER and file.repeats % 2:
        raise InputError("repeats must be even, so that half of the trials can be 'different'.")
    with located("[sitting]"):
        sitting = SittingSettings.checked(_lower_keys(file.sitting))
    with located("[text]"):
        instructions = Instructions.for_paradigm(conditions[0], _lower_keys(file.text))
    easy = _easy(_lower_keys(file.easy), conditions[0], sound)
    adaptive = _adaptive(file, conditions)
    return Study(
        file.name.strip(),
        name,
        conditions,
        file.repeats,
        sound,
        text,
        sitting,
        easy,
        instructions,
        adaptive,
    )


def _chosen(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_defaults=True)


def _adaptive(file: _StudyFile, conditions: tuple[Paradigm, ...]) -> AdaptiveSettings | None:
    if file.adaptive is None:
        return None
    with located("[adaptive]"):
        if conditions[0].task is not STREAM_REPORT:
            raise InputError("only reports of one or two streams can be adaptive.")
        if len(conditions) > MAX_CANDIDATES:
            raise InputError(f"{len(conditions):,} conditions pass the limit of {MAX_CANDIDATES}.")
        if "repeats" in file.model_fields_set:
            raise InputError("max_trials sets this study's length. Remove repeats.")
        return AdaptiveSettings.checked(_lower_keys(file.adaptive))


def _easy(
    given: Mapping[str, Mapping[str, Any]], first: Paradigm, sound: SoundSettings
) -> tuple[Paradigm, ...]:
    """The paradigm's plain case of each answer, with [easy.ANSWER] laid over it."""
    answers = first.task.answers
    if strangers := given.keys() - set(answers):
        raise InputError(f"[easy.{min(strangers)}]: {suggestion(min(strangers), answers)}")
    cases = []
    for second, answer in enumerate(answers):
        with located(f"[easy.{answer}], the practice stimulus"):
            case = first.easy(bool(second)).with_values(**_lower_keys(given.get(answer, {})))
            for tones in case.examples().values():
                check_playable(tones, sound)
        cases.append(case)
    return tuple(cases)


def _conditions(
    file: _StudyFile, paradigm: type[Paradigm], sound: SoundSettings
) -> tuple[Paradigm, ...]:
    """Each [[conditions]] entry laid over [stimulus], with every list crossed."""
    conditions: list[Paradigm] = []
    for number, entry in enumerate(file.conditions or [{}], 1):
        with located(f"[stimulus] with [[conditions]] no. {number}" if entry else "[stimulus]"):
            flat = _flatten(_lower_keys(file.stimulus)) | _flatten(_lower_keys(entry))
            levels = [value if isinstance(value, list) else [value] for value in flat.values()]
            if [] in levels:
                raise InputError(f"{'.'.join(list(flat)[levels.index([])])} is an empty list.")
            if len(conditions) + math.prod(map(len, levels)) > MAX_CONDITIONS:
                raise InputError(f"the lists cross to more than {MAX_CONDITIONS:,} conditions.")
            for values in itertools.product(*levels):
                condition = paradigm.checked(_nest(dict(zip(flat, values, strict=True))))
                for tones in condition.examples().values():
                    check_playable(tones, sound)
                conditions.append(condition)
    return tuple(conditions)


def _lower_keys(section: Mapping[str, Any]) -> dict[str, Any]:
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
