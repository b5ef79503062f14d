"""One sequence, and then a report of one stream or two."""

from collections.abc import Sequence

import numpy as np

from ...data.bids.records import TrialRecord
from ...data.study import Study
from ...data.study.adaptive import AdaptiveSettings
from ...data.study.conditions import describe
from ...stimuli.paradigms import Paradigm
from ...stimuli.trials import Trial
from ..procedure import FixedOrder, Procedure
from ..screens import Picture
from .choice import Choice


class StreamReport(Choice):
    def procedure(self, study: Study, seed: int) -> Procedure:
        return Adaptive(study, study.adaptive, seed) if study.adaptive else FixedOrder(study, seed)

    def picture(self, trial: Trial, answer: str) -> Picture:
        return Picture(trial, n_streams=2 if answer == "two" else 1)


class Adaptive:
    """The condition that is expected to tell most about σ and α."""

    def __init__(self, study: Study, settings: AdaptiveSettings, seed: int) -> None:
        # Imported here, so that other sittings never wait for the compiler.
        from ...model.adaptive import AdaptiveDesign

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
        if self._settings.is_done(len(finished), self._design.belief(answered).widest_sds):
            return None
        rng = np.random.default_rng([self._seed, len(finished)])
        condition = self._conditions[index := self._design.choose(answered, rng)]
        return condition, condition.trial(rng=rng) if condition.is_varied else self._trials[index]
