"""A repeating pattern of tones, to which every paradigm reduces."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..errors import InputError
from .quantities import Cycles, Decibels, Degrees, Hertz, Semitones, Settings, ToneSeconds
from .tones import MAX_TONES, NO_CYCLE, ToneSequence

SILENT = "_"
MAX_CYCLE_TONES = 24
FADE_DEPTH_DB = 70.0

FadeCycles = Annotated[int, Field(ge=0)]


class Pattern(Settings):
    """Slots of equal length, each holding a named tone or silence, repeated `n_cycles` times.

    `pattern` is one letter a slot (``ABA_``) or names with spaces between (``L M1 H M2``).
    `pitches_st` gives each name's pitch above `base_hz`. `levels_db`, `azimuths_deg` and
    `durations_s` may give some names a level, place or length of their own.
    Fades are linear in dB, from 70 dB down.
    """

    pattern: str
    pitches_st: dict[str, Semitones]
    soa_s: ToneSeconds
    n_cycles: Cycles
    tone_s: ToneSeconds = 0.05
    base_hz: Hertz = 500.0
    levels_db: dict[str, Decibels] = Field(default_factory=dict)
    azimuths_deg: dict[str, Degrees] = Field(default_factory=dict)
    durations_s: dict[str, ToneSeconds] = Field(default_factory=dict)
    fade_in_cycles: FadeCycles = 0
    fade_out_cycles: FadeCycles = 0

    @property
    def slots(self) -> list[str]:
        words = self.pattern.split()
        return words if len(words) != 1 or words[0] in self.pitches_st else list(words[0])

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [slot for slot in self.slots if slot != SILENT]
        if not 1 <= len(names) <= MAX_CYCLE_TONES:
            raise ValueError(f"pattern '{self.pattern}' needs 1 to {MAX_CYCLE_TONES} tones")
        for name in names:
            if name not in self.pitches_st:
                raise ValueError(
                    f"pattern '{self.pattern}' holds '{name}', which has no pitch. "
                    f"Use {', '.join(self.pitches_st)} and {SILENT} for a silent slot"
                )
        for key in ("levels_db", "azimuths_deg", "durations_s"):
            if strangers := getattr(self, key).keys() - self.pitches_st.keys():
                raise ValueError(f"{key} names '{min(strangers)}', which is not in pitches_st")
        if self.tone_s > self.soa_s + 1e-9:
            raise ValueError(
                f"tones of {self.tone_s:g} s would overlap at onsets {self.soa_s:g} s apart. "
                "Shorten tone_s or, to mean it, give the lengths in durations_s"
            )
        if len(names) * self.n_cycles > MAX_TONES:
            raise ValueError(f"{self.n_cycles} cycles pass the limit of {MAX_TONES:,} tones")
        if self.fade_in_cycles + self.fade_out_cycles >= self.n_cycles:
            raise ValueError("the fades leave no cycle at full level. Raise n_cycles")
        return self

    def tones(self, first_slot: int = 0, extra_slots: int = 0) -> ToneSequence:
        """The sequence, begun `first_slot` slots late and ended `extra_slots` slots late."""
        period = len(self.slots)
        slot = np.arange(first_slot, self.n_cycles * period + extra_slots)
        played = slot - first_slot
        fade = np.zeros(len(slot))
        for cycles, distance in (self.fade_in_cycles, played), (self.fade_out_cycles, played[::-1]):
            if cycles:
                fade = np.maximum(fade, 1 - distance / (cycles * period))

        cycle = slot // period
        whole = np.bincount(cycle, weights=fade == 0)[cycle] == period
        if not whole.any():
            raise InputError("the fades leave no whole cycle at full level. Raise n_cycles.")
        sounding = np.array(self.slots)[slot % period] != SILENT
        names = [self.slots[index % period] for index in slot[sounding]]
        return ToneSequence.of(
            onset_s=np.round(played[sounding] * self.soa_s, 9),
            duration_s=[self.durations_s.get(name, self.tone_s) for name in names],
            frequency_hz=[self.base_hz * 2 ** (self.pitches_st[name] / 12) for name in names],
            level_db=[self.levels_db.get(name, 0.0) for name in names]
            - FADE_DEPTH_DB * fade[sounding],
            azimuth_deg=[self.azimuths_deg.get(name, 0.0) for name in names],
            label=names,
            cycle=np.where(whole, cycle + 1, NO_CYCLE)[sounding],
        )
