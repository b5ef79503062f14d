"""Whether the chains can be trusted."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import xarray as xr

from .mixing import diagnostics

N_CHAINS = 4
MAX_R_HAT, MIN_ESS = 1.01, 400
ROUGH_R_HAT, ROUGH_ESS, ROUGH_SHARE_DIVERGENT = 1.05, 100, 0.005


@dataclass(frozen=True)
class Attempt:
    """The sampler's settings. `adaptation` is nutpie's name for the kind of mass matrix."""

    draws: int
    tune: int
    target_accept: float
    adaptation: str


@dataclass(frozen=True)
class Convergence:
    """The worst value over all variables."""

    r_hat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    attempt: Attempt
    n_attempts: int

    @property
    def mixed(self) -> bool:
        return self.r_hat <= MAX_R_HAT and self.ess_bulk >= MIN_ESS and self.ess_tail >= MIN_ESS

    @property
    def nearly_mixed(self) -> bool:
        """Whether twice the draws would probably do."""
        enough = min(self.ess_bulk, self.ess_tail) >= MIN_ESS / 2
        return self.r_hat - 1 <= 2 * (MAX_R_HAT - 1) and enough

    @property
    def converged(self) -> bool:
        return self.mixed and self.divergences == 0

    @property
    def roughly_converged(self) -> bool:
        """Enough for a mean prediction, though not for the ends of an interval."""
        few = self.divergences <= ROUGH_SHARE_DIVERGENT * N_CHAINS * self.attempt.draws
        return self.r_hat <= ROUGH_R_HAT and self.ess_bulk >= ROUGH_ESS and few

    def __str__(self) -> str:
        return (
            f"R-hat {self.r_hat:.3f}, bulk ESS {self.ess_bulk:.0f}, tail ESS {self.ess_tail:.0f}, "
            f"{self.divergences} divergences"
        )


def diagnose(
    trace: xr.DataTree, names: Collection[str], attempt: Attempt, n_attempts: int
) -> Convergence:
    """Judge the variables `names`, less any that are the same in all draws by design."""
    posterior = trace["posterior"]
    shape = posterior.sizes["chain"], posterior.sizes["draw"], -1
    draws = np.concatenate([posterior[name].data.reshape(shape) for name in names], axis=2)
    moving = np.ptp(draws, axis=(0, 1)) != 0
    r_hat, bulk, tail = diagnostics(draws[..., moving] if moving.any() else draws)
    divergences = int(trace["sample_stats"]["diverging"].sum())
    # A NaN, as from a stuck chain, passes through max and min and then fails every comparison.
    worst = map(float, (r_hat.max(), bulk.min(), tail.min()))
    return Convergence(next(worst), next(worst), next(worst), divergences, attempt, n_attempts)
