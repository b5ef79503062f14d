"""The tone sequence: the one type that is synthesised, modelled and recorded.

Times are seconds. Pitch is semitones above 440 Hz. Level is dB against any reference, since only
differences between tones matter. Azimuth is degrees, positive to the listener's right.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, suggestion

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]

MAX_TONES = 10_000
AUDIBLE_RANGE_DB = 60.0
NO_CYCLE = 0


@dataclass(frozen=True, eq=False)
class ToneSequence:
    """Tones in onset order. Build one with `ToneSequence.of`, which sorts and checks them.

    `label` names a tone's role in its pattern. `cycle` numbers the complete cycles that play at
    full level, from 1, and is 0 for other tones. `other_cues` holds any further dimensions.
    """

    onset_s: Floats
    duration_s: Floats
    frequency_hz: Floats
    level_db: Floats
    azimuth_deg: Floats
    label: NDArray[np.str_]
    cycle: Ints
    other_cues: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        onset_s: ArrayLike,
        duration_s: ArrayLike,
        frequency_hz: ArrayLike,
        level_db: ArrayLike = 0.0,
        azimuth_deg: ArrayLike = 0.0,
        label: ArrayLike = "",
        cycle: ArrayLike = NO_CYCLE,
        **other_cues: ArrayLike,
    ) -> "ToneSequence":
        """Make a sequence from arrays in any order. A single value applies to every tone."""
        n_tones = np.size(onset_s)
        if not 1 <= n_tones <= MAX_TONES:
            raise InputError(f"a sequence needs 1 to {MAX_TONES:,} tones, but has {n_tones:,}.")
        given = {
            "onset_s": onset_s,
            "duration_s": duration_s,
            "frequency_hz": frequency_hz,
            "level_db": level_db,
            "azimuth_deg": azimuth_deg,
            **other_cues,
        }
        numbers = {name: _checked(name, values, n_tones) for name, values in given.items()}
        # Chords are ordered by every column, so that the order of the input never matters.
        order = np.lexsort(list(numbers.values())[::-1])
        numbers = {name: values[order] for name, values in numbers.items()}
        return cls(
            **{name: values for name, values in numbers.items() if name not in other_cues},
            label=np.broadcast_to(np.asarray(label, np.str_), n_tones)[order],
            cycle=np.broadcast_to(np.asarray(cycle, np.int64), n_tones)[order],
            other_cues={name: numbers[name] for name in other_cues},
        )

    def __len__(self) -> int:
        return len(self.onset_s)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "ToneSequence":
        return ToneSequence.of(**{name: values[chosen] for name, values in self._columns().items()})

    @cached_property
    def pitch_st(self) -> Floats:
        return np.asarray(12 * np.log2(self.frequency_hz / 440.0))

    @property
    def end_s(self) -> float:
        return float(np.max(self.onset_s + self.duration_s))

    def cue(self, name: str) -> Floats:
        """One of the dimensions along which sources move."""
        cues = {
            "pitch_st": self.pitch_st,
            "level_db": self.level_db,
            "azimuth_deg": self.azimuth_deg,
            **self.other_cues,
        }
        if name not in cues:
            raise InputError(f"the tones have no cue '{name}'. {suggestion(name, cues)}")
        return cues[name]

    def audible(self) -> "ToneSequence":
        """The tones within 60 dB of the loudest. Only these reach the model."""
        heard = self.level_db >= self.level_db.max() - AUDIBLE_RANGE_DB
        return self if heard.all() else self[heard]

    def to_frame(self) -> pd.DataFrame:
        """The tone table."""
        return pd.DataFrame(self._columns())

    @cached_property
    def sha256(self) -> str:
        """A hash of the content, blind to differences below 1e-9."""
        digest = hashlib.sha256()
        for name, values in self._columns().items():
            rounded = values.round(9) + 0.0 if values.dtype.kind == "f" else values
            digest.update(f"{name}{rounded.tolist()}".encode())
        return digest.hexdigest()

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {
            "onset_s": self.onset_s,
            "duration_s": self.duration_s,
            "frequency_hz": self.frequency_hz,
            "level_db": self.level_db,
            "azimuth_deg": self.azimuth_deg,
            "label": self.label,
            "cycle": self.cycle,
            **self.other_cues,
        }


def _checked(name: str, values: ArrayLike, n_tones: int) -> Floats:
    array = np.asarray(values, np.float64)
    if array.shape not in {(), (1,), (n_tones,)}:
        raise InputError(f"{name} has {array.size} values for {n_tones} tones.")
    array = np.broadcast_to(array, n_tones)
    faults = {"must be a finite number": ~np.isfinite(array)}
    if name == "onset_s":
        faults["cannot be negative"] = array < 0
    if name in {"duration_s", "frequency_hz"}:
        faults["must be above zero"] = array <= 0
    for rule, broken in faults.items():
        if broken.any():
            tone = int(broken.argmax())
            raise InputError(f"tone {tone + 1}: {name} {rule}, but is {array[tone]:g}.")
    return array
