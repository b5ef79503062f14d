"""The model and the sampling of a fit, with the paper's choices told apart from unbraid's."""

from ...model.observers import ADAPTING, FADING, GAUSSIAN, TRACKING, Observer
from ...model.parameters import Parameter
from ...model.population.structure import LKJ_ETA, Population
from ...model.tasks import get_rule
from ...model.tasks.base import ResponseRule
from ...stimuli.wording import counted, listed, number, quoted
from ..fit.result import FitResult
from ..inference.convergence import N_CHAINS
from ..inference.intervals import percent
from .text import Gap, Paragraph

_PAPER = "(Larigaldie & Beierholm, n.d.; see also Larigaldie et al., 2025)"
# What a sentence says of each of these parameters, if the fit has it.
_FURTHER_RULES = {
    "stickiness": "Where one report followed another, the stickiness was added to the log odds of "
    "giving the same answer again.",
    "overdispersion": "Counts of reports whose order was unknown were beta-binomial, and the "
    "overdispersion was the correlation between two of a count's answers.",
    "lapse": "A lapse rate mixed in guesses.",
}


def model_paragraphs(fit: FitResult) -> list[Paragraph]:
    return [_observer(fit), _responses(fit), _priors(fit), _sampling(fit)]


def _observer(fit: FitResult) -> Paragraph:
    observer, population = fit.group.observer, fit.group.population
    who = counted(len(population.people), "simulated " * fit.simulated + "listener")
    paragraph = [
        f"We fitted {counted(fit.data.n_trials, 'trial')} from {who} with unbraid "
        f"{fit.provenance.unbraid_version}, using the {quoted(observer.name)} observer: "
        f"{observer.summary}.",
        _credit(observer),
        "The parameter σ sets how fast a source may change in pitch, and α the readiness to hear a "
        "new source. Measuring pitch in semitones and time in seconds, and scoring a new source "
        "as a tone at rest, are unbraid's choices.",
    ]
    if cues := [quoted(each.cue) for each in population.parameters if each.cue]:
        paragraph.append(
            f"Each further cue ({listed(cues)}) had its own σ, and a step was the root of the "
            "summed squares of its changes, each over its σ."
        )
    if ignored := fit.settings.get("ignore_cues"):
        paragraph.append(f"The model ignored differences in {listed(map(quoted, ignored))}.")
    return paragraph


def _credit(observer: Observer) -> str:
    if observer == GAUSSIAN:
        return (
            "Its Chinese-restaurant prior (Aldous, 1985) and its Gaussian term are those of the "
            f"published model {_PAPER}."
        )
    whose = "unbraid's" if observer in (ADAPTING, FADING, TRACKING) else "our own"
    return (
        f"This observer is {whose} variant of a published model {_PAPER}, which has a "
        "Chinese-restaurant prior (Aldous, 1985) and a Gaussian term on pitch velocity. All "
        f"departures from that are {whose}."
    )


def _responses(fit: FitResult) -> Paragraph:
    observer, names = fit.group.observer, [each.name for each in fit.group.population.parameters]
    paragraph: Paragraph = []
    rules = [get_rule(task) for task in fit.data.tasks]
    for rule in rules:
        paragraph.append(rule.methods(observer))
        if type(rule).methods is ResponseRule.methods:
            paragraph.append(Gap(f"the response rule of the task {quoted(rule.task)}"))
    paragraph += [text for name, text in _FURTHER_RULES.items() if name in names]
    whose = {"unbraid's" if type(r).__module__.startswith("unbraid.") else "our own" for r in rules}
    how = "were exact sums" if observer.is_exact else "came from a particle filter"
    return [
        *dict.fromkeys(paragraph),
        f"These response rules are {listed(sorted(whose), 'or')}, and not the published model's.",
        f"The clustering's probabilities {how} on a grid of parameters, and were interpolated by "
        f"cubic splines (largest error found off the grid: {fit.table_error:.3f}).",
    ]


