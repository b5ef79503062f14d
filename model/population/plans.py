"""The simulated people of a planned study: their covariates, and the true effects on them."""

import itertools
import logging
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..._support.arrays import Floats
from ...errors import InputError, suggestion
from ..cues import Cues
from ..listener import ModelListener
from ..observers import Observer, get_observer
from ..parameters import Parameter
from ..tasks import get_rule, parameters_of
from ..tasks.carry_over import STICKINESS
from .cohorts import Group, simulated_ids
from .fitted import FittedGroup
from .formulas import Formula, parse_formula
from .priors import known_parameter
from .saved import Fitted, fitted_group
from .structure import Population

log = logging.getLogger(__name__)

SESSION, MAX_SESSIONS = "session", 12
NAME = re.compile(r"[a-z][a-z0-9_]*")


class Cohort(NamedTuple):
    """`listeners[i]` is the person and session in row i of `rows`, which has their covariates."""

    rows: pd.DataFrame
    listeners: list[ModelListener]

    @classmethod
    def of(cls, listeners: Mapping[str, ModelListener]) -> "Cohort":
        """People with one session and no covariates, by id."""
        return cls(pd.DataFrame({"participant": list(listeners)}), list(listeners.values()))

    @property
    def truth(self) -> pd.DataFrame:
        """The content of truth.csv."""
        who = self.rows.filter(["participant", SESSION]).to_dict("records")
        return pd.DataFrame(
            {**own, "parameter": name, "value": value}
            for own, listener in zip(who, self.listeners, strict=True)
            for name, value in listener.values.items()
        )

    @property
    def people(self) -> pd.DataFrame:
        """A row for each person, with their covariates."""
        return self.rows.drop(columns=SESSION, errors="ignore").drop_duplicates("participant")


