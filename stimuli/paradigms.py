"""The paradigms. One instance is one condition; docs/stimuli.md says which values are ours."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..errors import InputError
from .instructions import STANDARD_THEN_MIXTURE
from .patterns import SILENT, FadeCycles, Pattern, Segments
from .quantities import Cycles, Finite, GapSeconds, Hertz, Semitones, SilenceSeconds, ToneSeconds
from .tasks import ADJUST, DELAY, HELD_KEYS, ORDER, STREAM_REPORT, Task
from .tokens import SoundFile
from .tones import ToneSequence
from .trials import Trial
from .voicing import Voicing

# A delay that anyone hears takes up this share of the gap between two tones.
EASY_SHARE_OF_GAP = 0.8
_TIMING = "soa_s", "tone_s", "gap_s"


class Paradigm(Voicing):
    """One condition. A subclass has its own keys as fields, and defines `as_pattern` and `easy`."""

    task: ClassVar[Task] = STREAM_REPORT
    instructions: ClassVar[dict[str, str]] = {}  # words that replace the task's own
    tracked_key: ClassVar[str | None] = None  # the key that a staircase lowers to make it harder
    # Keys that change what is heard in the course of a trial, but not its `examples`.
    procedure_keys: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def as_pattern(self) -> Pattern: ...

    def tones(self) -> ToneSequence:
        """The condition's sequence, with the keys that all paradigms have applied to it."""
        pattern = self.as_pattern()
        if self.voicing().keys() - pattern.voicing().keys():
            pattern = Pattern.checked(pattern.as_keys() | self.voicing())
        return pattern.tones()

    def examples(self) -> dict[str, ToneSequence]:
        """The condition's distinct sequences, by name, without any random element."""
        return {"": self.tones()}

    def extremes(self) -> list[ToneSequence]:
        """`examples` at their loudest, and at their highest and lowest: what a rig must allow."""
        pitch_shares = (-1, 1) if self.rove_st else (0,)
        return [self.roved(each, s, 1) for each in self.examples().values() for s in pitch_shares]

    def trial(self, different: bool = False, rng: np.random.Generator | None = None) -> Trial:
        """One trial. Without `rng`, every random element takes its first value."""
        return Trial(self.task, self.varied([self.tones()], rng))

    @abstractmethod
    def easy(self, second: bool) -> "Paradigm":
        """A condition in which anyone gives the task's first answer, or its second (ours)."""

    def with_values(self, **values: Any) -> Self:
        """This condition with other values. None removes an optional key."""
        return self.checked(self.as_keys() | values)

    def _plain(self, keeps_cues: bool = False, /, **values: Any) -> Self:
        """The start of an `easy` case: `values`, and none of the paradigm's optional keys."""
        fields = type(self).model_fields
        own = {k: v for k, v in self if k not in Voicing.model_fields}
        own = {key: value for key, value in own.items() if fields[key].default is not None}
        voicing = self.voicing() if keeps_cues else self._alike()
        voicing.pop("jitter_s", None)
        if self._has_files:
            values = {k: v for k, v in values.items() if k not in _TIMING}  # the files must fit
        return self.checked(own | voicing | values)

    @property
    def _has_files(self) -> bool:
        return any(isinstance(each, SoundFile) for each in (self.token, *self.tokens.values()))

    def _alike(self) -> dict[str, Any]:
        return self._common_voicing(next(s for s in self.as_pattern().slots if s != SILENT))


class CustomPattern(Pattern, Paradigm):
    """Any repeating pattern, written out in a study file."""

    def as_pattern(self) -> Pattern:
        return self

    def easy(self, second: bool) -> Paradigm:
        shared = self.model_dump(include={"soa_s", "tone_s", "base_hz"})
        plain = {"df_st": 0, "n_cycles": 1, **shared, **self._alike()}
        return Galloping.checked(plain).easy(second)


class _TwoTones(Paradigm):
    df_st: Semitones
    soa_s: ToneSeconds
    n_cycles: Cycles
    pattern: str = "ABA_"
    tone_s: ToneSeconds = 0.05
    base_hz: Hertz = 500.0


