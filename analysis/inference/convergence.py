"""Whether the chains can be trusted."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..._support.arrays import Floats

N_CHAINS, MAX_DRAWS = 4, 20_000
MAX_R_HAT, MIN_ESS = 1.01, 400
ROUGH_R_HAT, ROUGH_ESS, ROUGH_SHARE_DIVERGENT = 1.05, 100, 0.005
# Chains that are further than this from the standard are seldom cured by more draws.
CURABLE_SHORTFALL = 5
# The dimensions of the posterior that are labelled by parameters, or by their effects.
PARAMETER_DIMS = "parameter", "contrast", "varying", "pair"


@dataclass(frozen=True)
class Attempt:
    """The sampler's settings. `draws` counts those of any earlier runs that were lengthened."""

    draws: int
    tune: int
    target_accept: float


@dataclass(frozen=True)
class Convergence:
    """The worst value over all variables.

    `slowest` names the parameter whose chains are furthest from the standard, and `n_attempts`
    counts all the runs that were made, of which `attempt` was the best.
    """

    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    attempt: Attempt
    n_attempts: int
    slowest: str = ""

    @property
    def mixed(self) -> bool:
        return self.r_hat <= MAX_R_HAT and self.ess_bulk >= MIN_ESS and self.ess_tail >= MIN_ESS

    @property
    def shortfall(self) -> float:
        """About how many times as long the chains would have to be to meet the standard."""
        return float(_shortfall(self.r_hat, self.ess_bulk, self.ess_tail))

    @property
    def badness(self) -> float:
        """Ranks attempts, from 1 for one that converged. One divergence doubles it."""
        return max(1, self.shortfall) * (1 + self.divergences)

    @property
    def converged(self) -> bool:
        return self.mixed and self.divergences == 0

    @property
    def roughly_converged(self) -> bool:
        """Enough for a mean prediction, though not for the ends of an interval."""
        few = self.divergences <= ROUGH_SHARE_DIVERGENT * N_CHAINS * self.attempt.draws
        return self.r_hat <= ROUGH_R_HAT and self.ess_bulk >= ROUGH_ESS and few

    @property
    def advice(self) -> str:
        """What held the fit back, and what to do about it."""
        name = self.slowest or "one parameter"
        restrain = (
            "give it a narrower prior with --priors, make it the same for everyone with --shared, "
            "or assume its value with --fix."
        )
        if self.mixed:
            return (
                "The sampler diverged even with small steps. The parameter that it found hardest "
                f"was {name}: {restrain}"
            )
        if self.shortfall > CURABLE_SHORTFALL:
            return f"The chains disagree about {name}, which these data may not settle: {restrain}"
        draws = min(100 * math.ceil(2 * self.shortfall * self.attempt.draws / 100), MAX_DRAWS)
        return f"The chains mix slowly in {name}. Try --draws {draws}, or {restrain}"

    def __str__(self) -> str:
        return (
            f"R-hat {self.r_hat:.3f}, bulk ESS {self.ess_bulk:.0f}, tail ESS {self.ess_tail:.0f}, "
            f"{self.divergences} divergences"
        )


def diagnose(
    trace: xr.DataTree, names: Collection[str], attempt: Attempt, n_attempts: int
) -> Convergence:
    """Judge the variables `names`, less any that are the same in all draws by design."""
    draws, labels = _moving(trace, names)
    r_hat, bulk, tail = diagnostics(draws)
    divergences = int(trace["sample_stats"]["diverging"].sum())
    slowest = str(labels[_shortfall(r_hat, bulk, tail).argmax()])
    # A NaN, as from a stuck chain, passes through max and min and then fails every comparison.
    figures = float(r_hat.max()), float(bulk.min()), float(tail.min())
    return Convergence(*figures, divergences, attempt, n_attempts, slowest)


def autocorrelation(trace: xr.DataTree, names: Collection[str]) -> float:
    """The highest correlation of neighbouring draws, among the variables `names`."""
    draws, _ = _moving(trace, names)
    jumps = (np.diff(draws, axis=1) ** 2).mean(axis=(0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(1 - (jumps / draws.var(axis=(0, 1))).min() / 2)


def _moving(trace: xr.DataTree, names: Collection[str]) -> tuple[Floats, NDArray[np.str_]]:
    """The draws by (chain, draw, variable), and the parameter that each variable belongs to."""
    posterior = trace["posterior"]
    shape = posterior.sizes["chain"], posterior.sizes["draw"], -1
    draws = np.concatenate([posterior[name].data.reshape(shape) for name in names], axis=2)
    labels = np.concatenate([_parameters_in(posterior.dataset[name]) for name in names])
    if (moving := np.ptp(draws, axis=(0, 1)) != 0).any():
        draws, labels = draws[..., moving], labels[moving]
    # A shared parameter appears once for every listener.
    distinct = np.sort(np.unique(draws.sum(axis=(0, 1)), return_index=True)[1])
    return draws[..., distinct], labels[distinct]


def diagnostics(draws: Floats) -> tuple[Floats, Floats, Floats]:
    """Rank-normalised R-hat, bulk ESS and tail ESS of draws shaped (chain, draw, variable)."""
    from arviz_stats.base import array_stats

    by_variable = np.ascontiguousarray(np.moveaxis(draws, 2, 0))
    # Chains that never move have no variance, and their R-hat is NaN.
    with np.errstate(divide="ignore", invalid="ignore"):
        return (
            array_stats.rhat(by_variable),
            array_stats.ess(by_variable, method="bulk"),
            array_stats.ess(by_variable, method="tail", prob=(0.05, 0.95)),
        )


def _shortfall(r_hat: Any, ess_bulk: Any, ess_tail: Any) -> Any:
    """Both R-hat − 1 and 1 / ESS fall in proportion as well-behaved chains grow."""
    ratio = np.maximum((r_hat - 1) / (MAX_R_HAT - 1), MIN_ESS / np.minimum(ess_bulk, ess_tail))
    return np.where(np.isnan(ratio), np.inf, ratio)


def _parameters_in(variable: xr.DataArray) -> NDArray[np.str_]:
    """The parameter that each of a variable's elements belongs to, or else the variable's name."""
    dim = variable.dims[-1]
    names = variable[dim].data if dim in PARAMETER_DIMS else [variable.name]
    own = [str(each).partition(":")[0] for each in names]
    return np.resize(own, variable[0, 0].size)
