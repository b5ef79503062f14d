"""How many listeners and trials an effect needs.

Fitting hundreds of cohorts at every size would take days. So the effect's standard error is
measured in the simulated cohorts, and carried to other sizes by

    error² = (between + within / trials) / listeners.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.stats import norm

from ..data.ids import GROUP
from ..model.population.structure import Population
from .checks.findings import Finding
from .inference.arrangement import MAX_PEOPLE

WANTED_POWER = 0.8
TRIAL_FACTORS = 0.5, 1, 2
LISTENER_FACTORS = 0.5, 0.75, 1, 1.5, 2, 3, 4
# An interval that is nearly as wide as the prior's says only that the error is at least this large.
MAX_PRIOR_SHARE = 0.95


@dataclass(frozen=True)
class PowerForecast:
    """One effect. `found` says of each repeat of the planned study whether it found the effect."""

    effect: str
    size: float
    prior_sd: float
    between: float
    within: float
    n_listeners: int
    n_trials: int
    interval: float
    found: list[bool]

    def power(self, n_listeners: Any, n_trials: Any) -> Any:
        """The chance that the interval excludes zero, on the true side."""
        error = np.sqrt((self.between + self.within / n_trials) / n_listeners)
        # The prior draws an estimate toward zero, so it must be a little larger to be found.
        needed = norm.ppf((1 + self.interval) / 2) * np.hypot(1, error / self.prior_sd)
        return norm.cdf(abs(self.size) / error - needed)

    def listeners_needed(self, n_trials: float) -> int | None:
        """None if the most that can be fitted are too few."""
        sizes = np.arange(2, MAX_PEOPLE + 1)
        enough = sizes[self.power(sizes, n_trials) >= WANTED_POWER]
        return int(enough[0]) if len(enough) else None

    def table(self) -> pd.DataFrame:
        sizes = pd.DataFrame(
            [
                (max(2, round(self.n_listeners * people)), max(1, round(self.n_trials * trials)))
                for trials in TRIAL_FACTORS
                for people in LISTENER_FACTORS
            ],
            columns=["n_listeners", "n_trials"],
        ).drop_duplicates()
        sizes["power"] = self.power(sizes.n_listeners, sizes.n_trials)
        return pd.DataFrame({"effect": self.effect, "size": self.size, **sizes})

    def finding(self) -> Finding:
        power = self.power(self.n_listeners, self.n_trials)
        title = (
            f"{self.n_listeners} listeners with {self.n_trials} trials each find {self.effect} = "
            f"{self.size:g} about {min(power, 0.99):.0%} of the time"
        )
        needs = []
        for factor in TRIAL_FACTORS:
            needed = self.listeners_needed(n_trials := max(1, round(self.n_trials * factor)))
            needs.append(f"{needed or f'over {MAX_PEOPLE:,}'} with {n_trials} trials each")
        text = f"For {WANTED_POWER:.0%}, the listeners needed are {', or '.join(needs)}."
        if self.found:
            text += f" It was found in {sum(self.found)} of {len(self.found)} simulated studies."
        return Finding("result.power", "ok" if power >= WANTED_POWER else "caution", title, text)


def power_forecasts(
    rows: pd.DataFrame, main_cohort: int, population: Population, interval: float
) -> list[PowerForecast]:
    """From the rows of recovery.csv, for each effect that is not zero."""
    prior_sds = {
        f"{each.name}:{term}": each.shift_sd * float(np.linalg.norm(weights))
        for each in population.free
        if (design := population.designs.get(each.name))
        for term, weights in zip(design.terms, design.to_terms, strict=True)
    }
    effects = rows[(rows.participant == GROUP) & rows.parameter.isin(prior_sds) & (rows.value != 0)]
    return [
        _forecast(own, main_cohort, prior_sds[effect], interval)
        for effect, own in effects.groupby("parameter", sort=False)
    ]


def _forecast(
    rows: pd.DataFrame, main_cohort: int, prior_sd: float, interval: float
) -> PowerForecast:
    main = rows[rows.cohort == main_cohort].iloc[0]
    variance = ((rows.upper - rows.lower) / (2 * norm.ppf((1 + interval) / 2))) ** 2
    of_answers = variance / (1 - np.minimum(variance / prior_sd**2, MAX_PRIOR_SHARE))
    a_listener = of_answers * rows.n_listeners

    # The same people at several lengths show what trials are worth.
    lengths = (rows.population == "typical") & (rows.n_listeners == main.n_listeners)
    columns = np.column_stack([np.ones(lengths.sum()), 1 / rows.n_trials[lengths]])
    parts, _ = nnls(columns / a_listener[lengths].to_numpy()[:, None], np.ones(lengths.sum()))
    # How much those people happen to differ is chance, so all cohorts set the overall size.
    planned = rows.population == "planned"
    others = planned | ((rows.population == "typical") & ~lengths) | (rows.cohort == main_cohort)
    ratios = a_listener[others] / (parts[0] + parts[1] / rows.n_trials[others])
    between, within = parts * np.average(ratios, weights=rows.n_listeners[others])

    found = (rows.lower > 0) if main.value > 0 else (rows.upper < 0)
    return PowerForecast(
        main.parameter,
        main.value,
        prior_sd,
        between,
        within,
        int(main.n_listeners),
        int(main.n_trials),
        interval,
        found[planned].tolist(),
    )