class Galloping(Segments, _TwoTones):
    """Van Noorden's ABA_, or any other pattern of A and of B `df_st` above it.

    Each cycle's separation is `df_st` + `df_depth_st` · sin(2π t / `df_period_s`), at the cycle's
    start. A context of `context_cycles` has the separation `context_df_st`, or else is silent.

    Examples
    --------
    >>> context = {"context_df_st": 3, "context_cycles": 14, "context_gap_s": 1.44}
    >>> Galloping(df_st=6, soa_s=0.12, n_cycles=14, **context).trial().test_start_s
    8.16
    """

    df_depth_st: Semitones | None = None
    df_period_s: SilenceSeconds | None = None
    context_df_st: Semitones | None = None

    def as_pattern(self) -> Pattern:
        keys = {key: value for key, value in self.as_keys().items() if key != "df_st"}
        keys["pitches_st"] = {"A": 0, "B": self.df_st}
        keys["pitch_depths_st"] = {"B": keys.pop("df_depth_st", 0.0)}
        keys["pitch_period_s"] = keys.pop("df_period_s", None)
        if "context_df_st" in keys:
            keys["context_pitches_st"] = {"B": keys.pop("context_df_st")}
        return Pattern.checked(keys)

    def easy(self, second: bool) -> Paradigm:
        df_st, soa_s, n_cycles = (18, 0.075, 10) if second else (1, 0.15, 4)
        return self._plain(second, df_st=df_st, soa_s=max(soa_s, self.tone_s), n_cycles=n_cycles)


class BuildUp(Galloping):
    """A long ABA_, during which the listener holds the key for what they hear."""

    task: ClassVar[Task] = HELD_KEYS

    def easy(self, second: bool) -> Paradigm:
        return self._plain(second, df_st=18 if second else 1, n_cycles=min(self.n_cycles, 16))


class DelayDetection(_TwoTones):
    """Two sequences of ABA_, in one of which every B is `delay_s` late."""

    task: ClassVar[Task] = DELAY
    tracked_key: ClassVar[str | None] = "delay_s"

    delay_s: GapSeconds

    def as_pattern(self) -> Pattern:
        keys = {key: value for key, value in self.as_keys().items() if key != "delay_s"}
        return Galloping.checked(keys).as_pattern()

    def examples(self) -> dict[str, ToneSequence]:
        tones = self.tones()
        if not (is_late := tones.label == "B").any() or is_late.all():
            raise InputError(f"pattern '{self.pattern}' needs an A, and a B to come late.")
        longest_s = self.roved(tones, -1, 0).duration_s[is_late].max()  # a lowered file is longer
        if self.delay_s > (room_s := self.soa_s - longest_s - 2 * (self.jitter_s or 0)) + 1e-9:
            raise InputError(
                f"a delay of {self.delay_s:g} s would run B into the next tone. It can be at most "
                f"{max(room_s, 0):.4g} s: lower delay_s, or shorten the tones."
            )
        onset_s = (tones.onset_s + self.delay_s * is_late).round(9)
        return {"": tones, "late": tones.with_columns(onset_s=onset_s)}

    def trial(self, different: bool = False, rng: np.random.Generator | None = None) -> Trial:
        """With `different`, the second sequence is the late one."""
        in_time, late = self.examples().values()
        sequences = (in_time, late) if different else (late, in_time)
        return Trial(self.task, self.varied(sequences, rng), different)

    def easy(self, second: bool) -> Paradigm:
        plain = self._plain(df_st=1, delay_s=0)
        gap_s = self.soa_s - plain.extremes()[0].duration_s.max()
        return plain.with_values(delay_s=round(max(EASY_SHARE_OF_GAP * gap_s, 0), 6))


class _Gapped(Paradigm):
    """A paradigm whose source gives tone lengths and gaps, and not onset intervals."""

    tone_s: ToneSeconds
    gap_s: GapSeconds
    n_cycles: Cycles
    base_hz: Hertz

    def _cycle(self, pitches_st: dict[str, float], **more: int | str) -> Pattern:
        return Pattern.checked(
            {
                "pattern": " ".join(pitches_st),
                "pitches_st": pitches_st,
                "soa_s": self.tone_s + self.gap_s,
                **self.model_dump(include={"tone_s", "n_cycles", "base_hz"}),
                **self.voicing(),
                **more,
            }
        )


