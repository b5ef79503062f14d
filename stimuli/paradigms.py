"""The paradigms. One instance is one condition; docs/studies.md says which values are ours."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from .patterns import FadeCycles, Pattern
from .quantities import Cycles, GapSeconds, Hertz, Semitones, Settings, ToneSeconds
from .tones import ToneSequence
from .trials import Task, Trial


class Paradigm(Settings):
    task: ClassVar[Task] = Task.STREAM_REPORT

    @abstractmethod
    def as_pattern(self) -> Pattern: ...

    def examples(self) -> dict[str, ToneSequence]:
        """The condition's distinct sequences, by name, without any random element."""
        return {"": self.as_pattern().tones()}

    def trial(self, different: bool = False, rng: np.random.Generator | None = None) -> Trial:
        """One trial. Without `rng`, every random element takes its first value."""
        return Trial(self.task, (self.as_pattern().tones(),))


class CustomPattern(Pattern, Paradigm):
    """Any repeating pattern, written out in a study file."""

    def as_pattern(self) -> Pattern:
        return self


class Galloping(Paradigm):
    """Van Noorden's ABA_, or any other pattern of A and of B `df_st` above it."""

    df_st: Semitones
    soa_s: ToneSeconds
    n_cycles: Cycles
    pattern: str = "ABA_"
    tone_s: ToneSeconds = 0.05
    base_hz: Hertz = 500.0

    def as_pattern(self) -> Pattern:
        shared = self.model_dump(exclude={"df_st"})
        return Pattern.checked({**shared, "pitches_st": {"A": 0, "B": self.df_st}})


class _Gapped(Paradigm):
    """A paradigm whose source gives tone lengths and gaps, and not onset intervals."""

    tone_s: ToneSeconds
    gap_s: GapSeconds
    n_cycles: Cycles
    base_hz: Hertz

    def _cycle(self, pitches_st: dict[str, float], **more: int) -> Pattern:
        return Pattern.checked(
            {
                "pattern": " ".join(pitches_st),
                "pitches_st": pitches_st,
                "soa_s": self.tone_s + self.gap_s,
                **self.model_dump(include={"tone_s", "n_cycles", "base_hz"}),
                **more,
            }
        )


class BregmanCampbell(_Gapped):
    """Three high and three low tones in alternation (Bregman and Campbell 1971)."""

    tone_s: ToneSeconds = 0.1
    gap_s: GapSeconds = 0.1
    n_cycles: Cycles = 5
    base_hz: Hertz = 350.0
    step_st: Semitones = 4.0
    high_st: Semitones = 26.0

    def as_pattern(self) -> Pattern:
        pitches_st = {}
        for number, steps in (1, 2), (2, 1), (3, 0):
            pitches_st[f"H{number}"] = self.high_st + steps * self.step_st
            pitches_st[f"L{number}"] = steps * self.step_st
        return self._cycle(pitches_st)


class Bregman1978(_Gapped):
    """A short or long run of two alternating tones (Bregman 1978)."""

    tone_s: ToneSeconds = 0.05
    gap_s: GapSeconds = 0.0266
    base_hz: Hertz = 500.0
    df_st: Semitones = 7.0

    def as_pattern(self) -> Pattern:
        return self._cycle({"A": 0.0, "B": self.df_st})


class ThreeStream(_Gapped):
    """L M1 H M2 against L M2 H M1, faded in and out (Larigaldie and Beierholm)."""

    task: ClassVar[Task] = Task.ORDER

    df_low_st: Semitones
    df_high_st: Semitones
    df_medium_st: Semitones = 3.0
    tone_s: ToneSeconds = 0.1
    gap_s: GapSeconds = 0.016
    n_cycles: Cycles = 12
    base_hz: Hertz = 300.0
    fade_in_cycles: FadeCycles = 4
    fade_out_cycles: FadeCycles = 2

    def as_pattern(self, swapped: bool = False) -> Pattern:
        upper_medium_st = self.df_low_st + self.df_medium_st
        pitches_st = {
            "L": 0.0,
            "M1": self.df_low_st,
            "M2": upper_medium_st,
            "H": upper_medium_st + self.df_high_st,
        }
        order = ("L", "M2", "H", "M1") if swapped else ("L", "M1", "H", "M2")
        return self._cycle(
            {name: pitches_st[name] for name in order},
            fade_in_cycles=self.fade_in_cycles,
            fade_out_cycles=self.fade_out_cycles,
        )

    def examples(self) -> dict[str, ToneSequence]:
        return {"": self.as_pattern().tones(), "swapped": self.as_pattern(True).tones()}

    def trial(self, different: bool = False, rng: np.random.Generator | None = None) -> Trial:
        first_swapped = rng is not None and bool(rng.integers(2))
        # Start and end are drawn apart. At a fixed length the two together give the order away.
        edges = np.zeros((2, 2), int) if rng is None else rng.integers(4, size=(2, 2))
        orders = first_swapped, first_swapped != different
        sequences = tuple(
            self.as_pattern(swapped).tones(first_slot, extra_slots)
            for swapped, (first_slot, extra_slots) in zip(orders, edges, strict=True)
        )
        groups = tuple((medium, outer) for medium in ("M1", "M2") for outer in ("L", "H"))
        return Trial(self.task, sequences, different, groups)


PARADIGMS: dict[str, type[Paradigm]] = {
    "galloping": Galloping,
    "three-stream": ThreeStream,
    "bregman-campbell": BregmanCampbell,
    "bregman-1978": Bregman1978,
    "pattern": CustomPattern,
}
