"""Distributions of a task's data, for NumPy arrays and PyTensor variables alike.

Each names the PyMC distribution that it stands for, so the model layer need not import PyMC.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from ...stimuli.tones import Floats


class Distribution(ABC):
    """A dataclass whose fields are PyMC's arguments, with one value for each cell.

    `pymc_name` is the class in PyMC, and `variable` names the observed variable in a trace. A field
    that is a list is stacked along a last axis. A "Potential" has fields of its own, and needs an
    entry in `pymc_model.POTENTIALS`.
    """

    pymc_name: ClassVar[str]
    variable: ClassVar[str]

    @abstractmethod
    def log_probability(self, observed: Floats) -> Floats:
        """By cell."""

    @abstractmethod
    def stabilised_mean(self) -> Floats:
        """The mean by (cell, outcome), on a scale where the data have unit variance.

        The squared slopes of this against a parameter sum to its Fisher information.
        """


@dataclass(frozen=True)
class Binomial(Distribution):
    """How many of `n` trials got the second of two answers."""

    pymc_name = "Binomial"
    variable = "n_yes"

    n: Any
    p: Any

    def log_probability(self, observed: Floats) -> Floats:
        others = self.n - observed
        ways = gammaln(self.n + 1) - gammaln(observed + 1) - gammaln(others + 1)
        return np.asarray(ways + xlogy(observed, self.p) + xlog1py(others, -self.p))

    def stabilised_mean(self) -> Floats:
        return np.asarray(2 * np.sqrt(self.n) * np.arcsin(np.sqrt(self.p.clip(0, 1))))[:, None]


@dataclass(frozen=True)
class Multinomial(Distribution):
    """How many of `n` trials got each answer. `p` is a list with one entry for each answer."""

    pymc_name = "Multinomial"
    variable = "n_answers"

    n: Any
    p: list[Any]

    def log_probability(self, observed: Floats) -> Floats:
        terms = xlogy(observed, np.stack(self.p, axis=-1)) - gammaln(observed + 1)
        return np.asarray(gammaln(self.n + 1) + terms.sum(axis=-1))

    def stabilised_mean(self) -> Floats:
        return np.asarray(2 * np.sqrt(self.n[:, None] * np.stack(self.p, axis=-1)))