def _priors(fit: FitResult) -> Paragraph:
    population = fit.group.population
    if population.is_group:
        priors = "; ".join(map(_group_prior, population.free))
        paragraph = [
            "Listeners' parameters were normally distributed on the scales that follow, with "
            "normal priors on the group means and gamma priors of shape 2 on the standard "
            f"deviations: {priors}."
        ]
    else:
        own = (f"{_on_scale(p, p.symbol)} ~ {_normal(p, p.listener_sd)}" for p in population.free)
        paragraph = [f"The priors were {listed(own)}."]
    paragraph.append("These priors are not part of the published model.")
    for each in population.parameters:
        if each.fixed is not None:
            value = f"{number(each.fixed)} {each.unit}".strip()
            paragraph.append(f"The value of {each.symbol} was fixed at {value}.")
    paragraph += _formulas(population)
    if accepted := fit.settings.get("accept"):
        paragraph.append(
            f"The values of {listed(accepted)} were taken as given, with no check for outliers or "
            "placeholders."
        )
    if population.correlated:
        paragraph.append(
            "A person's deviations from the group were correlated, with an "
            f"LKJ({number(LKJ_ETA)}) prior (Lewandowski et al., 2009)."
        )
    elif population.is_group:
        paragraph.append("A person's deviations from the group were independent.")
    if added := fit.settings.get("added_to_model"):
        paragraph += [
            f"We added these terms to the model: {', '.join(added)}.",
            Gap("what they are"),
        ]
    return paragraph


def _formulas(population: Population) -> Paragraph:
    paragraph = []
    for each in (each for each in population.free if each.name in population.designs):
        design = population.designs[each.name]
        centred = [f"{name} centred at {number(mean, 3)}" for name, mean in design.means.items()]
        paragraph.append(
            f"The formula for {_on_scale(each, each.symbol)} was {quoted(design.formula.text)}"
            + f", with {listed(centred)}" * bool(centred)
            + "."
        )
        paragraph += [
            f"The square of {variable.column} was of its distance from that mean."
            for variable in design.squared_from
        ]
        paragraph.append(
            f"Its orthonormal contrasts had N(0, {number(each.shift_sd, 3)}²) priors"
            + ", with each numeric predictor scaled to an SD of 0.71" * bool(design.means)
            + "."
        )
    names = {each.name for each in population.parameters}
    if slopes := [name for name in population.deviations.names if name not in names]:
        paragraph.append(
            f"Effects within people ({', '.join(slopes)}) varied between them, by an SD with half "
            "of the parameter's prior mean."
        )
    return paragraph


def _group_prior(parameter: Parameter) -> str:
    mean = f"mean ~ {_normal(parameter, parameter.centre_sd)}"
    spread = f"SD with prior mean {number(parameter.spread, 3)}"
    spread = "the same for all listeners" if parameter.shared else spread
    return f"{_on_scale(parameter, parameter.symbol)}, {mean} and {spread}"


def _normal(parameter: Parameter, sd: float) -> str:
    return f"N({_on_scale(parameter, number(parameter.centre, 3))}, {number(sd, 3)}²)"


def _on_scale(parameter: Parameter, what: str) -> str:
    return what if parameter.scale == "linear" else f"{parameter.scale} {what}"


def _sampling(fit: FitResult) -> Paragraph:
    sampler, attempt = fit.trace["sample_stats"].attrs, fit.convergence.attempt
    pymc = f"PyMC {sampler.get('pymc_version', '')}".strip()
    return [
        f"The model was built in {pymc} and sampled by NUTS ({sampler['inference_library']} "
        f"{sampler['inference_library_version']}), in {N_CHAINS} chains of {attempt.draws:,} draws "
        f"after {attempt.tune:,} tuning steps and with a target acceptance rate of "
        f"{number(attempt.target_accept)} (Abril-Pla et al., 2023; Hoffman & Gelman, 2014).",
        "Short pilot runs, whose draws were discarded, chose the sampler's coordinates."
        * (sampler["inference_library"] == "nutpie"),
        f"The worst rank-normalised diagnostics (Vehtari et al., 2021) were {fit.convergence}"
        + ", so the chains had not converged" * (not fit.converged)
        + ".",
        f"We report posterior medians and central {percent(fit.interval)} credible intervals.",
    ]