class _OrderTask(_Gapped):
    """Two faded sequences, each in one of two orders."""

    task: ClassVar[Task] = ORDER

    fade_in_cycles: FadeCycles
    fade_out_cycles: FadeCycles

    @abstractmethod
    def as_pattern(self, swapped: bool = False) -> Pattern: ...

    @abstractmethod
    def _order_groups(self) -> tuple[tuple[str, ...], ...]: ...

    def _standard(self, swapped: bool) -> Pattern:
        return self.as_pattern(swapped)

    def _faded(self, pitches_st: dict[str, float], slots: list[str]) -> Pattern:
        fades = self.model_dump(include={"fade_in_cycles", "fade_out_cycles"})
        return self._cycle(pitches_st, pattern=" ".join(slots), **fades)

    def examples(self) -> dict[str, ToneSequence]:
        return {"": self.as_pattern().tones(), "swapped": self.as_pattern(True).tones()}

    def trial(self, different: bool = False, rng: np.random.Generator | None = None) -> Trial:
        first_swapped = rng is not None and bool(rng.integers(2))
        patterns = self._standard(first_swapped), self.as_pattern(first_swapped != different)
        # Start and end are drawn apart. At a fixed length the two together give the order away.
        period = len(patterns[0].slots)
        edges = np.zeros((2, 2), int) if rng is None else rng.integers(period, size=(2, 2))
        sequences = tuple(
            pattern.tones(first_slot, extra_slots)
            for pattern, (first_slot, extra_slots) in zip(patterns, edges, strict=True)
        )
        return Trial(self.task, self.varied(sequences, rng), different, self._order_groups())


class _SixTones(_Gapped):
    tone_s: ToneSeconds = 0.1
    gap_s: GapSeconds = 0.1
    n_cycles: Cycles = 5
    base_hz: Hertz = 350.0
    step_st: Semitones = 4.0
    high_st: Semitones = 26.0

    def _pitches_st(self) -> dict[str, float]:
        pitches_st = {}
        for number, steps in (1, 2), (2, 1), (3, 0):
            pitches_st[f"H{number}"] = self.high_st + steps * self.step_st
            pitches_st[f"L{number}"] = steps * self.step_st
        return pitches_st


class BregmanCampbell(_SixTones):
    """Three high and three low tones in alternation (Bregman and Campbell 1971)."""

    def as_pattern(self) -> Pattern:
        return self._cycle(self._pitches_st())

    def easy(self, second: bool) -> Paradigm:
        if second:
            tone_s = min(self.tone_s, 0.1)
            return self._plain(tone_s=tone_s, gap_s=0.01, step_st=1, high_st=26, n_cycles=6)
        return self._plain(tone_s=0.2, gap_s=0.1, step_st=1, high_st=1.5, n_cycles=2)


class BregmanCampbellOrder(_SixTones, _OrderTask):
    """Three of the six tones with the other slots silent, and then all six.

    A `within` standard is the three tones of `standard_range`, and its other order exchanges two
    of them. An `across` standard is two of those and one of the other range. Its other order
    shifts that whole range by one turn, so that neither range alone reveals the answer (ours).
    """

    instructions: ClassVar[dict[str, str]] = STANDARD_THEN_MIXTURE

    standard: Literal["within", "across"]
    standard_range: Literal["high", "low"] = "high"
    n_cycles: Cycles = 6
    fade_in_cycles: FadeCycles = 1
    fade_out_cycles: FadeCycles = 1

    def as_pattern(self, swapped: bool = False) -> Pattern:
        own, other = self._ranges()
        if swapped and self.standard == "within":
            own = [own[0], own[2], own[1]]
        elif swapped:
            other = [other[2], other[0], other[1]]
        slots = [name for pair in zip(own, other, strict=True) for name in pair]
        return self._faded(self._pitches_st(), slots)

    def examples(self) -> dict[str, ToneSequence]:
        standards = {"standard": False, "standard swapped": True}
        return super().examples() | {n: self._standard(s).tones() for n, s in standards.items()}

    def easy(self, second: bool) -> Paradigm:
        return self._plain(standard="within", tone_s=0.1, gap_s=0.02, n_cycles=8)

    def _ranges(self) -> tuple[list[str], list[str]]:
        high, low = ["H1", "H2", "H3"], ["L1", "L2", "L3"]
        return (high, low) if self.standard_range == "high" else (low, high)

    def _order_groups(self) -> tuple[tuple[str, ...], ...]:
        own, other = self._ranges()
        return (tuple(own if self.standard == "within" else [*own[:2], other[0]]),)

    def _standard(self, swapped: bool) -> Pattern:
        [kept] = self._order_groups()
        slots = [name if name in kept else SILENT for name in self.as_pattern(swapped).slots]
        return self._faded(self._pitches_st(), slots)


