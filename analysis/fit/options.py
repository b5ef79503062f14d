"""From a fit's options to the likelihood that it samples."""

import json
import tomllib
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...data.io.results import RECORD
from ...data.io.text import decode, read_bytes
from ...data.trials import Data
from ...errors import InputError, located, suggestion
from ...model.cues import without_cues
from ...model.fittable import cues_in
from ...model.observers import GAUSSIAN, Observer
from ...model.population.design import as_text, in_natural_order
from ...model.population.formulas import Formula, Variable, parse_formula
from ...model.population.priors import Priors, with_priors
from ...model.population.structure import Population
from ...model.tasks import assumed_in, get_rule, parameters_of, why_not_fitted
from ...model.tasks.carry_over import LAST_SIGN
from ...stimuli.trials import Trial
from ..inference.arrangement import arrange
from ..inference.likelihood import Likelihood
from ..private_labels import with_neutral_labels
from .order import carry_over_for, with_last_answers


def as_list(given: str | Collection[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def fitted_trials(
    data: Data,
    ignore_cues: Sequence[str] = (),
    named: Collection[str] = (),
    observers: Collection[Observer] = (GAUSSIAN,),
) -> Data:
    """The trials that can be fitted. The others are counted as left out, with the reason.

    `named` are the columns that the model uses, whose values may therefore be saved with it.
    """
    data = with_last_answers(with_neutral_labels(data, named))
    if ignore_cues:
        known = cues_in(data.stimuli)
        for cue in set(ignore_cues) - set(known):
            hint = suggestion(cue, known) if known else "They differ in pitch alone."
            raise InputError(f"{data.source}: the tones do not differ in '{cue}'. {hint}")
        data = replace(data, stimuli=ignoring(ignore_cues, data.stimuli))
    while unusable := _first_unusable(data, observers):
        reason, is_other = unusable
        if is_other.all():
            raise InputError(
                f"{data.source}: σ and α cannot be fitted to these trials, since {reason}. "
                "`unbraid analyse` describes the answers without a model."
            )
        data = data.select(~is_other, reason)
    return data


def _first_unusable(data: Data, observers: Collection[Observer]) -> tuple[str, pd.Series] | None:
    """A reason why a fit cannot use some of the trials, and which those are."""
    trials = data.trials
    for observer in observers:
        reasons = trials.stimulus.map(
            pd.Series([why_not_fitted(t, observer) for t in data.stimuli])
        )
        if len(given := reasons.dropna()):
            return given.iloc[0], reasons == given.iloc[0]
    known = [get_rule(trial.task).answers_of(trial) for trial in data.stimuli]
    pairs = trials[["stimulus", "response"]].dropna().drop_duplicates().to_numpy()
    for answer in (answer for at, answer in pairs if answer not in known[at]):
        is_known = trials.stimulus.map(pd.Series([answer in own for own in known]))
        return f"the model has no answer '{answer}'", (trials.response == answer) & ~is_known
    return None


def ignoring(cues: Sequence[str], trials: Sequence[Trial]) -> list[Trial]:
    """The trials as they are for a listener who is deaf to `cues`."""
    return [
        replace(trial, sequences=tuple(without_cues(tones, cues) for tones in trial.sequences))
        for trial in trials
    ]


def read_priors(priors: Priors | Path | str | None) -> Priors:
    """Priors as given, or from a TOML file with one section for each parameter."""
    if priors is None or isinstance(priors, Mapping):
        return priors or {}
    content = read_bytes(Path(priors), limit_mb=1)
    with located(priors):
        try:
            document = tomllib.loads("\n".join(decode(content).replace("\xa0", " ").splitlines()))
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{error}. Priors are in TOML: use decimal points, and [sigma] before its keys."
            ) from None
        if not document:
            raise InputError("the file is empty. Write a section such as [sigma], and its keys.")
    return document


def all_formulas(
    data: Data, formulas: Sequence[str], by: Sequence[str], shifted: Sequence[str]
) -> list[Formula]:
    """The user's own formulas, with the crossed groups of `by` added to those of `shifted`."""
    parsed = [*map(parse_formula, formulas)]
    for column in by:
        data.groups(column)  # refuses a missing group in plain words
        if "`" in column:
            raise InputError(f"the column name '{column}' cannot hold a backtick. Rename it.")
    crossed = " * ".join(Variable(column, "C").text for column in dict.fromkeys(by))
    for name in shifted if by else ():
        own = next((each for each in parsed if each.parameter == name), None)
        parsed = [each for each in parsed if each is not own]
        parsed.append(parse_formula(f"{own.text} + {crossed}" if own else f"{name} ~ {crossed}"))
    references = _planned_references(data)
    return [each.with_references(references) for each in parsed] if references else parsed


def _planned_references(data: Data) -> dict[str, str]:
    """The first group that `simulate` was given, for each column where it does not sort first.

    The simulated effects are counted from that group, so a fit counts from it too.
    """
    planned = dict(data.settings.get("planned_groups", {}))
    for folder in data.paths if data.simulated else ():
        with suppress(OSError, ValueError, KeyError):  # a table, or a dataset with no groups
            planned = json.loads((folder / RECORD).read_bytes())["settings"]["groups"] | planned
    references = {}
    for column in set(planned) & set(data.participants):
        present = in_natural_order(as_text(data.column(column).dropna()).unique())
        if (first := planned[column][0].lower()) in present[1:]:
            references[column] = first
    return references


def likelihood_for(
    data: Data,
    observer: Observer,
    formulas: Sequence[str] = (),
    by: Sequence[str] = (),
    priors: Priors | None = None,
    shared: Collection[str] = (),
    fixed: Mapping[str, float] | None = None,
    correlated: bool | None = None,
) -> Likelihood:
    """`shared` names parameters, or effects within people such as "sigma:session"."""
    effects = [name for name in shared if ":" in name]
    whole = [name for name in shared if name not in effects]
    carry_over, fixed = carry_over_for(data, fixed)
    parameters = (
        *parameters_of(observer, data.tasks, cues_in(data.stimuli, observer)),
        *carry_over,
    )
    parameters = with_priors(parameters, shared=observer.shared_in_fits)
    named = {parse_formula(text).parameter for text in formulas}
    asked_for = {name.strip().lower() for name in (*named, *(priors or {}), *whole)}
    unheard = observer.unheard([tones for trial in data.stimuli for tones in trial.sequences])
    assumed = assumed_in(data.stimuli) | {p.name: p.centre for p in parameters if p.name in unheard}
    assumed = {k: v for k, v in assumed.items() if k not in asked_for}
    parameters = with_priors(with_priors(parameters, fixed=assumed), priors, whole, fixed)
    held = {each.name for each in parameters if each.fixed is not None}
    shifted = ["sigma", "alpha", *(each.name for each in parameters if each.cue)]
    parsed = all_formulas(data, formulas, by, shifted)
    parsed = [each for each in parsed if each.parameter not in held - named]
    if by and held.issuperset(shifted):
        raise InputError(
            "--by shifts σ and α, but they are fixed. Use --formula for another parameter."
        )
    for column in {variable.column for each in parsed for variable in each.variables}:
        if data.resolve(column) in ("stimulus", "n_trials", "counted", LAST_SIGN):
            raise InputError(
                f"{column} cannot be a term, since it only numbers or counts the trials."
            )
    trials, listeners, conditions = arrange(data, parsed, parameters)
    population = Population(parameters, listeners, parsed, effects, correlated)
    return Likelihood(trials, conditions, population, observer)
