"""Which main trial comes next."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..data.bids.records import TrialRecord
from ..data.study import Study
from ..stimuli.paradigms import Paradigm
from ..stimuli.trials import Trial


class Procedure(Protocol):
    """Its choice may depend only on the study, the seed and `finished`, so that it can resume."""

    @property
    def n_trials(self) -> int:
        """The most main trials that it will ask for. Catch trials are spread over these."""

    def next_trial(self, finished: Sequence[TrialRecord]) -> tuple[Paradigm, Trial] | None:
        """The next condition and its trial, or None to end the sitting.

        `finished` holds the main trials so far, in order, with missed ones and without those that
        had to be repeated. The same `finished` may be passed more than once.
        """


class FixedOrder:
    """The study's seeded, balanced order."""

    def __init__(self, study: Study, seed: int) -> None:
        self._study, self._seed = study, seed
        self._order = study.order(np.random.default_rng(seed))
        self._fixed_trials: dict[int, Trial] = {}
        self.n_trials = len(self._order)

    def next_trial(self, finished: Sequence[TrialRecord]) -> tuple[Paradigm, Trial] | None:
        if len(finished) == self.n_trials:
            return None
        index, different = self._order[len(finished)]
        condition = self._study.conditions[index]
        if condition.task.compares or condition.is_varied:
            rng = np.random.default_rng([self._seed, len(finished) + 1])
            return condition, condition.trial(different, rng)
        if index not in self._fixed_trials:
            self._fixed_trials[index] = condition.trial()
        return condition, self._fixed_trials[index]
