"""What listening leaves behind: a σ that follows the speeds heard, and a lean that wears off.

The whole scheme is ours. Its functions of a listener's values take NumPy arrays and PyTensor
variables alike, so simulating and fitting share them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...compiled import kernel
from ...stimuli.tones import SAME_VALUE, Floats
from ..cues import PITCH
from ..parameters import GAIN, Parameter, bounded_log_odds
from ..questions import Question

KAPPA = Parameter("kappa", "κ", "", "logit", 0.7, 1.2, 0.5, shared=True)
LEAN = Parameter("lean", "lean to one stream", "", "log", 5.0, 0.7, 0.5)
LEAN_S = Parameter("lean_s", "decay of the lean", "s", "log", 1.5, 0.7, 0.4, shared=True)

# `lean` is the value after this much sound. Answers say little about its value at the start.
LEAN_AT_S = 1.0
# A tone counts as sound for up to this long after its onset. The rest of a gap is silence.
SOUNDING_S = 0.5
# After a gap this long, the tones before it are not clustered with those after it.
FORGOTTEN_S = 1.25


class Traces(NamedTuple):
    """What has been heard by some moments. None of it depends on the listener.

    Attributes
    ----------
    squared_speeds
        By (moment, cue): the square of the cue's typical speed of late, in its unit per second.
    weight
        How much movement has been heard of late: 0 at first, and 1 after a long sequence.
    heard_s
        For how long there has been sound, less what silences have undone.
    """

    squared_speeds: Any
    weight: Any
    heard_s: Any


@dataclass(frozen=True)
class Adaptation:
    """After each cycle, the listener clusters the latest cycles with the σ that they have learnt.

    With m an average of log(speed heard / σ) that starts at 0, and L the clustering's log odds
    that the tones share a source::

        log σ(t) = log σ + κ · m(t)
        log odds of "they share a source" = gain · L + lean · exp((1 s − t) / lean_s)

    m is the mean of two averages. A brief one follows the latest tones. A lasting one is the mean
    of all that is remembered, and so lets a context colour what follows it.

    Parameters
    ----------
    brief_s, lasting_s
        The time constants with which the two forget.
    silence_s
        That with which the lasting one forgets in silence.
    prior_s
        In the lasting average, the listener's own σ counts for as much as this much sound.
    recovery_s
        The time constant with which silence restores the lean.
    n_cycles
        How many cycles are clustered.
    """

    parameters: ClassVar[tuple[Parameter, ...]] = KAPPA, GAIN, LEAN, LEAN_S

    brief_s: float = 2.0
    lasting_s: float = 30.0
    silence_s: float = 8.0
    prior_s: float = 1.5
    recovery_s: float = 1.4
    n_cycles: int = 2

    def remembered(self, question: Question) -> Question:
        """The same question, about only the tones that are clustered."""
        onset_s, first_asked = question.tones.onset_s, min(map(min, question.groups))
        after_silence = np.flatnonzero(np.diff(onset_s[: first_asked + 1]) > FORGOTTEN_S) + 1
        start = len(onset_s) - self.n_cycles * (len(onset_s) - first_asked)
        start = int(max(start, after_silence.max(initial=0)))
        groups = tuple(tuple(tone - start for tone in group) for group in question.groups)
        return Question(question.tones[start:], groups)

    def traces(self, onset_s: Floats, cues: Floats) -> Traces:
        """At each tone's onset, for `cues` by (tone, cue)."""
        gap_s = np.diff(onset_s)
        speeds = _fastest_of_late(onset_s, cues)[:-1]
        moves, n_cues = speeds > SAME_VALUE, cues.shape[1]
        log_speeds = np.log(speeds, where=moves, out=np.zeros_like(speeds))
        inputs = np.column_stack([log_speeds, moves, moves.any(axis=1)])
        brief = _leaky_averages(gap_s, inputs, self.brief_s, self.brief_s)
        lasting = _leaky_averages(gap_s, inputs, self.lasting_s, self.silence_s)
        prior = self.prior_s / self.lasting_s
        averages = (brief + lasting * (1 + prior) / (lasting[:, -1:] + prior)) / 2
        sums, weights, weight = averages[:, :n_cues], averages[:, n_cues:-1], averages[:, -1]

        tiny = np.finfo(float).tiny
        squared = np.exp(2 * sums / (weights + tiny)) * (weights + tiny) / (weight[:, None] + tiny)
        ones = np.ones((len(gap_s), 1))
        sound = _leaky_averages(gap_s, ones, self.recovery_s, self.recovery_s)[:, 0]
        return Traces(squared, weight, -self.recovery_s * np.log((1 - sound).clip(1e-12)))

    def traces_at(self, questions: Sequence[Question], cues: Sequence[str]) -> Traces:
        """When each question is asked. Of `cues`, only those that count in it have a speed."""
        latest = [
            [own[-1] for own in self.traces(each.tones.onset_s, _columns(each, cues))]
            for each in questions
        ]
        return Traces(*map(np.array, zip(*latest, strict=True)))

    def speeds_at(self, questions: Sequence[Question], cues: Sequence[str]) -> Floats:
        """By (question, cue): the fastest step of late, in the cue's unit per second."""
        return np.array(
            [
                _fastest_of_late(each.tones.onset_s, _columns(each, cues))[-1]
                for each in map(self.remembered, questions)
            ]
        )

    def log_sigma_shift(self, traces: Traces, precisions: Any, kappa: Any) -> Any:
        """κ · m, which moves every cue's σ alike. `precisions` holds 1/σ² of each cue."""
        return kappa * traces.weight * np.log((traces.squared_speeds * precisions).sum(axis=-1)) / 2

    def log_odds(self, p_yes: Any, traces: Traces, values: Mapping[str, Any]) -> Any:
        """The listener's log odds of yes, where the clustering gives `p_yes`."""
        lean = values["lean"] * np.exp((LEAN_AT_S - traces.heard_s) / values["lean_s"])
        return values["gain"] * bounded_log_odds(p_yes) + lean


