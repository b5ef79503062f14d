"""Choosing each stream report by what it is expected to tell about σ and α (ours)."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit, softmax

from ..stimuli.tones import Floats
from ..stimuli.trials import Trial
from .observers import GAUSSIAN
from .parameters import ALPHA, LAPSE, SIGMA
from .questions import one_stream
from .table import tabulate
from .tasks.base import with_lapses

# Any trial that is nearly the best may be chosen, so that a listener does not hear two in turn.
NEARLY_BEST = 0.9
NEGLIGIBLE = 1e-6
GRID_SHAPE = 121, 53


class Belief(NamedTuple):
    """The posterior mean and SD of (log σ, log α)."""

    mean: Floats
    sd: Floats


class AdaptiveDesign:
    """One listener's posterior on a grid, under the paper's observer and the fit's priors.

    It keeps no state: `answered` is every (index of a candidate, whether it was "two") so far.
    """

    def __init__(self, candidates: Sequence[Trial]) -> None:
        questions = [one_stream(trial.sequences[0]) for trial in candidates]
        # A seed must always choose the same trials, and a change in the table's noise can tip one.
        table = tabulate(questions, GAUSSIAN, plain=True)
        ranges = [each.unconstrain(each.table_range) for each in (SIGMA, ALPHA)]
        axes = [
            np.linspace(low, high, n) for (low, high), n in zip(ranges, GRID_SHAPE, strict=True)
        ]
        self._grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        self._p_one = np.array(
            [
                expit(table.log_odds(np.full(len(self._grid), index), self._grid)[0])
                for index in range(len(candidates))
            ]
        )
        lapse_scores = np.linspace(-2, 2, 5)
        self._lapse = LAPSE.constrain(
            LAPSE.unconstrain(LAPSE.centre) + LAPSE.listener_sd * lapse_scores
        )
        centres, sds = zip(
            *((p.unconstrain(p.centre), p.listener_sd) for p in (SIGMA, ALPHA)), strict=True
        )
        scores = (self._grid - centres) / sds
        self._log_prior = -0.5 * ((scores**2).sum(axis=1)[:, None] + lapse_scores**2)
        p_two = with_lapses(1 - self._p_one[..., None], {"lapse": self._lapse})
        self._log_p = np.log(np.stack([1 - p_two, p_two], axis=1)).astype(np.float32)

    def belief(self, answered: Sequence[tuple[int, bool]]) -> Belief:
        mass = self._posterior(answered).sum(axis=1)
        mean = mass @ self._grid
        return Belief(mean, np.sqrt(mass @ (self._grid - mean) ** 2))

    def information(self, answered: Sequence[tuple[int, bool]]) -> Floats:
        """Each candidate's mutual information with (σ, α) in nats, with the lapse summed out."""
        posterior = self._posterior(answered)
        live = posterior.sum(axis=1) > NEGLIGIBLE
        mass = posterior[live].sum(axis=1)
        p_two = with_lapses(
            1 - self._p_one[:, live], {"lapse": posterior[live] @ self._lapse / mass}
        )
        mass /= mass.sum()
        return np.asarray(_entropy(p_two @ mass) - _entropy(p_two) @ mass)

    def choose(self, answered: Sequence[tuple[int, bool]], rng: np.random.Generator) -> int:
        information = self.information(answered).clip(min=0)
        return int(rng.choice(np.flatnonzero(information >= NEARLY_BEST * information.max())))

    def _posterior(self, answered: Sequence[tuple[int, bool]]) -> Floats:
        log_posterior = self._log_prior.copy()
        for (candidate, said_two), count in sorted(Counter(answered).items()):
            log_posterior += count * self._log_p[candidate, int(said_two)]
        return np.asarray(softmax(log_posterior))


def _entropy(p: Floats) -> Floats:
    return np.asarray(entr(p) + entr(1 - p))