class Bregman1978(_Gapped):
    """A short or long run of two alternating tones (Bregman 1978)."""

    tone_s: ToneSeconds = 0.05
    gap_s: GapSeconds = 0.0266
    base_hz: Hertz = 500.0
    df_st: Semitones = 7.0

    def as_pattern(self) -> Pattern:
        return self._cycle({"A": 0.0, "B": self.df_st})

    def easy(self, second: bool) -> Paradigm:
        if second:
            return self._plain(second, df_st=18, n_cycles=16)
        return self._plain(df_st=1, n_cycles=4, gap_s=0.1)


class Bregman1978Adjust(Paradigm):
    """Packages of alternating tones between silences, sped up until they split (Bregman 1978).

    The gap between tones stays fixed. With no silence, the run counts as unending.
    """

    task: ClassVar[Task] = ADJUST
    procedure_keys: ClassVar[tuple[str, ...]] = "silence_s", "n_speeds"

    n_tones: Annotated[int, Field(ge=2, le=1000, multiple_of=2)]
    silence_s: Annotated[Finite, Field(ge=0, le=30)] = 4.0
    df_st: Semitones = 7.0
    gap_s: GapSeconds = 0.0266
    base_hz: Hertz = 500.0
    slowest_soa_s: ToneSeconds = 0.4
    fastest_soa_s: ToneSeconds = 0.05
    n_speeds: Annotated[int, Field(ge=2, le=200)] = 22

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.gap_s < self.fastest_soa_s < self.slowest_soa_s:
            raise ValueError("gap_s, fastest_soa_s and slowest_soa_s must rise in that order")
        return self

    @property
    def soas_s(self) -> list[float]:
        """The speeds on offer, from the slowest, in equal ratios."""
        speeds = np.geomspace(self.slowest_soa_s, self.fastest_soa_s, self.n_speeds)
        return [round(float(soa_s), 6) for soa_s in speeds]

    def package(self, soa_s: float) -> Bregman1978:
        shared = self.model_dump(include={"df_st", "gap_s", "base_hz"})
        timing = {"tone_s": soa_s - self.gap_s, "n_cycles": self.n_tones // 2}
        return Bregman1978.checked(shared | timing | self.voicing())

    def as_pattern(self) -> Pattern:
        return self.package(self.slowest_soa_s).as_pattern()

    def examples(self) -> dict[str, ToneSequence]:
        fastest = self.package(self.fastest_soa_s).as_pattern()
        return {"slowest": self.as_pattern().tones(), "fastest": fastest.tones()}

    def easy(self, second: bool) -> Paradigm:
        return self.package(max(self.fastest_soa_s, self.gap_s + 0.05)).easy(second)


class ThreeStream(_OrderTask):
    """L M1 H M2 against L M2 H M1, faded in and out (Larigaldie and Beierholm)."""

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
        return self._faded(
            pitches_st, ["L", "M2", "H", "M1"] if swapped else ["L", "M1", "H", "M2"]
        )

    def easy(self, second: bool) -> Paradigm:
        slow = {"tone_s": 0.2, "gap_s": 0.05, "n_cycles": 6}
        return self._plain(
            df_medium_st=self.df_medium_st or 3,  # the tones may differ only in another cue
            df_low_st=2,
            df_high_st=2,
            fade_in_cycles=1,
            fade_out_cycles=1,
            **slow,
        )

    def _order_groups(self) -> tuple[tuple[str, ...], ...]:
        return tuple((medium, outer) for medium in ("M1", "M2") for outer in ("L", "H"))


PARADIGMS: dict[str, type[Paradigm]] = {
    "galloping": Galloping,
    "build-up": BuildUp,
    "three-stream": ThreeStream,
    "bregman-campbell": BregmanCampbell,
    "bregman-campbell-order": BregmanCampbellOrder,
    "bregman-1978": Bregman1978,
    "bregman-1978-adjust": Bregman1978Adjust,
    "delay-detection": DelayDetection,
    "pattern": CustomPattern,
}
