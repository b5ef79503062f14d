"""Fit an observer to listeners' answers."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import binom

from ..data.responses import GROUP, Responses, Source, read_responses
from ..data.results import Provenance
from ..model.observers import Observer, get_observer
from ..model.table import tabulate
from ..stimuli.tones import Floats
from . import sampling
from .cells import interval, pool
from .information import best_centring, fisher_information
from .likelihood import Likelihood
from .predictive import Predictive, predict_answers
from .verdict import Finding, judge

log = logging.getLogger(__name__)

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
        return len(self.likelihood.cells.participants) > 1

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
        series: dict[tuple[str, str], Floats] = {}
        if self.has_group:
            series |= {(GROUP, name): posterior[f"{name}_group"].to_numpy() for name in names}
            spreads = np.moveaxis(posterior["group_sd"].to_numpy(), -1, 0)
            series |= {(GROUP, f"{name}_sd"): sd for name, sd in zip(names, spreads, strict=True)}
        own = {name: posterior[name].to_numpy() for name in names}
        for at, participant in enumerate(self.likelihood.cells.participants):
            series |= {(participant, name): own[name][:, :, at] for name in names}

        draws = np.stack(list(series.values()), axis=-1)
        frame = pd.DataFrame(list(series), columns=["participant", "parameter"])
        frame["median"] = np.median(draws, axis=(0, 1))
        frame["lower"], frame["upper"] = interval(draws.reshape(-1, len(frame)))
        frame["r_hat"], frame["ess"], _ = sampling.diagnostics(draws)
        return frame.assign(converged=self.converged)

    def log_likelihood(self) -> xr.DataArray:
        """Each cell's log probability at each draw, for leave-one-out comparisons."""
        frame, scaled = self.likelihood.cells.frame, self.trace["posterior"]["scaled"]
        values = np.empty((*scaled.shape[:2], len(frame)), np.float32)
        for chain, draws in enumerate(scaled.to_numpy()):
            p = np.array([self.likelihood.p_answer(draw) for draw in draws])
            values[chain] = binom.logpmf(frame.n_yes, frame.n_trials, p)
        coords = {"chain": scaled.chain, "draw": scaled.draw, "cell": frame.index.to_numpy()}
        return xr.DataArray(values, coords, list(coords))

    def to_arviz(self) -> xr.DataTree:
        """The content of posterior.nc."""
        cells, tree = self.likelihood.cells, self.trace.copy()
        about = cells.conditions.iloc[cells.frame.condition].reset_index(drop=True)
        about["listener"] = np.array(cells.participants)[cells.frame.listener]
        about["n_trials"] = cells.frame.n_trials
        for group, frame in ("observed_data", cells.frame[["n_yes"]]), ("constant_data", about):
            columns = {name: ("cell", _storable(values)) for name, values in frame.items()}
            tree[group] = xr.DataTree(xr.Dataset(columns, {"cell": frame.index.to_numpy()}))
        if len(self.draws("scaled")) * len(cells) <= MAX_STORED_LOG_LIKELIHOODS:
            tree["log_likelihood"] = xr.DataTree(xr.Dataset({"n_yes": self.log_likelihood()}))
        tree.attrs = {
            "provenance": json.dumps(asdict(self.provenance)),
            "converged": int(self.converged),
            "simulated": int(self.responses.simulated),
        }
        return tree


def fit(
    data: Responses | Source | Sequence[Source],
    observer: str | Observer = "gaussian",
    seed: int = 0,
    draws: int = 1000,
) -> Fit:
    """Sample the hierarchical posterior. Check `converged` and `findings` before using it.

    `data` is a dataset folder, a trial table, a DataFrame or several of them. Each of four chains
    takes `draws`; up to two more attempts take more.
    """
    observer, plan = get_observer(observer), sampling.attempts(draws)
    responses = data if isinstance(data, Responses) else read_responses(data)
    cells = pool(responses)
    for note in responses.notes:
        log.warning("%s", note)
    log.info(
        "Read %s trials from %s %slistener(s). Preparing the prediction table.",
        f"{cells.frame.n_trials.sum():,}",
        len(cells.participants),
        "simulated " * responses.simulated,
    )
    likelihood = Likelihood(cells, observer, tabulate(cells.questions, observer))

    # PyMC takes seconds to load, and bad input should not wait for it.
    from .nuts import Nuts
    from .pymc_model import build_model

    log.info("Sampling. The first fit on a computer compiles for about half a minute.")
    model = build_model(likelihood)
    trace, convergence = sampling.sample(Nuts(model), partial(_centring, likelihood), plan, seed)
    settings = {
        "data": responses.source,
        "observer": observer.name,
        "draws": draws,
        "coding": responses.coding,
    }
    provenance = Provenance("fit", settings, seed, responses.sha256)
    return Fit(responses, likelihood, model, trace, convergence, provenance)


def _centring(likelihood: Likelihood, posterior: xr.Dataset | None) -> Floats:
    """Centred coordinates fail where the spread is small, so these suit its lower end."""
    if posterior is None or "group_sd" not in posterior:
        centres = [each.to_scale(each.centre) for each in likelihood.parameters]
        scaled = np.tile(centres, (len(likelihood.cells.participants), 1))
        spread = np.array([each.spread / 3 for each in likelihood.parameters])
    else:
        scaled = posterior["scaled"].median(["chain", "draw"]).to_numpy()
        spread = posterior["group_sd"].quantile(0.1, ["chain", "draw"]).to_numpy()
    return best_centring(fisher_information(likelihood, scaled), spread)


def _storable(values: pd.Series) -> Any:
    return values.to_numpy() if values.dtype.kind in "if" else values.fillna("").to_numpy(str)
