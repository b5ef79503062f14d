"""Which sequence had its B tones late? The rule is ours: the paper has no such task."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...stimuli.tasks import DELAY
from ...stimuli.trials import Trial
from ..observers.base import Observer, Values
from ..parameters import LAPSE, Parameter
from ..questions import Question, one_stream
from .base import with_lapses
from .choice import ChoiceRule

# The delay that is judged rightly in 70.7% of trials when A and B share a source, and by how many
# times that it grows when they do not.
TIMING = Parameter("timing_s", "delay threshold within a source", "s", "log", 0.007, 0.8, 0.4)
TIMING_COST = Parameter("timing_cost", "cost of timing between sources", "", "log", 4.0, 0.8, 0.4)
# A Weibull function of this slope is close to a d′ in proportion to the delay.
SLOPE = 1.25
_AT_THRESHOLD = -np.log(2 * (1 - 0.5**0.5))


class DelayDetection(ChoiceRule):
    """Timing is judged finely if the last cycle's tones share a source, and coarsely if not.

    The sources are those of the sequence that is in time, so every delay uses one reading of the
    clustering, and it is the one that a stream report of that sequence uses.
    """

    task = DELAY

    def parameters(self, observer: Observer) -> tuple[Parameter, ...]:
        return LAPSE, TIMING, TIMING_COST

    def methods(self, observer: Observer) -> str:
        return (
            f"The observer detected a delay with a Weibull function of slope {SLOPE:g}, whose "
            "threshold was lower when all tones of the undelayed sequence's last cycle shared a "
            "source than when they did not."
        )

    def questions(self, trial: Trial, observer: Observer) -> Sequence[Question]:
        return [one_stream(trial.sequences[not trial.different])]

    def facts(self, trial: Trial, observer: Observer) -> Mapping[str, ArrayLike]:
        return {"delay_s": trial.lag_s, "is_second": float(trial.different)}

    def probabilities(self, p_yes: Any, facts: Values, values: Values) -> Sequence[Any]:
        p_one = p_yes[:, 0]
        within = _AT_THRESHOLD * facts["delay_s"] ** SLOPE * values[TIMING.name] ** -SLOPE
        between = within * (1 + values[TIMING_COST.name]) ** -SLOPE
        p_unnoticed = p_one * np.exp(-within) + (1 - p_one) * np.exp(-between)
        p_second = with_lapses(0.5 + (facts["is_second"] - 0.5) * (1 - p_unnoticed), values)
        return 1 - p_second, p_second
