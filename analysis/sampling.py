"""NUTS, with further attempts until the chains converge."""

import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from ..errors import InputError
from ..parallel import n_threads, not_in_a_job
from ..stimuli.tones import Floats
from .information import centring
from .likelihood import Predictor

log = logging.getLogger(__name__)
log.addFilter(not_in_a_job)

N_CHAINS = 4
MAX_R_HAT, MIN_ESS = 1.01, 400
MAX_DRAWS = 20_000
# With fewer cells, threads spend longer waiting for each other than they save.
MIN_THREADED_CELLS = 100
# With more, a low-rank mass matrix costs more than it saves.
MAX_LOW_RANK_LISTENERS = 12
# Every reported variable is a monotone function of one of these, and has the same diagnostics.
SAMPLED = "scaled", "group_centre", "group_sd", "level_shift", "change_sd", "condition_log_odds"


@dataclass(frozen=True)
class Attempt:
    draws: int
    tune: int
    target_accept: float
    adaptation: str
    centring: float = 1.0


@dataclass(frozen=True)
class Convergence:
    """The worst value over all parameters."""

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
    def converged(self) -> bool:
        return self.mixed and self.divergences == 0

    @property
    def roughly_converged(self) -> bool:
        """Enough for a mean prediction, though not for the ends of an interval."""
        few = self.divergences <= 0.005 * N_CHAINS * self.attempt.draws
        return self.r_hat <= 1.05 and self.ess_bulk >= 100 and few

    def __str__(self) -> str:
        return (
            f"R-hat {self.r_hat:.3f}, bulk ESS {self.ess_bulk:.0f}, tail ESS {self.ess_tail:.0f}, "
            f"{self.divergences} divergences"
        )


def check_draws(draws: int) -> None:
    if not 10 <= draws <= MAX_DRAWS:
        raise InputError(f"draws must be 10 to {MAX_DRAWS:,}, but is {draws}.")


def sample(
    predictor: Predictor, model: Any, draws: int, seed: int, rough: bool = False
) -> tuple[xr.DataTree, Convergence]:
    """Sample the predictor's PyMC `model`, trying harder until it converges or attempts run out."""
    from .nuts import Nuts

    nuts, rng = Nuts(model), np.random.default_rng(seed)
    posterior = None
    made: list[Convergence] = []
    for attempt in _attempts(draws, len(predictor.cells.names), made):
        if made:
            log.info("Not converged yet (%s). Trying harder.", made[-1])
        nuts.model.set_data("centring", attempt.centring * centring(predictor, posterior))
        trace = nuts.sample(
            draws=attempt.draws,
            tune=attempt.tune,
            target_accept=attempt.target_accept,
            adaptation=attempt.adaptation,
            chains=N_CHAINS,
            cores=n_threads() if len(nuts.model.coords["cell"]) >= MIN_THREADED_CELLS else 1,
            seed=int(rng.integers(1, 2**31)),
            progress_bar=sys.stderr.isatty() and not_in_a_job(),
        )
        posterior = trace.posterior.to_dataset()
        posterior = posterior.drop_vars([name for name in posterior if str(name).endswith("raw")])
        posterior = posterior.drop_vars("person")
        trace["posterior"] = xr.DataTree(posterior)
        made.append(_diagnose(trace, attempt, len(made) + 1))
        if made[-1].roughly_converged if rough else made[-1].converged:
            break
    return trace, made[-1]


def _attempts(draws: int, n_listeners: int, made: Sequence[Convergence]) -> Iterator[Attempt]:
    """Each attempt, given those `made` so far. Draws cure slow mixing, and small steps divergences.

    Divergences that persist mostly come from the funnel of centred coordinates at a small spread.
    """
    few = n_listeners <= MAX_LOW_RANK_LISTENERS
    first = Attempt(draws, 600, 0.9, "low_rank") if few else Attempt(draws, 400, 0.85, "diag")
    yield first
    if made[-1].mixed:
        yield replace(first, target_accept=0.97)
    if made[-1].divergences:
        yield Attempt(3 * draws, 1000, 0.97, "diag", centring=0.5)
    else:
        yield Attempt(3 * draws, 1000, 0.9, "diag")
    yield Attempt(6 * draws, 2000, 0.995, "diag", centring=0.5 if made[-1].divergences else 1.0)


def diagnostics(draws: Floats) -> tuple[Floats, Floats, Floats]:
    """Rank-normalised R-hat, bulk ESS and tail ESS of draws shaped (chain, draw, …)."""
    from arviz_stats.base import array_stats

    axes = {"chain_axis": 0, "draw_axis": 1}
    return (
        array_stats.rhat(draws, **axes),
        array_stats.ess(draws, method="bulk", **axes),
        array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes),
    )


def _diagnose(trace: xr.DataTree, attempt: Attempt, number: int) -> Convergence:
    names = [name for name in SAMPLED if name in trace["posterior"]]
    flat = [trace["posterior"][name].data.reshape(N_CHAINS, attempt.draws, -1) for name in names]
    r_hat, bulk, tail = diagnostics(np.concatenate(flat, axis=2))
    divergences = int(trace["sample_stats"]["diverging"].sum())
    # A NaN, as from a stuck chain, passes through max and min and then fails every comparison.
    return Convergence(
        float(r_hat.max()), float(bulk.min()), float(tail.min()), divergences, attempt, number
    )
