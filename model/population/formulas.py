"""Formulas such as ``sigma ~ age + musician * session``, and their design matrices.

formulaic parses and encodes them, but never evaluates a user's text: a formula may come from a
colleague's saved fit.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, located
from ...stimuli.tones import Floats

MAX_GROUPS, MAX_TERMS = 12, 40
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "square": np.square,
}
# These hold names even where the names are digits.
ALWAYS_GROUPS = {"session", "study", "source"}

_CALL = re.compile(r"(?:np\.)?(\w+)\(\s*`?([^`,()]+?)`?\s*(?:,.*?['\"](.+)['\"]\)?\s*)?\)")


@dataclass(frozen=True)
class Variable:
    """A column as a formula uses it. `function` is "C" for groups, or one of FUNCTIONS, or ""."""

    column: str
    function: str = ""
    reference: str | None = None

    @property
    def name(self) -> str:
        return f"{self.function}({self.column})" if self.function in FUNCTIONS else self.column


@dataclass(frozen=True)
class Formula:
    """`terms` are main effects and interactions, each as the variables that it multiplies."""

    text: str
    parameter: str
    terms: tuple[tuple[Variable, ...], ...]

    @property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))


def parse_formula(text: str) -> Formula:
    from formulaic import Formula as Parsed
    from formulaic.errors import FormulaicError

    left, tilde, right = (part.strip() for part in text.partition("~"))
    with located(f"the formula '{text}'"):
        if not (tilde and right and re.fullmatch(r"\w+", left)) or "~" in right:
            raise InputError("write one parameter, ~, and columns, as in 'sigma ~ age + musician'.")
        if "|" in right:
            raise InputError("leave out the part with |. Listeners' own effects are added for you.")
        try:
            parsed = Parsed(right)
        except (FormulaicError, SyntaxError, ValueError) as error:
            raise InputError(f"it cannot be read. {str(error).splitlines()[0]}") from None
        terms = [tuple(map(_variable, term.factors)) for term in parsed if term.degree]
    return Formula(text.strip(), {"σ": "sigma", "α": "alpha"}.get(left, left.lower()), tuple(terms))


def _variable(factor: Any) -> Variable:
    if factor.eval_method.value == "lookup":
        return Variable(factor.expr.lower())
    call = _CALL.fullmatch(factor.expr)
    if not call or call[1] not in ("C", *FUNCTIONS) or ("," in factor.expr and not call[3]):
        raise InputError(
            f"'{factor.expr}' is not a column, C(column), C(column, 'reference'), or "
            f"{', '.join(FUNCTIONS)} of a column. Add it to the data as a column of its own."
        )
    return Variable(call[2].lower(), call[1], call[3] and call[3].lower())


class Design:
    """A formula's columns for some listeners.

    Effects are reported as `terms`: numbers per unit and from their mean over people, and groups
    against the first. They are sampled as `contrasts`, which treat all groups alike and give each
    column the same size, so that neither a prior nor the sampler depends on names or units.

    Parameters
    ----------
    listeners
        `participant` and the formula's columns, with several rows for someone who was heard under
        several values of them.
    """

    def __init__(self, formula: Formula, listeners: pd.DataFrame) -> None:
        self.formula, self._people = formula, listeners.participant
        self.groups: dict[Variable, list[str]] = {}
        self._mean_and_sd: dict[Variable, tuple[float, float]] = {}
        with located(f"the formula '{formula.text}'"):
            for variable in formula.variables:
                self._learn(variable, listeners[variable.column])
            reported = self._encode(listeners, for_sampling=False)
            self.terms: list[str] = list(reported.columns)
            self._refuse_confounds(reported)
        sampled = self._encode(listeners, for_sampling=True)
        self.contrasts: Floats = sampled.to_numpy(float)
        made_of = [*map(set, sampled.attrs["made_of"])]
        within = {v for v in formula.variables if self._varies_within_people(listeners[v.column])}
        # People's own change from session to session belongs to `session`, and not to
        # `group:session` as well. Where a formula has only the latter, it belongs there.
        self.is_within = np.array(
            [
                term <= within or (bool(term & within) and term & within not in made_of)
                for term in made_of
            ],
            bool,
        )
        self.term_of: list[str] = [
            ":".join(each.name for each in term) for term in sampled.attrs["made_of"]
        ]
        with_intercept = np.column_stack([np.ones(len(reported)), reported])
        # The reported effects are this matrix times the sampled ones.
        self.to_terms: Floats = np.linalg.lstsq(with_intercept, self.contrasts)[0][1:].round(12)

    def contrasts_at(self, rows: pd.DataFrame) -> Floats:
        """The columns for other rows, at the mean of any number or groups that they lack."""
        crossed = rows.assign(_row=range(len(rows)))
        for variable, groups in self.groups.items():
            if variable.column not in crossed:
                crossed = crossed.merge(pd.DataFrame({variable.column: groups}), how="cross")
        encoded = self._encode(crossed, for_sampling=True)
        return np.asarray(encoded.groupby(crossed._row).mean().to_numpy(float))

    @cached_property
    def means(self) -> dict[str, float]:
        """Each number's mean over people, from which its effect is counted."""
        return {variable.name: mean for variable, (mean, _) in self._mean_and_sd.items()}

    def _learn(self, variable: Variable, values: pd.Series) -> None:
        if values.nunique() < 2:
            raise InputError(
                f"{variable.column} is '{as_text(values).iloc[0]}' throughout, so its effect "
                "cannot be measured. Leave it out."
            )
        if variable.function == "C" or not (variable.function or _holds_numbers(variable, values)):
            self.groups[variable] = _groups(variable, as_text(values))
            return
        numbers = self._numbers(variable, values)
        weights = 1 / self._people.map(self._people.value_counts())
        mean = np.average(numbers, weights=weights)
        sd = np.sqrt(np.average((numbers - mean) ** 2, weights=weights))
        self._mean_and_sd[variable] = float(mean), float(sd)

    def _numbers(self, variable: Variable, values: pd.Series) -> pd.Series:
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        with np.errstate(all="ignore"):
            numbers = FUNCTIONS.get(variable.function, np.asarray)(numbers)
        if not np.isfinite(numbers).all():
            bad = values[~np.isfinite(numbers)].iloc[0]
            raise InputError(f"{variable.name} is not a number where {variable.column} is '{bad}'.")
        return pd.Series(numbers, values.index)

    def _encode(self, rows: pd.DataFrame, for_sampling: bool) -> pd.DataFrame:
        from formulaic import model_matrix

        safe = {variable: f"v{at}" for at, variable in enumerate(self.formula.variables)}
        frame = pd.DataFrame(
            {name: self._column(each, rows, for_sampling) for each, name in safe.items()}
        )
        spelled = {
            each: f"C({name}, contr.poly)" if for_sampling and each in self.groups else name
            for each, name in safe.items()
        }
        made_of = {":".join(map(spelled.__getitem__, term)): term for term in self.formula.terms}
        matrix = model_matrix(" + ".join(["1", *made_of]), frame, context={})
        encoded = pd.DataFrame(np.asarray(matrix)[:, 1:], rows.index)
        by_name = {name: each for each, name in safe.items()}
        parts = [
            re.findall(r"(?:^|:)(?:C\()?(v\d+)[^:\[]*(?:\[(?:T?\.)?(\w+)\])?", n) for n in matrix
        ]
        encoded.attrs["made_of"] = [tuple(by_name[name] for name, _ in own) for own in parts[1:]]
        if not for_sampling:
            encoded.columns = [self._term_name(own, by_name) for own in parts[1:]]
        return encoded

    def _column(self, variable: Variable, rows: pd.DataFrame, for_sampling: bool) -> Any:
        if groups := self.groups.get(variable):
            codes = pd.Index(groups).get_indexer(text := as_text(rows[variable.column]))
            if (codes < 0).any():
                raise InputError(
                    f"{variable.column} is '{text[codes < 0].iloc[0]}', but the fit knows only "
                    f"{', '.join(groups)}."
                )
            return pd.Categorical(codes, range(len(groups)))
        mean, sd = self._mean_and_sd[variable]
        if variable.column not in rows:
            return np.zeros(len(rows))
        centred = self._numbers(variable, rows[variable.column]).to_numpy() - mean
        return centred / (sd * np.sqrt(2)) if for_sampling else centred  # as large as two groups

    def _term_name(self, parts: list[tuple[str, str]], by_name: Mapping[str, Variable]) -> str:
        return ":".join(
            by_name[name].name + (f"[{self.groups[by_name[name]][int(code)]}]" if code else "")
            for name, code in parts
        )

    def _varies_within_people(self, values: pd.Series) -> bool:
        return bool(values.groupby(self._people).nunique().max() > 1)

    def _refuse_confounds(self, reported: pd.DataFrame) -> None:
        if reported.shape[1] > MAX_TERMS:
            raise InputError(f"its {reported.shape[1]} effects pass the limit of {MAX_TERMS}.")
        columns = reported.to_numpy(float) - reported.to_numpy(float).mean(axis=0)
        sizes = np.linalg.norm(columns, axis=0)
        for at, name in enumerate(self.terms):
            if sizes[at] < 1e-9:
                raise InputError(f"no listener has {name}, so it cannot be measured. Leave it out.")
            earlier, own = columns[:, :at] / sizes[:at], columns[:, at] / sizes[at]
            weights = np.linalg.lstsq(earlier, own)[0]
            if np.linalg.norm(earlier @ weights - own) < 1e-6:
                others = [self.terms[each] for each in np.flatnonzero(np.abs(weights) > 1e-6)]
                raise InputError(
                    f"{name} is confounded with {' and '.join(others)}: in these "
                    f"{self._people.nunique()} people, one follows from the rest. Leave one out."
                )


