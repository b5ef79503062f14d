"""The keys that every paradigm has: how its tones sound, and in which cues they differ."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError, model_validator

from ..errors import InputError
from .quantities import Decibels, Degrees, Finite, Microseconds, Semitones, Settings, explain
from .tones import NOT_CUES, Floats

DELTA = "delta_"
EARS = {"left": -1.0, "both": 0.0, "right": 1.0}

Ear = Literal["left", "both", "right"]
LevelDifference = Annotated[Finite, Field(ge=-60, le=60)]

# Each cue's key for single tones. But for level, the cue's own name is the key for all tones.
BY_TONE = {
    "level_db": "levels_db",
    "azimuth_deg": "azimuths_deg",
    "itd_us": "itds_us",
    "ild_db": "ilds_db",
    "ear": "ears",
}
CUE_QUANTITIES: dict[str, Any] = {
    "level_db": Decibels,
    "azimuth_deg": Degrees,
    "itd_us": Microseconds,
    "ild_db": LevelDifference,
    "centroid_st": Semitones,
}


def is_delta(key: str) -> bool:
    """Whether `key` is B less A in a cue, as `delta_azimuth_deg` is."""
    return bool(re.fullmatch(rf"{DELTA}\w+", key)) and key.removeprefix(DELTA) not in NOT_CUES


class Voicing(Settings):
    """Keys that are left out mean sine tones of one level, from straight ahead.

    Attributes
    ----------
    azimuth_deg, itd_us, ild_db, ear
        For all tones. Positive values are to the right.
    levels_db, azimuths_deg, itds_us, ilds_db, ears
        For single tones, by name.
    deltas
        B less A, by cue. Give each as a key of its own: ``delta_itd_us=500``.
    """

    azimuth_deg: Degrees | None = None
    itd_us: Microseconds | None = None
    ild_db: LevelDifference | None = None
    ear: Ear | None = None
    levels_db: dict[str, Decibels] = Field(default_factory=dict)
    azimuths_deg: dict[str, Degrees] = Field(default_factory=dict)
    itds_us: dict[str, Microseconds] = Field(default_factory=dict)
    ilds_db: dict[str, LevelDifference] = Field(default_factory=dict)
    ears: dict[str, Ear] = Field(default_factory=dict)
    deltas: dict[str, Finite] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_deltas(cls, values: Any) -> Any:
        return _gathered(values) if isinstance(values, Mapping) else values

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        return super().checked(_gathered(values))

    def as_keys(self) -> dict[str, Any]:
        """The values that are given, as a study file has them, with the paradigm's own first."""
        own = {key: value for key, value in self if key not in Voicing.model_fields}
        return {key: value for key, value in own.items() if _is_given(value)} | self.voicing()

    def voicing(self) -> dict[str, Any]:
        """Those of `as_keys` that every paradigm has."""
        values = {key: getattr(self, key) for key in Voicing.model_fields if key != "deltas"}
        values |= {DELTA + cue: value for cue, value in self.deltas.items()}
        return {key: value for key, value in values.items() if _is_given(value)}

    def common_voicing(self) -> dict[str, Any]:
        """`voicing`, without the keys that set tones apart."""
        values = self.voicing().items()
        return {k: v for k, v in values if not (is_delta(k) or isinstance(v, dict))}

    def _check_names(self, names: Sequence[str]) -> None:
        """Refuse keys for tones that the pattern does not have, or that contradict each other."""
        for key, by_name in self.voicing().items():
            if isinstance(by_name, dict) and (strangers := by_name.keys() - set(names)):
                raise ValueError(
                    f"{key} names '{min(strangers)}', but the tones are {', '.join(names)}"
                )
        for cue in self.deltas:
            if not {"A", "B"} <= set(names):
                raise ValueError(
                    f"{DELTA}{cue} is B less A, but the tones are {', '.join(names)}. Give each "
                    "its own value, as in itds_us = { NAME = 500 }"
                )
            if cue in BY_TONE and "B" in getattr(self, BY_TONE[cue]):
                raise ValueError(f"{DELTA}{cue} and {BY_TONE[cue]} both set B. Keep one")

    def _cues(self, labels: Sequence[str]) -> dict[str, Floats]:
        """Each tone's value of every cue that is set, other than pitch."""
        names = list(dict.fromkeys([*labels, "A"]))
        cues: dict[str, dict[str, float]] = {}
        for cue, key in BY_TONE.items():
            common, own = getattr(self, cue, None), getattr(self, key)
            if own or common is not None:
                given = {name: own.get(name, common or 0.0) for name in names}
                cues[cue] = {name: EARS.get(value, value) for name, value in given.items()}
        for cue, delta in self.deltas.items():
            by_name = cues.setdefault(cue, dict.fromkeys(names, 0.0))
            by_name["B"] = by_name["A"] + delta
            _checked_number(f"B's {cue}", by_name["B"], CUE_QUANTITIES.get(cue, Finite))
        return {cue: np.array([own[name] for name in labels]) for cue, own in cues.items()}


def _is_given(value: Any) -> bool:
    return value is not None and value != {}


def _gathered(values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` with every `delta_CUE` key moved into `deltas`."""
    deltas = {
        key.removeprefix(DELTA): _checked_number(key, value, Finite)
        for key, value in values.items()
        if is_delta(key) and value is not None
    }
    others = {key: value for key, value in values.items() if not is_delta(key)}
    return others | {"deltas": others.get("deltas", {}) | deltas} if deltas else others


def _checked_number(name: str, value: Any, quantity: Any) -> float:
    try:
        return float(TypeAdapter(quantity).validate_python(value, strict=isinstance(value, bool)))
    except ValidationError as error:
        raise InputError(explain(error, name)) from None
