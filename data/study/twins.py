"""Conditions that are labelled differently, and yet would sound the same."""

import hashlib

import numpy as np

from ...errors import InputError
from ...stimuli.paradigms import Paradigm
from ...stimuli.tones import ToneSequence
from . import Study
from .conditions import describe

_UNHEARD = "label", "cycle", "segment"


def refuse_twins(study: Study) -> None:
    """Refuse a study that would report a contrast which no listener hears."""
    first_with: dict[bytes, Paradigm] = {}
    has_head = study.sound.head is not None
    for condition in study.conditions:
        one, other = (
            describe(first_with.setdefault(_sound(condition, has_head), condition)),
            describe(condition),
        )
        if keys := [key for key in one | other if one.get(key) != other.get(key)]:
            labels = (
                ", ".join(f"{k} {each.get(k, 'unset')}" for k in keys) for each in (one, other)
            )
            why = (
                "Levels count only against a sequence's loudest tone. For the overall level, "
                "give level_db_spl in [stimulus]."
                if any("level" in key for key in keys)
                else "Keep one of them. [[conditions]] lists conditions without crossing them."
            )
            raise InputError(f"the conditions ({') and ('.join(labels)}) sound identical. {why}")


def _sound(condition: Paradigm, has_head: bool) -> bytes:
    """A hash of all that reaches the ears, with chance drawn alike for every condition."""
    trial = condition.trial(rng=np.random.default_rng(0))
    digest = hashlib.sha256(
        repr([getattr(condition, k) for k in condition.procedure_keys]).encode()
    )
    for tones in *condition.examples().values(), *trial.sequences:
        digest.update(_heard(tones, has_head).encode())
    return digest.digest()


def _heard(tones: ToneSequence, has_head: bool) -> str:
    columns = {str(k): v.to_numpy() for k, v in tones.to_frame().items() if k not in _UNHEARD}
    columns["level_db"] = tones.level_db - tones.level_db.max()
    if not has_head:  # to a sphere, behind sounds like in front
        columns["azimuth_deg"] = np.sin(np.radians(tones.azimuth_deg))
    return "".join(
        f"{name}{(values.round(6) + 0.0 if values.dtype.kind == 'f' else values).tolist()}"
        for name, values in sorted(columns.items())
        if values.dtype.kind != "f" or values.round(6).any()  # a cue at 0 is like none
    )
