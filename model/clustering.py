"""The model's definition: a Chinese restaurant prior times a Gaussian velocity term.

Tone n joins source k with weight ``n_k * link``, where the link depends on the step from that
source's latest tone, or opens a source with weight α. A partition's posterior is proportional to
the product of its weights. Tones with the same onset cannot share a source.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..stimuli.tones import Floats, ToneSequence

LIMITS = (1e-12, 1e6)
SAME_ONSET_S = 1e-9
BLOCK_TONES, MAX_KEPT_TONES = 128, 2000

# From changes in the cues (..., n_cues) and the time between onsets (...) to a weight.
type Link = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Links:
    """How well each tone continues each earlier one. All that inference needs but α."""

    onset_s: Floats
    cues: Floats
    link: Link
    fade: Callable[[Floats], Floats] = np.ones_like

    def __len__(self) -> int:
        return len(self.onset_s)

    def rows(self, start: int, stop: int) -> Floats:
        """Weights of tones start…stop-1 (rows) following tones 0…stop-1 (columns)."""
        gap_s = self.onset_s[start:stop, None] - self.onset_s[:stop]
        later = gap_s > SAME_ONSET_S
        change = self.cues[start:stop, None] - self.cues[:stop]
        return np.where(later, self.link(change, np.where(later, gap_s, 1.0)), 0.0)

    def fades(self, start: int, stop: int) -> Floats:
        """For the same pairs, the share of the earlier tone's count that is left."""
        return self.fade(np.maximum(self.onset_s[start:stop, None] - self.onset_s[:stop], 0))

    def blocks(self) -> Iterable[tuple[Floats, Floats]]:
        """`rows` and `fades` a few tones at a time, kept for later passes if they are small."""
        return self._kept_blocks if len(self) <= MAX_KEPT_TONES else self._new_blocks()

    @cached_property
    def _kept_blocks(self) -> list[tuple[Floats, Floats]]:
        return list(self._new_blocks())

    def _new_blocks(self) -> Iterator[tuple[Floats, Floats]]:
        for start in range(0, len(self), BLOCK_TONES):
            stop = min(start + BLOCK_TONES, len(self))
            yield self.rows(start, stop), self.fades(start, stop)


def gaussian_link(change: Floats, gap_s: Floats, sigma: Floats | float) -> Floats:
    """exp(−v²/2σ²), multiplied over the cues: the paper's first equation, without its constant."""
    return np.asarray(np.exp(-0.5 * np.sum((change / sigma) ** 2, axis=-1) / gap_s**2))


@dataclass(frozen=True)
class Clustering:
    """The paper's model. `sigma` is in semitones per second and `alpha` has no unit.

    `cue_sigmas` adds cues by name, each with a σ in its own unit per second:
    ``{"azimuth_deg": 300}``.
    """

    sigma: float
    alpha: float
    cue_sigmas: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "pitch_st" in self.cue_sigmas:
            raise InputError("pitch is always a cue. Set its σ with sigma.")
        named = {f"the sigma of {cue}": value for cue, value in self.cue_sigmas.items()}
        for name, value in {"sigma": self.sigma, "alpha": self.alpha, **named}.items():
            check_positive(name, value)

    def links(self, tones: ToneSequence) -> Links:
        sigmas = {"pitch_st": self.sigma, **self.cue_sigmas}
        cues = np.column_stack([tones.cue(name) for name in sigmas])
        scales = np.array(list(sigmas.values()), float)
        return Links(tones.onset_s, cues, lambda change, gap: gaussian_link(change, gap, scales))


def check_positive(name: str, value: float) -> None:
    if not LIMITS[0] <= value <= LIMITS[1]:
        raise InputError(
            f"{name} must be above zero ({LIMITS[0]:g} to {LIMITS[1]:g}), but is {value:g}."
        )
