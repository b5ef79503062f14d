"""NUTS, with further attempts until the chains converge."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import asdict, replace
from importlib import import_module
from typing import Any

import numpy as np
import xarray as xr

from ...errors import InputError
from ...parallel import n_threads, not_in_a_job
from ...progress import progress
from .approximation import Approximation, approximate, approximate_at
from .convergence import MAX_R_HAT, N_CHAINS, Attempt, Convergence, diagnose
from .likelihood import Predictor

log = logging.getLogger(__name__)
log.addFilter(not_in_a_job)
# PyTensor warns that it will be slow without g++, but numba does all of our compiling.
logging.getLogger("pytensor.configdefaults").addFilter(lambda note: "g++" not in note.getMessage())

MIN_DRAWS, MAX_DRAWS, FIRST_TUNE = 10, 20_000, 400
# With fewer cells, threads spend longer waiting for each other than they save.
MIN_THREADED_CELLS = 100


def check_draws(draws: int) -> None:
    if not MIN_DRAWS <= draws <= MAX_DRAWS:
        raise InputError(f"draws must be {MIN_DRAWS} to {MAX_DRAWS:,}, but is {draws}.")


def model_of(predictor: Predictor, approximation: Approximation | None = None) -> Any:
    """The predictor's PyMC model. The `approximation` of a similar fit saves finding one."""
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
    tune: int = FIRST_TUNE,
) -> tuple[xr.DataTree, Convergence]:
    """Sample the PyMC `model`, trying harder until it converges or attempts run out."""
    from .pymc_model import set_coordinates, starting_point

    rng = np.random.default_rng(seed)
    cores = n_threads() if len(predictor.cells) >= MIN_THREADED_CELLS else 1
    # Every reported number is a sum of these or a monotone function of one.
    judged = [each.name for each in model.free_RVs] + ["unconstrained"]
    made: list[Convergence] = []
    trace = xr.DataTree()
    for attempt in _attempts(draws, tune, made):
        if made:
            listeners = np.concatenate(trace["posterior"]["unconstrained"].data)
            set_coordinates(model, approximate_at(predictor, listeners))
        trace = _run(model, starting_point(model), attempt, cores, int(rng.integers(1, 2**31)))
        with progress("Checking the chains"):
            made.append(diagnose(trace, judged, attempt, len(made) + 1))
        if made[-1].roughly_converged if rough else made[-1].converged:
            break
    trace["constant_data"] = xr.DataTree(constant_data(model))
    return trace, made[-1]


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


def _attempts(draws: int, tune: int, made: Sequence[Convergence]) -> Iterator[Attempt]:
    """Each attempt, given those `made` so far. Draws cure slow mixing, small steps divergences."""
    yield (first := Attempt(draws, tune, 0.85, "diag"))
    for attempt in _retries(first, made):
        log.info("Not converged yet (%s). Trying harder.", made[-1])
        yield attempt


def _retries(first: Attempt, made: Sequence[Convergence]) -> Iterator[Attempt]:
    if made[-1].mixed:
        yield replace(first, target_accept=0.97)
    yield Attempt(3 * first.draws, 1000, 0.97 if made[-1].divergences else 0.9, "diag")
    only_short = made[-1].r_hat <= MAX_R_HAT and not made[-1].divergences
    yield Attempt(
        6 * first.draws, 2000, made[-1].attempt.target_accept if only_short else 0.995, "diag"
    )


def _run(
    model: Any, start: Mapping[str, Any], attempt: Attempt, cores: int, seed: int
) -> xr.DataTree:
    if accelerator := _accelerator(model, start):
        with progress("Sampling", N_CHAINS * (attempt.tune + attempt.draws)) as shown:

            def report(chains: Sequence[Any]) -> None:
                shown.done = sum(chain.finished_draws for chain in chains)

            settings = {**asdict(attempt), "chains": N_CHAINS, "cores": cores, "seed": seed}
            quick: xr.DataTree = accelerator.sample(**settings, progress_callback=report)
            return quick
    import pymc as pm

    with progress("Sampling"):
        trace: xr.DataTree = pm.sample(
            attempt.draws,
            tune=attempt.tune,
            target_accept=attempt.target_accept,
            chains=N_CHAINS,
            cores=cores,
            random_seed=seed,
            model=model,
            progressbar=False,
            compute_convergence_checks=False,
        )
    return trace


def _accelerator(model: Any, start: Mapping[str, Any]) -> Any:
    """None if it is turned off, or does not suit this model or these versions of the libraries."""
    if os.environ.get("UNBRAID_ACCELERATOR") == "0":
        return None
    try:
        from .accelerator import Accelerator

        with progress("Compiling the model, which is kept for next time"):
            return Accelerator(model, start)
    except (ImportError, AttributeError, TypeError, KeyError, NotImplementedError) as error:
        log.warning("Using PyMC's own sampler, which starts more slowly (%s).", error)
        return None
