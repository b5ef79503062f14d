"""Models that know nothing of clustering, as yardsticks for the observers.

They get what the observers get: listeners drawn from a group, weak priors, and the same sampler.
"""

from collections.abc import Callable
from typing import NamedTuple

from ...stimuli.tasks import HELD_KEYS, STREAM_REPORT
from ..inference.arrangement import Arrangement
from ..inference.likelihood import Predictor
from .choice_baselines import ConditionRates, Logistic
from .switching_baselines import HazardRegression, Renewal


class Contest(NamedTuple):
    """A task's baselines, what one of its cells is, and its default number of folds."""

    baselines: tuple[Callable[[Arrangement], Predictor], ...] = ()
    cell: str = "one listener's trials of one condition"
    folds: int = 6


# A task that is not listed has no yardstick, and its observers are compared among themselves.
CONTESTS: dict[str, Contest] = {
    STREAM_REPORT: Contest((Logistic, ConditionRates)),
    # Each fold would take a long refit of every model.
    HELD_KEYS: Contest((HazardRegression, Renewal), "one whole trial", folds=0),
}
