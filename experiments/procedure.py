"""Which main trial comes next."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..data.bids.records import TrialRecord
from ..data.study import Study, describe
from ..data.study.adaptive import AdaptiveSettings
from ..stimuli.paradigms import Paradigm
from ..stimuli.tasks import ORDER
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
        self._without_chance: dict[int, Trial] = {}
        self.n_trials = len(self._order)

    def next_trial(self, finished: Sequence[TrialRecord]) -> tuple[Paradigm, Trial] | None:
        if len(finished) == self.n_trials:
            return None
        index, different = self._order[len(finished)]
        condition = self._study.conditions[index]
        if condition.task is ORDER:
            rng = np.random.default_rng([self._seed, len(finished) + 1])
            return condition, condition.trial(different, rng)
        if index not in self._without_chance:
            self._without_chance[index] = condition.trial()
        return condition, self._without_chance[index]


class Adaptive:
    """The condition that is expected to tell most about σ and α."""

    def __init__(self, study: Study, settings: AdaptiveSettings, seed: int) -> None:
        # Imported here, so that other sittings never wait for the compiler.
        from ..model.adaptive import AdaptiveDesign

        self._conditions, self._settings, self._seed = study.conditions, settings, seed
        self._trials = [condition.trial() for condition in study.conditions]
        self._index = {frozenset(describe(c).items()): at for at, c in enumerate(study.conditions)}
        self._design = AdaptiveDesign(self._trials)
        self.n_trials = settings.max_trials

    def next_trial(self, finished: Sequence[TrialRecord]) -> tuple[Paradigm, Trial] | None:
        answered = [
            (self._index[frozenset(record.condition.items())], record.response == "two")
            for record in finished
            if record.response
        ]
        if self._settings.is_done(len(finished), self._design.belief(answered).sd):
            return None
        index = self._design.choose(answered, np.random.default_rng([self._seed, len(finished)]))
        return self._conditions[index], self._trials[index]


def procedure_for(study: Study, seed: int) -> Procedure:
    return Adaptive(study, study.adaptive, seed) if study.adaptive else FixedOrder(study, seed)
