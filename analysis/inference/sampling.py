"""NUTS, with further attempts until the chains converge."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import asdict, replace
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from ..._support.parallel import n_threads, not_in_a_job
from ..._support.progress import progress
from ...errors import InputError
from .approximation import Approximation, approximate, approximate_at
from .convergence import (
    MAX_DRAWS,
    MIN_ESS,
    N_CHAINS,
    ROUGH_ESS,
    Attempt,
    Convergence,
    autocorrelation,
    diagnose,
)
from .first_use import compiling_kernels, is_first_use
from .likelihood import Likelihood, Predictor

log = logging.getLogger(__name__)
log.addFilter(not_in_a_job)
# PyTensor warns that it will be slow without g++, but numba does all of our compiling.
logging.getLogger("pytensor.configdefaults").addFilter(lambda note: "g++" not in note.getMessage())

MIN_DRAWS, FIRST_TUNE = 10, 70
# Trajectories of 7 steps, which halve the time wherever the posterior is nearly normal.
SHORT = {"maxdepth": 3}
# The draws of these runs only choose the sampler's coordinates. Each run is paired with a limit. If
# no variable's neighbouring draws correlate by more than that, short trajectories should suffice.
PILOTS = (
    ({"tune": 45, "draws": 30, "target_accept": 0.8, "maxdepth": 4}, -np.inf),
    ({"tune": 25, "draws": 125, "target_accept": 0.8, "maxdepth": 3}, 0.7),
    ({"tune": 20, "draws": 100, "target_accept": 0.8, "maxdepth": 4}, 0.3),
)
# Each further acceptance rate makes the sampler's steps about half as long.
TARGET_ACCEPTS = 0.93, 0.98, 0.995, 0.999
FEW_UNKNOWNS, LOWEST_ACCEPT = 50, 0.85
MAX_ATTEMPTS, MAX_LENGTHENING, RETRY_TUNE = 4, 6, 150
FALLBACK_TUNE = 400
# Chains are lengthened by this much more than they seem to need, and by a factor in this range.
LENGTH_MARGIN, GROWTH_LIMITS = 1.3, (1.5, 3.0)


def check_draws(draws: int) -> None:
    if not MIN_DRAWS <= draws <= MAX_DRAWS:
        raise InputError(f"draws must be {MIN_DRAWS} to {MAX_DRAWS:,}, but is {draws}.")


def model_of(predictor: Predictor, approximation: Approximation | None = None) -> Any:
    """The predictor's PyMC model. The `approximation` of a similar fit saves finding one."""
    if isinstance(predictor, Likelihood) and is_first_use():
        with compiling_kernels():
            import_module(".pymc_model", __package__)  # The first kernels are made meanwhile.
            _accelerator(_built(predictor.with_flat_table()))
    return _built(predictor, approximation)


def _built(predictor: Predictor, approximation: Approximation | None = None) -> Any:
    # PyMC takes seconds to load, and does so while the prediction table is built.
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(copy_context().run, import_module, ".pymc_model", __package__)
        approximation = approximation or approximate(predictor)
    return loading.result().build_model(predictor, approximation)


def sample(
    predictor: Predictor,
    model: Any,
    draws: int,
    seed: int,
    rough: bool = False,
    in_batch: bool = False,
) -> tuple[xr.DataTree, Convergence]:
    """Sample the PyMC `model` until it converges or attempts run out, and return the best attempt.

    Short trajectories are more apt to miss a thin tail, such as that in which a listener's lapses
    take the place of α. So they are tried only where the wait is long: in a batch of fits, or for
    held keys, which have no lapses.
    """
    from .pymc_model import set_coordinates

    rng = np.random.default_rng(seed)
    # Every reported number is a sum of these or a monotone function of one.
    judged = [each.name for each in model.free_RVs] + ["unconstrained"]
    accelerator, trace = _accelerator(model), xr.DataTree()
    sampler, trajectories = accelerator or _fallback(model), {}

    def go_on(settings: dict[str, Any], description: str) -> xr.DataTree:
        """Another run, in coordinates that are learnt from `trace`."""
        earlier = trace["posterior"].to_dataset() if "posterior" in trace else None
        if earlier is not None:
            set_coordinates(model, approximate_at(predictor, earlier))
        own_seed = int(rng.integers(1, 2**31))
        return _run(sampler, settings | {"earlier": earlier}, own_seed, description)

    is_costly = in_batch or not any(part.task.has_one_answer for part in predictor.parts)
    for pilot, limit in PILOTS if accelerator else ():
        trace = go_on(pilot, "Exploring")
        if autocorrelation(trace, judged) <= limit:
            trajectories = SHORT if is_costly else {}
            break
    tune = FIRST_TUNE if accelerator else FALLBACK_TUNE
    population = predictor.population
    n_unknowns = len(population.coefficients) + len(population.people) * len(population.deviations)
    attempt = Attempt(draws, tune, first_target_accept(n_unknowns))
    kept, n_kept = trace, 0  # These are the longest chains so far that have no divergence.
    best: tuple[xr.DataTree, Convergence] | None = None

    def is_done(verdict: Convergence) -> bool:
        return verdict.roughly_converged if rough else verdict.converged

    def rank(outcome: tuple[xr.DataTree, Convergence]) -> tuple[bool, float]:
        return not is_done(outcome[1]), outcome[1].badness

    for number in range(1, MAX_ATTEMPTS + 1):
        run = replace(attempt, draws=attempt.draws - n_kept)
        fresh = go_on(asdict(run) | trajectories, "Sampling")
        candidates = [(_joined(kept, fresh), attempt)] if n_kept else []
        if run.draws >= draws:  # It may be better alone, as when an earlier chain was stuck.
            candidates.append((fresh, run))
        with progress("Checking the chains"):
            outcomes = [(each, diagnose(each, judged, made, number)) for each, made in candidates]
        trace, verdict = min(outcomes, key=rank)
        best = min(best or (trace, verdict), (trace, verdict), key=rank)
        if is_done(verdict) or not (harder := next_attempt(verdict, draws, rough)):
            break
        if verdict.divergences:
            remedy = "Repeating the last run with smaller steps"
            harder = replace(harder, draws=attempt.draws)
        else:
            remedy, kept, n_kept = "Lengthening the chains", trace, verdict.attempt.draws
        log.info("Not converged yet (%s). %s.", verdict, remedy)
        # Short trajectories are kept only to lengthen a first near miss.
        if harder.target_accept > attempt.target_accept or number > 1:
            trajectories = {}
        attempt = harder
    assert best is not None
    trace, verdict = best[0], replace(best[1], n_attempts=number)
    trace["sample_stats"].attrs["pymc_version"] = version("pymc")
    trace["constant_data"] = xr.DataTree(constant_data(model))
    return trace, verdict


