"""A normal approximation to the likelihood, which gives the sampler its start and coordinates.

It changes how fast the sampler mixes, and never the posterior. In the coordinates of `whitening`,
the people's deviations are close to standard normal whatever the group's centre and spread are.
That removes both the ridge between σ and α and the funnel of a hierarchical model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ..._support.arrays import Floats
from ...model.population.structure import Population
from .information import Information
from .likelihood import Predictor

N_SCORING_STEPS, MAX_STEP = 16, 0.6
N_AVERAGED = 16
# A climb whose last step still moves the log likelihood by this much is made again, with care.
UNSETTLED, N_CAREFUL_STEPS = 20.0, 40


@dataclass(frozen=True, eq=False)
class Approximation:
    """A person's log likelihood is about v·(pull − coupling·b) − v·information·v / 2.

    v is their deviations and b the coefficients. `coefficients` and `covariance` (of the
    deviations) are rough estimates.
    """

    information: Floats
    pull: Floats
    coupling: Floats
    coefficients: Floats
    covariance: Floats


def approximate(predictor: Predictor) -> Approximation:
    """Climb from the prior's centre by Fisher scoring, and then average around the peak."""
    population, derivatives = predictor.population, Information(predictor)
    model = _NormalModel(predictor)
    deviations = np.zeros((len(population.people), len(population.deviations)))
    here = before = start = population.unconstrained(population.coefficients.prior_mean, deviations)
    for step in range(N_SCORING_STEPS):
        model.fit(*_natural(derivatives, [here]))
        limit = MAX_STEP * (1 - step / N_SCORING_STEPS)  # shrinks, so that no listener see-saws
        before, here = here, here + (model.mean() - here).clip(-limit, limit)
    last_two = [predictor.log_probability(predictor.at(each)).sum() for each in (before, here)]
    if abs(last_two[1] - last_two[0]) > UNSETTLED:
        return _approximate_with_care(predictor, derivatives, start)
    rng = np.random.default_rng(0)
    # The curvature at a peak misleads where the likelihood is flat on one side, as for a lapse.
    for _ in range(2):
        offsets = [model.offset(rng) for _ in range(N_AVERAGED // 2)]
        model.fit(*_natural(derivatives, [here + sign * o for o in offsets for sign in (1, -1)]))
        here = here + (model.mean() - here).clip(-MAX_STEP, MAX_STEP)
    return model.approximation


def _approximate_with_care(
    predictor: Predictor, derivatives: Information, here: Floats
) -> Approximation:
    """Take half steps that keep their direction, which a narrow ridge needs.

    Clipping each value by itself throws a listener off such a ridge, as between σ and `c` of the
    tracking observer in long trials.
    """
    model = _NormalModel(predictor)
    for _ in range(N_CAREFUL_STEPS):
        model.fit(*_natural(derivatives, [here]))
        step = model.mean() - here
        here = here + step / max(2, np.abs(step).max() / MAX_STEP)
    return model.approximation


def approximate_at(predictor: Predictor, posterior: xr.Dataset) -> Approximation:
    """The same from an earlier run's draws, whose means and spread it reproduces."""
    population, derivatives = predictor.population, Information(predictor)
    listeners = np.concatenate(posterior["unconstrained"].data)
    coefficients = posterior["coefficient"].data.mean(axis=(0, 1))
    deviations = np.zeros((1, len(population.people), 0))
    if len(population.deviations):
        deviations = np.concatenate(posterior["deviation"].data)
    covariance = _covariance(population, (deviations.mT @ deviations).mean(axis=0))

    # A posterior is often sharp in one part and broad in another. The mean information would
    # describe the sharp part alone, so average the variances instead.
    chosen = listeners[np.linspace(0, len(listeners) - 1, 2 * N_AVERAGED).astype(int)]
    floor = np.diag([each.spread**-2 for each in population.parameters])
    variances = [np.linalg.inv(derivatives.at(each)[1] + floor) for each in chosen]
    fisher = np.linalg.inv(np.mean(variances, axis=0)) - floor

    x, z = population.coefficients.loadings, population.deviations.loadings
    information, coupling = (population.by_person(z.mT @ fisher @ each) for each in (z, x))
    precision = information + np.linalg.inv(covariance)
    pull = np.matvec(precision, deviations.mean(axis=0)) + coupling @ coefficients
    return Approximation(information, pull, coupling, coefficients, covariance)


def _covariance(population: Population, scatter: Floats) -> Floats:
    """The prior counts as two more people, which keeps the covariance away from zero."""
    prior = np.diag(population.deviations.prior_sd**2)
    return np.asarray((scatter + 2 * prior) / (len(population.people) + 2))


def _natural(derivatives: Information, points: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Each listener's h and I, averaged over `points`, in log likelihood ≈ x·h − x·I·x / 2."""
    gradient, fisher = (np.mean(e, axis=0) for e in zip(*map(derivatives.at, points), strict=True))
    return gradient + np.einsum("lij,lj->li", fisher, np.mean(points, axis=0)), fisher


class _NormalModel:
    """The population with a normal likelihood, which is a linear mixed model."""

    def __init__(self, predictor: Predictor) -> None:
        self._population = population = predictor.population
        self._covariance = np.diag(population.deviations.prior_sd**2)

    def fit(self, linear: Floats, fisher: Floats) -> None:
        """Solve for the coefficients and deviations, and take an EM step in the covariance."""
        population, prior = self._population, self._population.coefficients
        x, z = prior.loadings, population.deviations.loadings
        linear = linear - fisher @ population.fixed
        information, coupling = (population.by_person(z.mT @ fisher @ each) for each in (z, x))
        pull = population.by_person(z.mT @ linear[..., None])

        self._variances = np.linalg.inv(np.linalg.inv(self._covariance) + information)
        passed_on = coupling.mT @ self._variances
        precision = (x.mT @ fisher @ x).sum(0) - (passed_on @ coupling).sum(0)
        target = (x.mT @ linear[..., None]).sum(0) - (passed_on @ pull).sum(0)
        self._coefficient_variance = np.linalg.inv(precision + np.diag(prior.prior_sd**-2))
        self._coefficients = self._coefficient_variance @ (
            target[:, 0] + prior.prior_mean / prior.prior_sd**2
        )
        self._passed_on = passed_on.mT
        self._deviations = (self._variances @ pull)[..., 0] - self._passed_on @ self._coefficients

        scatter = self._deviations.T @ self._deviations + self._variances.sum(0)
        self._covariance = _covariance(population, scatter)
        self.approximation = Approximation(
            information, pull[..., 0], coupling, self._coefficients, self._covariance
        )

    def mean(self) -> Floats:
        return np.asarray(self._population.unconstrained(self._coefficients, self._deviations))

    def offset(self, rng: np.random.Generator) -> Floats:
        """A draw from the approximate posterior, less its mean."""
        shift = np.linalg.cholesky(self._coefficient_variance) @ rng.standard_normal(
            len(self._coefficients)
        )
        scores = rng.standard_normal((*self._deviations.shape, 1))
        own = (np.linalg.cholesky(self._variances) @ scores)[..., 0] - self._passed_on @ shift
        return np.asarray(self._population.unconstrained(shift, own) - self._population.fixed)