def _columns(question: Question, cues: Sequence[str]) -> Floats:
    """By (tone, cue). A cue that does not count in the question stays at 0."""
    tones, counting = question.tones, (PITCH, *question.cues)
    columns = [tones.cues[cue] if cue in counting else np.zeros(len(tones)) for cue in cues]
    return np.transpose(columns)


def _fastest_of_late(onset_s: Floats, cues: Floats) -> Floats:
    """By (tone, cue): the fastest step from one tone to the next in the last `SOUNDING_S`."""
    gap_s = np.diff(onset_s)
    is_step = (gap_s > SAME_VALUE) & (gap_s <= FORGOTTEN_S)
    speeds = np.zeros(cues.shape)
    speeds[1:][is_step] = np.abs(np.diff(cues, axis=0))[is_step] / gap_s[is_step, None]
    fastest = speeds.copy()
    for back in range(1, len(onset_s)):
        is_recent = onset_s[back:] - onset_s[:-back] < SOUNDING_S - SAME_VALUE
        if not is_recent.any():
            break
        fastest[back:] = np.maximum(fastest[back:], speeds[:-back] * is_recent[:, None])
    return fastest


@kernel
def _leaky_averages(
    gap_s: Floats, inputs: Floats, in_sound_s: float, in_silence_s: float
) -> Floats:
    """At each onset, for these two time constants. Row i of `inputs` holds while tone i sounds."""
    averages = np.zeros((len(gap_s) + 1, inputs.shape[1]))
    for tone in range(len(gap_s)):
        added = -np.expm1(-min(gap_s[tone], SOUNDING_S) / in_sound_s)
        kept = np.exp(-max(gap_s[tone] - SOUNDING_S, 0.0) / in_silence_s)
        for column in range(inputs.shape[1]):
            before = averages[tone, column]
            averages[tone + 1, column] = kept * (before + added * (inputs[tone, column] - before))
    return averages
