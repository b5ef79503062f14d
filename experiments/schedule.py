"""The course of a sitting: practice, and then main trials with catch trials among them.

The next step follows from the seed and the finished trials alone, so a resumed sitting goes on
exactly as an unbroken one would.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

from ..data.bids.recorder import Sitting
from ..data.bids.records import Phase, Status, TrialRecord
from ..data.study import Study
from ..stimuli.paradigms import Paradigm
from ..stimuli.trials import Trial
from .tasks import presentation_of

PILOT_PRACTICE_TRIALS = 2


@dataclass(frozen=True)
class Step:
    """`seed` is for whatever is left to chance once the trial has begun."""

    phase: Phase
    number: int
    condition: Paradigm
    trial: Trial
    expected: str | None
    seed: int


def derived_seed(*parts: object) -> int:
    """A seed that depends on all of `parts`, and is the same on every computer."""
    return int.from_bytes(hashlib.sha256("/".join(map(str, parts)).encode()).digest()[:8])


def easy_case(study: Study, second: bool) -> tuple[Paradigm, str]:
    """The study's plain case of its first answer or of its last, and that answer."""
    place = -1 if second else 0
    return study.easy[place], study.easy[place].task.answers[place]


class Schedule:
    def __init__(self, study: Study, sitting: Sitting) -> None:
        self._study, settings = study, study.sitting
        who = sitting.began_as or sitting.participant
        self._seed = derived_seed(sitting.seed, who, sitting.session, study.name)
        self._presentation = presentation_of(study.task)
        self._procedure = self._presentation.procedure(study, self._seed)
        self.finished: dict[Phase, list[TrialRecord]] = {phase: [] for phase in Phase}
        self.main_answers: list[str] = []
        self.n_main, n_catch = self._procedure.n_trials, settings.catch_trials
        self.round_size, self._n_rounds = settings.practice_trials, settings.practice_rounds
        if sitting.pilot:
            self.n_main, n_catch = min(self.n_main, settings.pilot_trials), 0
            self.round_size, self._n_rounds = min(self.round_size, PILOT_PRACTICE_TRIALS), 1
        # One catch trial falls at random in each equal stretch of the main trials.
        jitter = self._rng("catch places").random(n_catch)
        self._catch_after = ((np.arange(n_catch) + jitter) * self.n_main / n_catch).astype(int)

    def add(self, record: TrialRecord) -> None:
        if record.outcome.status is Status.OK:
            self.finished[record.phase].append(record)
            if record.phase is Phase.MAIN and record.response:
                self.main_answers.append(record.response)

    @property
    def n_done(self) -> int:
        """Finished trials after the practice."""
        return len(self.finished[Phase.MAIN]) + len(self.finished[Phase.CATCH])

    @property
    def progress(self) -> float:
        return self.n_done / (self.n_main + len(self._catch_after))

    @property
    def last_round_score(self) -> int:
        latest = self.finished[Phase.PRACTICE][-self.round_size :]
        return sum(record.response == record.expected for record in latest)

    @property
    def passed_practice(self) -> bool:
        if not self.round_size:
            return True
        n_rounds, within = divmod(len(self.finished[Phase.PRACTICE]), self.round_size)
        share = self.last_round_score / self.round_size
        return n_rounds > 0 and not within and share >= self._study.sitting.practice_pass_share

    def next_step(self) -> Step | None:
        practice, main, catch = (self.finished[phase] for phase in Phase)
        if not self.passed_practice and len(practice) < self.round_size * self._n_rounds:
            return self._easy_step(Phase.PRACTICE, self.round_size)
        if len(catch) < len(self._catch_after) and self._catch_after[len(catch)] <= len(main):
            return self._easy_step(Phase.CATCH, len(self._catch_after))
        chosen = self._procedure.next_trial(main) if len(main) < self.n_main else None
        if chosen is None:
            return None
        condition, trial = chosen
        return self._step(Phase.MAIN, condition, trial, self._presentation.expected(trial))

    def _easy_step(self, phase: Phase, round_size: int) -> Step:
        """Each round holds both answers equally often."""
        n_rounds, within = divmod(len(self.finished[phase]), round_size)
        second = bool(self._rng(phase, n_rounds).permutation(round_size)[within] % 2)
        condition, answer = easy_case(self._study, second)
        trial = condition.trial(second, self._rng(phase, n_rounds, within))
        return self._step(phase, condition, trial, answer)

    def _step(self, phase: Phase, condition: Paradigm, trial: Trial, expected: str | None) -> Step:
        number = len(self.finished[phase]) + 1
        seed = derived_seed(self._seed, "during", phase, number)
        return Step(phase, number, condition, trial, expected, seed)

    def _rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(derived_seed(self._seed, *purpose))