@dataclass(frozen=True)
class Plan:
    """Everything about a simulated cohort but its size. `simulate` explains each attribute."""

    observer: Observer
    centres: Mapping[str, float] = field(default_factory=dict)
    spread: float = 1.0
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    covariates: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    sessions: int = 1
    effects: Mapping[str, float] = field(default_factory=dict)
    fitted: FittedGroup | None = None
    # Whether people who are given no covariates of their own take those of the fit's people.
    may_copy_people: bool = True
    # Parameters that replace the observer's and the task's, for listeners who are simulated by a
    # psychometric function.
    parameters: Sequence[Parameter] = ()

    def __post_init__(self) -> None:
        for name in (names := [*self.groups, *self.covariates]):
            if (
                not NAME.fullmatch(name)
                or name in ("participant", SESSION)
                or names.count(name) > 1
            ):
                raise InputError(f"'{name}' cannot name a column. Use a new word in lower case.")
        for name, groups in self.groups.items():
            is_plain = all(re.fullmatch(r"[^\W_][\w.-]*", each) for each in groups)
            if not is_plain or len({each.lower() for each in groups}) < max(2, len(groups)):
                raise InputError(f"{name} needs two or more different words, as in {name}=no,yes.")
        for name, numbers in self.covariates.items():
            if len(numbers) != 2 or not np.isfinite(numbers).all() or numbers[1] <= 0:
                raise InputError(f"{name} needs a mean and an SD above zero, as in age=45,15.")
        if not 1 <= self.sessions <= MAX_SESSIONS:
            raise InputError(f"sessions must be 1 to {MAX_SESSIONS}, but is {self.sessions}.")
        if not np.isfinite(list(self.effects.values())).all():
            raise InputError("every effect must be a finite number.")
        if self.fitted and not self.fitted.population.is_group:
            raise InputError("a fit of one listener says nothing about new ones.")

    @classmethod
    def of(
        cls,
        observer: str | Observer | None = None,
        from_fit: Fitted | None = None,
        **given: Any,
    ) -> "Plan":
        """Make a plan from the arguments of `simulate` or `recover`. None stands for the
        default.
        """
        fitted = None if from_fit is None else fitted_group(from_fit, observer)
        chosen = fitted.observer if fitted else get_observer(observer or "gaussian")
        plan = cls(chosen, **{k: v for k, v in given.items() if v is not None}, fitted=fitted)
        if fitted and fitted.population.designs and not plan._copies_the_fits_people:
            log.warning(
                "The fit's own effects (%s) are left out. Give any that you want with --effect.",
                ", ".join(fitted.effects()),
            )
        return plan

    @property
    def settings(self) -> dict[str, Any]:
        """The plan's settings, for a result's provenance."""
        own = {name: getattr(self, name) for name in ("groups", "covariates", "effects")}
        own |= {"formulas": [each.text for each in self.formulas]}
        own |= {"sessions": self.sessions} if self.sessions > 1 else {}
        own |= {"from_fit": self.fitted.typical_values()} if self.fitted else {}
        usual = {"centres": self.centres, "spread": self.spread, "observer": self.observer.name}
        return usual | {name: value for name, value in own.items() if value}

    @property
    def is_sticky(self) -> bool:
        """Simulated answers are independent, unless the plan or its fit has a stickiness."""
        named = [_tidied(each).partition(":")[0] for each in (*self.centres, *self.effects)]
        fitted = self.fitted.population.parameters if self.fitted else ()
        return STICKINESS.name in (*named, *(each.name for each in fitted))

    @property
    def n_groups(self) -> int:
        return math.prod(map(len, self.groups.values()))

    @property
    def formulas(self) -> list[Formula]:
        """The smallest formulas that contain the effects. An interaction brings its main
        effects.
        """
        columns = [*self.covariates, *self.groups, *[SESSION] * (self.sessions > 1)]
        terms: dict[str, list[str]] = {}
        for effect in self.effects:
            parameter, *parts = (part.partition("[")[0] for part in _tidied(effect).split(":"))
            if not parts:
                raise InputError(f"'{effect}' needs a parameter and a term, as in sigma:age.")
            for part in set(parts) - set(columns):
                raise InputError(
                    f"the effect '{effect}' needs {part} as a --group, --covariate or --sessions. "
                    + (suggestion(part, columns) if columns else "")
                )
            spelled = [self._spelled(part) for part in parts]
            terms.setdefault(parameter, []).append(" * ".join(spelled))
        return [parse_formula(f"{name} ~ {' + '.join(own)}") for name, own in terms.items()]

    def group(
        self, tasks: Collection[str], cues: Cues, n_people: int, rng: np.random.Generator
    ) -> Group:
        """The planned people and the group that they are drawn from, apart from any fit."""
        parameters = self.parameters or parameters_of(self.observer, tasks, cues)
        if self.is_sticky and not self.parameters and any(get_rule(t).is_sticky for t in tasks):
            parameters = [*parameters, STICKINESS]
        population = Population(parameters, self._rows(n_people, rng), self.formulas, is_group=True)
        effects: dict[str, float] = {}
        for name, size in self.effects.items():
            if (term := _term(name, population)) in effects:
                raise InputError(f"the effect {term} is given twice.")
            effects[term] = size
        return Group.typical(population, self.centres, self.spread, effects)

    def draw(
        self, tasks: Collection[str], cues: Cues, n_people: int, rng: np.random.Generator
    ) -> tuple[Cohort, Group]:
        group = self.group(tasks, cues, n_people, rng)
        rows = group.population.listeners
        group, from_fit = self._with_fit(group, self.fitted, rng) if self.fitted else (group, 0.0)
        return Cohort(rows, group.listeners(self.observer, rng, from_fit)), group

    def covariance(self, group: Group) -> pd.DataFrame:
        """The true covariance of the deviations, by name, of a group that `draw` returned."""
        if not self.fitted:
            return group.covariance
        # The fit's effects within people are averaged out, and their deviations with them.
        own, names = self.fitted.median_group().covariance, group.population.deviations.names
        own = own.loc[(kept := [name for name in own if ":" not in name]), kept]
        return group.covariance + self.spread**2 * own.reindex(names, columns=names, fill_value=0)

    def _spelled(self, column: str) -> str:
        """A column as a formula spells it, with the first group that was given as the reference."""
        return f"C({column}, '{self.groups[column][0]}')" if column in self.groups else column

    @property
    def _copies_the_fits_people(self) -> bool:
        has_own = self.groups or self.covariates or self.effects or self.sessions > 1
        return self.may_copy_people and not has_own

    def _rows(self, n_people: int, rng: np.random.Generator) -> pd.DataFrame:
        people = pd.DataFrame({"participant": simulated_ids(n_people)})
        if self.fitted and self._copies_the_fits_people:
            return _like(self.fitted.population, people, rng)
        if n_people < self.n_groups:
            raise InputError(f"{self.n_groups} groups need at least as many participants.")
        crossed = list(itertools.product(*self.groups.values()))
        for at, name in enumerate(self.groups):
            people[name] = [crossed[row % len(crossed)][at].lower() for row in range(n_people)]
        for name, (mean, sd) in self.covariates.items():
            # Evenly spaced quantiles, so that every cohort has the stated spread.
            scores = ndtri((rng.permutation(n_people) + 0.5) / n_people)
            scores /= scores.std() or 1
            people[name] = (mean + sd * scores).round(2 - int(np.floor(np.log10(sd))))
        sessions = pd.DataFrame({SESSION: [str(each + 1) for each in range(self.sessions)]})
        return people.merge(sessions, how="cross") if self.sessions > 1 else people

    def _with_fit(
        self, planned: Group, fitted: FittedGroup, rng: np.random.Generator
    ) -> tuple[Group, Floats]:
        """The fit supplies the centre and spread of its parameters, and the plan everything else.

        Returns the planned group without those, and the fit's part by (listener, parameter).
        """
        population, own = planned.population, fitted.median_group()
        rows = population.listeners
        rows = rows if self._copies_the_fits_people else rows[["participant"]]
        own = replace(own, population=own.population.of(rows), sd=own.sd * self.spread)
        drawn, names = own.draw(rng), [each.name for each in population.parameters]
        centres = {known_parameter(name, names) for name in self.centres}
        coefficients, sd = planned.coefficients.copy(), planned.sd.copy()
        supplied = np.zeros((len(rows), len(names)))
        for at, each in enumerate(own.population.parameters):
            if each.name in names:
                centre = each.unconstrain(fitted.typical_values()[each.name] or 1e-12)
                supplied[:, place := names.index(each.name)] = drawn[:, at] - centre
                coefficients[place] = coefficients[place] if each.name in centres else centre
                sd[[name == each.name for name in population.deviations.names]] = 0
        return replace(planned, coefficients=coefficients, sd=sd), supplied


