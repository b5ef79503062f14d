"""One stream or two? The rule is ours: the paper gives none."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...stimuli.tasks import STREAM_REPORT
from ...stimuli.trials import Trial
from ..observers.base import Observer, Values
from ..parameters import HOLD, LAPSE, Parameter
from ..questions import Question, one_stream, recent
from .base import with_lapses
from .choice import ChoiceRule


class StreamReport(ChoiceRule):
    """The answer is "one" if all tones of the last complete cycle share a source.

    An observer that lingers judges at random moments, and gives its latest judgement.
    """

    task = STREAM_REPORT
    in_one_pass = True

    def parameters(self, observer: Observer) -> tuple[Parameter, ...]:
        return (LAPSE, HOLD) if observer.lingers else (LAPSE,)

    def methods(self, observer: Observer) -> str:
        return (
            "The observer reported one stream when all tones of the last complete cycle shared a "
            "source."
        ) + observer.lingers * (
            " It judged at random moments, and answered with its latest judgement, or one stream "
            "if it had made none."
        )

    def questions(self, trial: Trial, observer: Observer) -> Sequence[Question]:
        last = one_stream(trial.sequences[0])
        return recent(last)[0] if observer.lingers else [last]

    def facts(self, trial: Trial, observer: Observer) -> Mapping[str, ArrayLike]:
        return {"ages_s": recent(one_stream(trial.sequences[0]))[1]} if observer.lingers else {}

    def probabilities(self, p_yes: Any, facts: Values, values: Values) -> Sequence[Any]:
        if "ages_s" in facts:
            # Cycle j decides if the latest judgement is between ages_s[j] and ages_s[j + 1] old.
            p_older = np.exp(-facts["ages_s"] / values["hold_s"][:, None])
            p_two = ((p_older[:, :-1] - p_older[:, 1:]) * (1 - p_yes)).sum(axis=1)
        else:
            p_two = 1 - p_yes[:, 0]
        p_two = with_lapses(p_two, values)
        return 1 - p_two, p_two
