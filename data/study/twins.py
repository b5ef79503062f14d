"""Conditions that are labelled differently, and yet would sound the same."""

import hashlib

import numpy as np

from ...errors import InputError
from ...stimuli.paradigms import Paradigm
from ...stimuli.tones import ToneSequence
from . import Study, describe

_UNHEARD = "label", "cycle", "segment"


def refuse_twins(study: Study) -> None:
    """Refuse a study that would report a contrast which no listener hears."""
    first_with: dict[bytes, Paradigm] = {}
    for condition in study.conditions:
        one, other = (
            describe(first_with.setdefault(_sound(condition), condition)),
            describe(condition),
        )
        if keys := [key for key in one | other if one.get(key) != other.get(key)]:
            labels = (
                ", ".join(f"{k} {each.get(k, 'unset')}" for k in keys) for each in (one, other)
            )
            why = (
                "Levels count only against a sequence's loudest tone, which always plays at "
                "[sitting] level_db_spl: give each overall level a study of its own."
                if any("level" in key for key in keys)
                else "Keep one of them. [[conditions]] lists conditions without crossing them."
            )
            raise InputError(f"the conditions ({') and ('.join(labels)}) sound identical. {why}")


def _sound(condition: Paradigm) -> bytes:
    """A hash of all that reaches the ears, with chance drawn alike for every condition."""
    trial = condition.trial(rng=np.random.default_rng(0))
    digest = hashlib.sha256(
        repr([getattr(condition, k) for k in condition.procedure_keys]).encode()
    )
    for tones in *condition.examples().values(), *trial.sequences:
        digest.update(_heard(tones).encode())
    return digest.digest()


def _heard(tones: ToneSequence) -> str:
    columns = {str(k): v.to_numpy() for k, v in tones.to_frame().items() if k not in _UNHEARD}
    columns["level_db"] = tones.level_db - tones.level_db.max()
    columns["azimuth_deg"] = np.sin(np.radians(tones.azimuth_deg))  # behind sounds like in front
    return "".join(
        f"{name}{(values.round(6) + 0.0 if values.dtype.kind == 'f' else values).tolist()}"
        for name, values in sorted(columns.items())
        if values.dtype.kind != "f" or values.round(6).any()  # a cue at 0 is like none
    )
