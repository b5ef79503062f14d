"""Fit an observer to listeners' answers."""

import itertools
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data.io.results import Provenance
from ..data.trials.fit_input import read_for_fit
from ..data.trials.responses import GROUP, Responses, Source
from ..data.trials.time_courses import n_trials_in
from ..errors import InputError
from ..model.observers import Observer, get_observer
from ..parallel import not_in_a_job
from ..stimuli.tones import Floats
from . import sampling
from .cells import interval, pool
from .likelihood import Likelihood
from .predictive import Predictive, predict_answers
from .verdict import Finding, judge

log = logging.getLogger(__name__)
log.addFilter(not_in_a_job)

MAX_LEVELS = 8
MAX_STORED_LOG_LIKELIHOODS = 20_000_000


@dataclass(frozen=True, eq=False)
class Fit:
    """A posterior with the data and settings that gave it. `model` is the PyMC model."""

    responses: Responses
    likelihood: Likelihood
    model: Any
    trace: xr.DataTree
    convergence: sampling.Convergence
    provenance: Provenance

    @property
    def converged(self) -> bool:
        return self.convergence.converged

    @property
    def has_group(self) -> bool:
        return "group_centre" in self.trace["posterior"]

    def draws(self, name: str) -> Floats:
        """A variable's draws, with the chains joined along the first axis."""
        values = self.trace["posterior"][name].to_numpy()
        return values.reshape(-1, *values.shape[2:])

    @cached_property
    def predictive(self) -> Predictive:
        rng = np.random.default_rng(self.provenance.seed)
        return predict_answers(self.likelihood, self.draws("scaled"), rng)

    @cached_property
    def findings(self) -> list[Finding]:
        return judge(self.likelihood, self.draws("scaled"), self.convergence, self.predictive)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The content of predictions.csv."""
        return self.predictive.table()

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """The content of parameters.csv: medians with central 90% intervals."""
        posterior, names = self.trace["posterior"], [p.name for p in self.likelihood.parameters]
        series: dict[tuple[str, str, str], Floats] = {}
        if self.has_group:
            series |= {(GROUP, name, ""): posterior[f"{name}_group"].data for name in names}
            spreads = np.moveaxis(posterior["group_sd"].data, -1, 0)
            series |= {(GROUP, f"{n}_sd", ""): sd for n, sd in zip(names, spreads, strict=True)}
        for first, second in itertools.combinations(self.likelihood.cells.levels, 2):
            shift = posterior["level_shift"]
            difference = shift.sel(level=second) - shift.sel(level=first)
            for name in shift.shifted.data:
                series[GROUP, f"{name}_ratio", f"{second} / {first}"] = np.exp(
                    difference.sel(shifted=name).data
                )
        own = {name: posterior[name].data for name in names}
        for at, participant, level in self.likelihood.cells.listeners.itertuples():
            series |= {(participant, name, level): own[name][:, :, at] for name in names}

        draws = np.stack(list(series.values()), axis=-1)
        frame = pd.DataFrame(list(series), columns=["participant", "parameter", "level"])
        level = frame.pop("level")
        frame["median"] = np.median(draws, axis=(0, 1))
        frame["lower"], frame["upper"] = interval(draws.reshape(-1, len(frame)))
        frame["r_hat"], frame["ess"], _ = sampling.diagnostics(draws)
        frame["converged"] = self.converged
        return frame.assign(level=level) if self.responses.by else frame

    def to_arviz(self) -> xr.DataTree:
        """The content of posterior.nc."""
        cells, tree = self.likelihood.cells, self.trace.copy()
        about = cells.conditions.iloc[cells.frame.condition].reset_index(drop=True)
        about["listener"] = np.array(cells.names)[cells.frame.listener]
        about["n_trials"] = cells.frame.n_trials
        for group, frame in ("observed_data", cells.frame[["n_yes"]]), ("constant_data", about):
            columns = {name: ("cell", _storable(values)) for name, values in frame.items()}
            tree[group] = xr.DataTree(xr.Dataset(columns, {"cell": frame.index.to_numpy()}))
        if len(self.draws("scaled")) * len(cells) <= MAX_STORED_LOG_LIKELIHOODS:
            posterior = tree["posterior"].to_dataset()
            values = self.likelihood.log_likelihood(posterior).astype(np.float32)
            coords = {
                "chain": posterior.chain,
                "draw": posterior.draw,
                "cell": about.index.to_numpy(),
            }
            tree["log_likelihood"] = xr.DataTree(
                xr.Dataset({"n_yes": (list(coords), values)}, coords)
            )
        tree.attrs = {
            "provenance": json.dumps(self.provenance.as_record()),
            "converged": int(self.converged),
            "simulated": int(self.responses.simulated),
        }
        return tree


def fit(
    data: Responses | Source | Sequence[Source],
    observer: str | Observer = "gaussian",
    seed: int = 0,
    draws: int = 1000,
    rough: bool = False,
) -> Fit:
    """Sample the hierarchical posterior. Check `converged` and `findings` before using it.

    `data` is a dataset folder, a trial table, a DataFrame or several of them. Each of four chains
    takes `draws`, and later attempts may take more. With `rough` they stop at R-hat ≤ 1.05 and
    ESS ≥ 100, which serves in simulations but does not count as `converged`.
    """
    observer = get_observer(observer)
    sampling.check_draws(draws)
    responses = data if isinstance(data, Responses) else read_for_fit(data)
    cells = pool(responses)
    if responses.by and not 2 <= len(cells.levels) <= MAX_LEVELS:
        raise InputError(
            f"{responses.source}: {responses.by} has {len(cells.levels)} different value(s). "
            f"A comparison of groups or sessions needs 2 to {MAX_LEVELS}."
        )
    announce(responses)
    likelihood = Likelihood(cells, observer)

    log.info("Sampling. The first fit on a computer compiles for about half a minute.")
    model = likelihood.build_model()
    trace, convergence = sampling.sample(likelihood, model, draws, seed, rough)
    settings = {
        "data": responses.source,
        "observer": observer.name,
        "draws": draws,
        "coding": responses.coding,
        "by": responses.by,
    }
    provenance = Provenance("fit", settings, seed, responses.sha256)
    return Fit(responses, likelihood, model, trace, convergence, provenance)


def announce(responses: Responses) -> None:
    for note in responses.notes:
        log.warning("%s", note)
    log.info(
        "Read %s trials from %s %slistener(s). Preparing the prediction table.",
        f"{n_trials_in(responses):,}",
        len(responses.participants),
        "simulated " * responses.simulated,
    )


def _storable(values: pd.Series) -> Any:
    return values.to_numpy() if values.dtype.kind in "if" else values.fillna("").to_numpy(str)
