"""Two sequences, of which one has its B tones late. Staircases set how late."""

from collections.abc import Sequence

from ...data.bids.records import TrialRecord
from ...data.study import Study
from ...stimuli.paradigms import Paradigm
from ...stimuli.trials import Trial
from ..procedure import FixedOrder, Procedure
from .choice import Choice


class DelayDetection(Choice):
    def procedure(self, study: Study, seed: int) -> Procedure:
        return UpDown(study, seed) if study.staircase else FixedOrder(study, seed)


class UpDown:
    """The study's staircases, brought up to date with the finished trials."""

    def __init__(self, study: Study, seed: int) -> None:
        self._staircases = study.staircases(seed)
        self.n_trials = self._staircases.max_trials

    def next_trial(self, finished: Sequence[TrialRecord]) -> tuple[Paradigm, Trial] | None:
        for record in finished[self._staircases.n_done :]:
            self._staircases.add(record.response)
        return self._staircases.next_trial()