def as_text(values: pd.Series) -> pd.Series:
    """Names of groups, in lower case. The number 2.0 is the group "2"."""
    return values.map(lambda v: f"{v:.10g}" if isinstance(v, float) else str(v).strip().lower())


def _holds_numbers(variable: Variable, values: pd.Series) -> bool:
    if variable.column in ALWAYS_GROUPS or values.dtype.kind == "b":
        return False
    is_number = pd.to_numeric(values, errors="coerce").notna()
    if values[is_number].nunique() > 1 and not is_number.all():
        raise InputError(
            f"{variable.column} holds numbers, and also '{values[~is_number].iloc[0]}'. Correct "
            f"that, or write C({variable.column}) if they are all names of groups."
        )
    return bool(is_number.all())


def _groups(variable: Variable, text: pd.Series) -> list[str]:
    groups = sorted(text.unique(), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name))
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"{variable.column} has {len(groups)} different values, and the limit for groups is "
            f"{MAX_GROUPS}. If they are numbers, use a formula such as 'sigma ~ {variable.column}'."
        )
    if variable.reference and variable.reference not in groups:
        raise InputError(
            f"{variable.column} is never '{variable.reference}'. It is {', '.join(groups)}."
        )
    return sorted(groups, key=lambda name: name != variable.reference)
