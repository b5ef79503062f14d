"""A model listener in a sitting: no window, no sound and no waiting."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.bids.records import Outcome
from ..data.continuous.keys import prevailing
from ..data.study import Study
from ..data.study.sitting import SittingSettings
from ..model.cues import sigma_name
from ..model.listener import ModelListener
from ..model.observers import GAUSSIAN
from ..model.parameters import ALPHA, BIAS, HOLD, LAG, LAPSE, SIGMA, Parameter
from ..model.population.cohorts import Group
from ..model.population.structure import Population
from ..model.questions import cues_in
from ..model.tasks import parameters_of
from ..stimuli.trials import Trial
from .responder import Move, Package, Turn
from .schedule import derived_seed
from .screens import Screen

# An adjusting listener accepts once P(two) passes a criterion drawn from Beta(8, 8) (ours).
CRITERION_SHAPE = 8
# Every simulated participant has these. Changing the list would change the answers of a seed.
COMMON_PARAMETERS = SIGMA, ALPHA, LAPSE, HOLD, LAG, BIAS


def listener_for(study: Study, seed: int | None, participant: str) -> ModelListener:
    """The paper's observer, with values that depend on the seed and id, and not on the study."""

    def drawn(parameters: Sequence[Parameter], *salt: str) -> Mapping[str, float]:
        alone = Population(parameters, pd.DataFrame({"participant": [participant]}), is_group=True)
        rng = np.random.default_rng(derived_seed(seed, participant, *salt))
        return Group.typical(alone).listeners(GAUSSIAN, rng)[0].values

    values = dict(drawn(COMMON_PARAMETERS))
    for parameter in parameters_of(GAUSSIAN, [study.task]):
        if parameter.name not in values:
            values |= drawn([parameter], parameter.name)
    cues = cues_in(condition.trial() for condition in study.conditions)
    values |= {sigma_name(cue): values["sigma"] * units for cue, units in cues.items()}
    return ModelListener(GAUSSIAN, values)


class SimulatedParticipant:
    """The model has no response times, so none are recorded."""

    def __init__(self, listener: ModelListener, settings: SittingSettings) -> None:
        self._listener, self._settings = listener, settings
        self._clock_s = 0.0

    def about(self) -> Mapping[str, Any]:
        return {"observer": self._listener.observer.name, "values": dict(self._listener.values)}

    def read(self, screen: Screen) -> bool:
        return True

    def flash(self, screen: Screen) -> None:
        pass

    def answer(self, turn: Turn) -> Outcome:
        response = self._listener.answer(turn.trial, np.random.default_rng(turn.seed), turn.earlier)
        return Outcome(*self._time(turn.trial, self._settings.pause_s), response=response)

    def hold(self, turn: Turn) -> Outcome:
        [tones] = turn.trial.sequences
        _, times_s, states = self._listener.respond(turn.trial, np.random.default_rng(turn.seed))
        return Outcome(
            *self._time(turn.trial, self._settings.pause_s),
            response=prevailing(times_s, states, tones.end_s),
            report_times_s=tuple(round(float(time_s), 4) for time_s in times_s),
            report_states=tuple(states),
        )

    def adjust(self, turn: Turn, package: Package) -> Move:
        p_two = self._listener.p_answer(turn.trial)
        criterion = np.random.default_rng(turn.seed).beta(CRITERION_SHAPE, CRITERION_SHAPE)
        outcome = Outcome(*self._time(turn.trial, package.silence_s))
        return Move(outcome, steps=1, accepted=p_two > criterion or not package.steps_faster)

    def _time(self, trial: Trial, silence_s: float) -> tuple[float, float]:
        """The sound's onset and duration on a pretended clock."""
        between_s = self._settings.between_sequences_s * (len(trial.sequences) - 1)
        duration_s = sum(tones.end_s for tones in trial.sequences) + between_s
        onset_s = self._clock_s
        self._clock_s += duration_s + silence_s
        return round(onset_s, 6), round(duration_s, 6)
