"""A model listener in a sitting: no window, no sound and no waiting."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..data.bids.records import Outcome
from ..data.continuous.keys import prevailing
from ..data.study.sitting import SittingSettings
from ..model.listener import ModelListener
from ..stimuli.trials import Trial
from .responder import Move, Package, Turn
from .screens import Screen

# An adjusting listener accepts once P(two) passes a criterion drawn from Beta(8, 8) (ours).
CRITERION_SHAPE = 8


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
