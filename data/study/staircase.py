"""The [staircase] section of a study file, and the interleaved tracks that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from ...stimuli.paradigms import Paradigm
from ...stimuli.quantities import Finite, Settings
from ...stimuli.trials import Trial

# A track never falls below this share of its start.
LOWEST_SHARE = 1 / 256
DECIMALS = 6

StepFactor = Annotated[Finite, Field(gt=1, le=10)]


class StaircaseSettings(Settings):
    """A transformed up-down rule (Levitt 1971), which settles where P(right) is 0.5^(1 / n_down).

    Attributes
    ----------
    n_down
        This many right answers in a row make the task harder by one step. A wrong one eases it.
    first_factor, first_reversals
        The step until that many reversals.
    factor, reversals
        The step after them, and the number of further reversals that ends the track.
    max_trials
        Ends a track in any case.
    """

    n_down: Annotated[int, Field(ge=2, le=6)] = 2
    first_factor: StepFactor = 2.0
    first_reversals: Annotated[int, Field(ge=0, le=50)] = 4
    factor: StepFactor = 2**0.5
    reversals: Annotated[int, Field(ge=2, le=500)] = 8
    max_trials: Annotated[int, Field(ge=2, le=2000)] = 60


@dataclass
class Track:
    """One staircase. `share` is its value against the start, above which it never goes."""

    settings: StaircaseSettings
    share: float = 1.0
    n_trials: int = 0
    n_reversals: int = 0
    _n_right: int = 0
    _direction: int = 0

    @property
    def is_done(self) -> bool:
        rule = self.settings
        enough = self.n_reversals >= rule.first_reversals + rule.reversals
        return enough or self.n_trials >= rule.max_trials

    def add(self, is_right: bool | None) -> None:
        """Take an answer. A missed trial, None, counts toward `max_trials` and moves nothing."""
        self.n_trials += 1
        if is_right is None:
            return
        rule, self._n_right = self.settings, (self._n_right + 1) * is_right
        if is_right and self._n_right < rule.n_down:
            return
        direction, self._n_right = -1 if is_right else 1, 0
        self.n_reversals += direction == -self._direction
        self._direction = direction
        factor = rule.first_factor if self.n_reversals < rule.first_reversals else rule.factor
        self.share = min(max(self.share * factor**direction, LOWEST_SHARE), 1.0)


class Staircases:
    """Interleaved tracks, one for each condition of a round.

    Every choice follows from the seed and the answers so far, so a sitting can be replayed.

    Parameters
    ----------
    rounds
        For each round in turn, its number among the tracks of its conditions, and those.
    """

    def __init__(
        self,
        settings: StaircaseSettings,
        rounds: Sequence[tuple[int, Sequence[Paradigm]]],
        seed: int,
    ) -> None:
        self._rounds = [(n, [(each, Track(settings)) for each in own]) for n, own in rounds]
        self._seed, self.n_done = seed, 0
        self.max_trials = settings.max_trials * sum(len(own) for _, own in rounds)

    def next_trial(self) -> tuple[Paradigm, Trial] | None:
        """The condition at its track's value, and its trial. None when every track is done."""
        if (turn := self._turn()) is None:
            return None
        number, condition, track, different, rng = turn
        key = str(condition.tracked_key)
        value = max(round(getattr(condition, key) * track.share, DECIMALS), 10**-DECIMALS)
        condition = condition.with_values(**{key: value})
        return condition, replace(condition.trial(different, rng), track=number)

    def add(self, answer: str | None) -> None:
        """Take the answer to `next_trial`, or None if there was none."""
        turn = self._turn()
        assert turn is not None
        _, condition, track, different, _ = turn
        track.add(answer == condition.task.answers[different] if answer else None)
        self.n_done += 1

    def _turn(self) -> tuple[int, Paradigm, Track, bool, np.random.Generator] | None:
        """At random, one of the round's unfinished tracks that have had the fewest trials."""
        for number, tracks in self._rounds:
            if running := [each for each in tracks if not each[1].is_done]:
                fewest = min(track.n_trials for _, track in running)
                due = [each for each in running if each[1].n_trials == fewest]
                rng = np.random.default_rng([self._seed, self.n_done + 1])
                return number, *due[rng.integers(len(due))], bool(rng.integers(2)), rng
        return None
