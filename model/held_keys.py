"""Reports that are held throughout a long sequence (the rule is ours).

The listener starts on "one". At random moments, `hold_s` apart on average, they judge afresh, and
say "two" with the observer's probability for what they had heard `lag_s` earlier. Between those
moments the report stays as it is, which is what makes a trial's samples depend on each other.
"""

from typing import Any

import numpy as np

from ..errors import InputError
from ..stimuli.tasks import STREAM_REPORT
from ..stimuli.tones import Floats, ToneSequence
from .listener import ModelListener
from .observers.base import with_lapses
from .parameters import HOLD, LAG
from .questions import Question, history, one_stream


def course_of(last: Question) -> tuple[list[Question], float, float]:
    """The question after each cycle; when the first cycle's last tone begins; a cycle's length."""
    questions = history(last)
    if len(questions) < 2:
        raise InputError("a time course needs a sequence of at least two cycles.")
    first_s, last_s = (questions[at].intervals[-1, 0] for at in (0, -1))
    return questions, first_s, (last_s - first_s) / (len(questions) - 1)


def p_two_between_cycles(p_two: Any, first: Any, n_cycles: Any, position: Any) -> Any:
    """The probability of "two" at `position` cycles after the first, for arrays or tensors.

    The course's values are `p_two[first : first + n_cycles]`, and zero before. A quadratic
    B-spline blends three cycles, so that the result is smooth in the lag.
    """
    nearest = np.floor(position + 0.5)
    offset = position - nearest
    weights = (0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2
    total = 0.0
    for step, weight in enumerate(weights, -1):
        cycle = nearest.astype("int64") + step
        total = total + weight * (cycle >= 0) * p_two[first + cycle.clip(0, n_cycles - 1)]
    return total


def held_key_report(
    listener: ModelListener, tones: ToneSequence, rng: np.random.Generator
) -> tuple[list[float], list[str]]:
    """The times at which a simulated listener's report changes, and what it changes to."""
    values = {LAG.name: LAG.centre, HOLD.name: HOLD.centre, **listener.values}
    first_s, cycle_s, p_two = _remembered_course(listener, tones)
    n_moments = rng.poisson(tones.end_s / values[HOLD.name])
    moments_s = np.sort(rng.uniform(0, tones.end_s, n_moments))
    position = (moments_s - values[LAG.name] - first_s) / cycle_s
    p_heard = p_two_between_cycles(p_two, 0, len(p_two), position)
    p = with_lapses(p_heard, values)

    answers = STREAM_REPORT.answers
    times_s, states = [float(min(values[LAG.name], *moments_s[:1] / 2, tones.end_s))], [answers[0]]
    for moment_s, says_two in zip(
        moments_s.tolist(), (rng.random(n_moments) < p).tolist(), strict=True
    ):
        if answers[says_two] != states[-1]:
            times_s.append(moment_s)
            states.append(answers[says_two])
    return times_s, states


def _remembered_course(listener: ModelListener, tones: ToneSequence) -> tuple[float, float, Floats]:
    key = "course", tones.sha256
    if key not in listener.memory:
        questions, first_s, cycle_s = course_of(one_stream(tones))
        first_s += questions[0].tones.onset_s[0]
        listener.memory[key] = first_s, cycle_s, 1 - listener.p_yes_along(questions)
    first_s, cycle_s, p_two = listener.memory[key]
    return first_s, cycle_s, p_two