def _like(fitted: Population, people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Give new people the covariates and sessions of the fitted ones, spread evenly among them."""
    within = set(fitted.within_columns) - {SESSION}
    rows = fitted.listeners.drop(columns=list(within)).drop_duplicates()
    if rows.shape[1] == 1:
        return people
    models = np.resize(rng.permutation(fitted.people), len(people))
    rows = rows.rename(columns={"participant": "_model"})
    return people.assign(_model=models).merge(rows).drop(columns="_model")


def _tidied(effect: str) -> str:
    return "".join(effect.split()).lower().replace("σ", "sigma").replace("α", "alpha")


def _term(effect: str, population: Population) -> str:
    """An effect's full name. With two groups, `musician` is short for `musician[yes]`."""
    parameter, *parts = _tidied(effect).split(":")
    design, matches = population.designs[parameter], []
    for term in design.terms:
        own = {name for part in term.split(":") for name in (part, part.partition("[")[0])}
        if len(term.split(":")) == len(parts) and own.issuperset(parts):
            matches.append(f"{parameter}:{term}")
    if len(matches) != 1:
        choices = ", ".join(matches or [f"{parameter}:{term}" for term in design.terms])
        raise InputError(f"'{effect}' does not name exactly one effect. Choose from {choices}.")
    return matches[0]
