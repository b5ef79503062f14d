"""Same or different order? The rule is ours: the paper gives none."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ...stimuli.tasks import ORDER
from ...stimuli.trials import Trial
from ..observers.base import Observer, Values
from ..parameters import BIAS, LAPSE, Parameter
from ..questions import Question, order_audible
from .choice import ChoiceRule


class Order(ChoiceRule):
    """The answer is right if the order is audible in both sequences, and otherwise a guess."""

    task = ORDER

    def parameters(self, observer: Observer) -> tuple[Parameter, ...]:
        return LAPSE, BIAS

    def methods(self, observer: Observer) -> str:
        return (
            "The observer heard the order of a pair of sequences when, in each, the tones that "
            "reveal it shared a source, and otherwise guessed with a bias."
        )

    def questions(self, trial: Trial, observer: Observer) -> Sequence[Question]:
        both = (order_audible(tones, trial.order_groups) for tones in trial.sequences)
        return sorted(both, key=lambda question: question.key)  # which came first does not matter

    def facts(self, trial: Trial, observer: Observer) -> Mapping[str, ArrayLike]:
        return {"different": float(trial.different)}

    def probabilities(self, p_yes: Any, facts: Values, values: Values) -> Sequence[Any]:
        p_heard = (1 - values["lapse"]) * p_yes[:, 0] * p_yes[:, 1]
        p_different = p_heard * facts["different"] + (1 - p_heard) * values["bias"]
        return 1 - p_different, p_different
