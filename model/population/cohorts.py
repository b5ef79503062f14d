"""Simulated listeners, drawn from the same population model that a fit assumes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._support.arrays import Floats
from ...errors import InputError, suggestion
from ..listener import ModelListener
from ..observers import Observer
from .priors import known_parameter
from .structure import LKJ_ETA, Population

MAX_PEOPLE = 10_000
MAX_SPREAD = 5.0


@dataclass(frozen=True, eq=False)
class Group:
    """Values for a population's unknowns: its coefficients, and its deviations' covariance."""

    population: Population
    coefficients: Floats
    sd: Floats
    correlation: Floats

    @classmethod
    def typical(
        cls,
        population: Population,
        centres: Mapping[str, float] | None = None,
        spread: float = 1.0,
        effects: Mapping[str, float] | None = None,
    ) -> "Group":
        """The group at the middle of the priors, with independent deviations.

        Parameters
        ----------
        centres
            Other centres by parameter, in their own units.
        spread
            Scales how much listeners differ. At 0 they are all alike.
        effects
            The effects on the log or logit scale, by parameter and term, as in
            ``{"sigma:age": 0.01}``.
        """
        if not 0 <= spread <= MAX_SPREAD:
            raise InputError(f"spread must be 0 to {MAX_SPREAD:g}, but is {spread:g}.")
        coefficients, free = population.coefficients.prior_mean.copy(), population.free
        for given, centre in (centres or {}).items():
            at = [each.name for each in free].index(known_parameter(given, [p.name for p in free]))
            free[at].check(centre)
            with np.errstate(divide="ignore"):  # a lapse rate of zero is allowed
                coefficients[at] = max(free[at].unconstrain(centre), -700)
        terms = {
            name: [f"{name}:{term}" for term in design.terms]
            for name, design in population.designs.items()
        }
        for term in (effects := effects or {}):
            if term not in (known := [each for own in terms.values() for each in own]):
                raise InputError(f"there is no effect '{term}' here. {suggestion(term, known)}")
        for name, design in population.designs.items():
            reported = [effects.get(term, 0.0) for term in terms[name]]
            coefficients[population.contrasts_of(name)] = np.linalg.solve(design.to_terms, reported)
        deviations = population.deviations
        return cls(population, coefficients, deviations.prior_sd * spread, np.eye(len(deviations)))

    @classmethod
    def from_prior(cls, population: Population, rng: np.random.Generator) -> "Group":
        """A draw from the fit's own priors."""
        coefficients, n = population.coefficients, len(population.deviations)
        drawn = rng.normal(coefficients.prior_mean, coefficients.prior_sd)
        sd = population.deviations.prior_sd * rng.gamma(2, 1 / 2, n)
        root = np.eye(n)
        if population.correlated:
            shapes, placed = partial_correlation_prior(n)
            root = correlation_root(placed @ (2 * rng.beta(shapes, shapes) - 1), np.eye(n))
        return cls(population, drawn, sd, root @ root.T)

    @property
    def effects(self) -> dict[str, float]:
        """Each term's true effect, by parameter and term, as a fit reports it."""
        population = self.population
        effects: dict[str, float] = {}
        for name, design in population.designs.items():
            sizes = (design.to_terms @ self.coefficients[population.contrasts_of(name)]).round(10)
            effects |= {f"{name}:{t}": float(v) for t, v in zip(design.terms, sizes, strict=True)}
        return effects

    @property
    def covariance(self) -> pd.DataFrame:
        """The covariance matrix of a person's deviations, labelled with their names."""
        names = self.population.deviations.names
        return pd.DataFrame(self.correlation * np.outer(self.sd, self.sd), names, names)

    def draw(self, rng: np.random.Generator) -> Floats:
        """Draw new people for the population's listeners, and return their unconstrained values."""
        scores = rng.standard_normal((len(self.population.people), len(self.sd)))
        deviations = self.sd * (scores @ np.linalg.cholesky(self.correlation).T)
        return np.asarray(self.population.unconstrained(self.coefficients, deviations))

    def listeners(
        self, observer: Observer, rng: np.random.Generator, shift: Floats | float = 0.0
    ) -> list[ModelListener]:
        """A simulated listener for each of the population's, moved by an unconstrained `shift`."""
        parameters = self.population.parameters
        return [
            ModelListener(
                observer,
                {p.name: float(p.constrain(v)) for p, v in zip(parameters, own, strict=True)},
            )
            for own in self.draw(rng) + shift
        ]


def partial_correlation_prior(n: int) -> tuple[Floats, Floats]:
    """The LKJ prior of n deviations, as independent partial correlations (Lewandowski et al. 2009).

    Each is 2·Beta(shape, shape) − 1. Returns the shapes, and an (n, n, pairs) array that maps the
    pairs to their positions below a matrix's diagonal.
    """
    rows, columns = np.tril_indices(n, -1)
    placed = np.zeros((n, n, len(rows)))
    placed[rows, columns, np.arange(len(rows))] = 1
    return LKJ_ETA + (n - 2 - columns) / 2, placed


def correlation_root(partial: Any, identity: Any) -> Any:
    """The Cholesky factor, from partial correlations below the diagonal. Takes tensors too."""
    halves_before = (identity.cumsum(axis=1) - identity) / 2
    return (partial + identity) * np.exp(np.log1p(-(partial**2)) @ halves_before)


def simulated_ids(n_people: int) -> list[str]:
    if not 1 <= n_people <= MAX_PEOPLE:
        raise InputError(f"participants must be 1 to {MAX_PEOPLE:,}, but is {n_people}.")
    return [f"sim{number:0{max(2, len(str(n_people)))}}" for number in range(1, n_people + 1)]