def sample_again(
    predictor: Predictor, model: Any, draws: int, seed: int
) -> tuple[xr.DataTree, Convergence]:
    """`sample`, for a model whose named data an earlier trace holds, and which must keep them."""
    from .pymc_model import get_coordinates, set_coordinates

    before = get_coordinates(model)
    try:
        trace, convergence = sample(predictor, model, draws, seed)
    finally:
        set_coordinates(model, before)
    trace["constant_data"] = xr.DataTree(constant_data(model))
    return trace, convergence


def constant_data(model: Any) -> xr.Dataset:
    """The model's named data. With them in a trace, PyMC knows that they have not changed."""
    values = {each.name: each.get_value() for each in model.data_vars}
    return xr.Dataset(
        {name: ([f"{name}_{at}" for at in range(own.ndim)], own) for name, own in values.items()}
    )


def set_data(model: Any, stored: xr.Dataset) -> None:
    """Give the model the named data that a trace was sampled with."""
    for each in model.data_vars:
        each.set_value(np.array(stored[each.name].data, order="C"))


def first_target_accept(n_unknowns: int) -> float:
    """Lower for a large model, so that its steps are as long as a small model's.

    At one step size, rejections grow as the root of the number of unknowns. Divergences do not.
    """
    rejected = (1 - TARGET_ACCEPTS[0]) * max(1, n_unknowns / FEW_UNKNOWNS) ** 0.5
    return float(max(LOWEST_ACCEPT, round(1 - rejected, 2)))


def next_attempt(last: Convergence, first_draws: int, rough: bool = False) -> Attempt | None:
    """Smaller steps after divergences, and otherwise longer chains. None if nothing is left.

    Chains that fall far short have usually stuck in a narrow part of the posterior, where length
    alone does not help. Their further draws take smaller steps too.
    """
    attempt = last.attempt
    if last.n_attempts == MAX_ATTEMPTS:
        return None
    if last.divergences:
        smaller = [each for each in TARGET_ACCEPTS if each > attempt.target_accept]
        return (
            Attempt(attempt.draws, max(attempt.tune, RETRY_TUNE), smaller[0]) if smaller else None
        )
    shortfall = last.shortfall * (ROUGH_ESS / MIN_ESS if rough else 1)
    if shortfall > GROWTH_LIMITS[1] and attempt.target_accept < TARGET_ACCEPTS[1]:
        attempt = replace(attempt, target_accept=TARGET_ACCEPTS[1])
    growth = np.clip(LENGTH_MARGIN * shortfall, *GROWTH_LIMITS)
    draws = min(round(growth * attempt.draws), MAX_LENGTHENING * first_draws)
    return replace(attempt, draws=draws) if draws > attempt.draws else None


def _joined(first: xr.DataTree, second: xr.DataTree) -> xr.DataTree:
    """Each chain of `second` put after the same chain of `first`."""
    groups = {}
    for name in "posterior", "sample_stats":
        both = xr.concat([each[name].to_dataset() for each in (first, second)], "draw", "minimal")
        groups[name] = both.assign_coords(draw=np.arange(both.sizes["draw"]))
    return xr.DataTree.from_dict(groups)


def _run(sampler: Any, settings: dict[str, Any], seed: int, description: str) -> xr.DataTree:
    cores = min(n_threads(), N_CHAINS)
    with progress(description, N_CHAINS * (settings["tune"] + settings["draws"])) as shown:

        def report(n_finished: int) -> None:
            shown.done = n_finished

        trace: xr.DataTree = sampler.sample(
            **settings, chains=N_CHAINS, cores=cores, seed=seed, report=report
        )
    return trace


def _fallback(model: Any) -> Any:
    from .fallback import Fallback

    with progress("Compiling the model"):
        return Fallback(model)


def _accelerator(model: Any) -> Any:
    """None if it is turned off, or does not suit this model or these versions of the libraries."""
    if os.environ.get("UNBRAID_ACCELERATOR") == "0":
        return None
    try:
        from .accelerator import Accelerator

        with progress("Compiling the model, which is kept for next time"):
            return Accelerator(model)
    # Private parts of the libraries can fail in any way. A fault of the model's own shows again.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        log.warning("Using PyMC's own sampler, which is slower (%s).", cause)
        return None
