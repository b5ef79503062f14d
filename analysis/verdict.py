"""What a reader must know before trusting a fit, in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..model.parameters import Parameter
from ..model.table import TABLE_TOLERANCE
from ..stimuli.tones import Floats
from .information import fisher_information, on_a_ridge, own_errors
from .likelihood import Likelihood
from .misfit import find_misfit
from .predictive import Predictive
from .sampling import MAX_R_HAT, MIN_ESS, Convergence

MAX_SHARE_PAST_EDGE = 0.025
# A parameter is pinned down if a listener's answers at least halve its prior SD.
PINNED_SHARE_OF_PRIOR = 0.5


@dataclass(frozen=True)
class Finding:
    check: Literal["convergence", "table", "edge", "design", "misfit", "result"]
    level: Literal["ok", "caution", "failure"]
    title: str
    text: str
    details: list[str] = field(default_factory=list)


def judge(
    likelihood: Likelihood, scaled: Floats, convergence: Convergence, predictive: Predictive
) -> list[Finding]:
    """All findings, worst first, from draws shaped (draws, listeners, parameters)."""
    findings = [
        _convergence(convergence),
        *_misfit(predictive),
        *design_findings(likelihood, np.median(scaled, axis=0)),
        *_unused_cues(likelihood),
        *_edges(likelihood, scaled),
        _table(likelihood, np.median(scaled, axis=0)),
    ]
    return worst_first(findings)


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: ["failure", "caution", "ok"].index(each.level))


def headline(findings: Sequence[Finding]) -> str:
    if findings[0].level == "failure":
        return "Do not use these numbers: the chains have not converged."
    if n_cautions := sum(each.level == "caution" for each in findings):
        return f"The fit converged, with {n_cautions} caution{'s' * (n_cautions > 1)}."
    return "The fit converged and passed every check."


def design_findings(likelihood: Likelihood, scaled: Floats) -> list[Finding]:
    """Whether the design can measure listeners with these (listeners, parameters) values."""
    information, parameters = fisher_information(likelihood, scaled), likelihood.parameters
    findings = []
    if on_a_ridge(information, parameters):
        text = (
            "A change in one can be undone by a change in the other, so the priors decide where "
            "they end up. Vary both the separation and the length of the sequences."
        )
        findings.append(Finding("design", "caution", "This design cannot separate σ from α", text))
    errors = own_errors(information, parameters)
    for at, parameter in enumerate(likelihood.observer.table_parameters):
        loose = errors[:, at] > PINNED_SHARE_OF_PRIOR * parameter.listener_sd
        if loose.any():
            text = (
                f"For {_who(likelihood, loose)}, the listener's own answers do not halve the "
                f"prior uncertainty. Their {parameter.symbol} leans on the "
                f"{'group and the ' * (len(loose) > 1)}prior. More trials or conditions would help."
            )
            some = "" if loose.all() else " for every listener"
            title = f"This design cannot pin down {parameter.symbol}{some}"
            findings.append(Finding("design", "caution", title, text))
    text = "Each listener's own answers at least halve the prior uncertainty in both."
    return findings or [Finding("design", "ok", "The design pins down σ and α", text)]


def _convergence(convergence: Convergence) -> Finding:
    tries = f" on attempt {convergence.n_attempts}" if convergence.n_attempts > 1 else ""
    figures = f"The worst values{tries} were {convergence}."
    if convergence.converged:
        return Finding("convergence", "ok", "The chains converged", figures)
    text = (
        f"{figures} A usable fit needs R-hat ≤ {MAX_R_HAT}, ESS ≥ {MIN_ESS} and no divergences. "
        "Raise --draws, and look below for a listener who answers at random or in reverse."
    )
    return Finding("convergence", "failure", "The chains have not converged", text)


def _misfit(predictive: Predictive) -> Iterator[Finding]:
    for task in predictive.tasks:
        misfit = find_misfit(predictive, task)
        share = "Under 0.1%" if misfit.p_value < 0.001 else f"{misfit.p_value:.1%}"
        text = (
            f"{share} of studies simulated from the fit stray as far from it over all conditions."
        )
        if misfit.found:
            text += " Read σ and α as the model's best compromise."
            title = f"The model misfits the {task} trials"
            yield Finding("misfit", "caution", title, text, misfit.places)
        else:
            yield Finding("misfit", "ok", f"No misfit found in the {task} trials", text)


def _unused_cues(likelihood: Likelihood) -> Iterator[Finding]:
    for cue in "azimuth_deg", "level_db":
        asked = (
            each.tones.cue(cue)[min(map(min, each.groups)) :] for each in likelihood.cells.questions
        )
        if any(np.ptp(values) > 0 for values in asked):
            text = "The fit uses pitch alone, so any effect of that cue is absorbed by σ and α."
            yield Finding("design", "caution", f"The tones also differ in {cue}", text)


def _edges(likelihood: Likelihood, scaled: Floats) -> list[Finding]:
    findings = []
    for at, parameter in enumerate(likelihood.observer.table_parameters):
        low, high = parameter.to_scale(parameter.table_range)
        outside = (scaled[:, :, at] < low) | (scaled[:, :, at] > high)
        if (touching := outside.mean(axis=0) > MAX_SHARE_PAST_EDGE).any():
            text = (
                f"For {_who(likelihood, touching)}, over {MAX_SHARE_PAST_EDGE:.1%} of the "
                f"posterior lies outside {_range(parameter)}. Predictions are extrapolated there, "
                "so that end of the interval is not reliable."
            )
            title = f"The posterior of {parameter.symbol} touches the table's edge"
            findings.append(Finding("edge", "caution", title, text))
    ranges = "; ".join(map(_range, likelihood.observer.table_parameters))
    return findings or [Finding("edge", "ok", "The posterior lies inside the table", f"{ranges}.")]


def _table(likelihood: Likelihood, scaled: Floats) -> Finding:
    error = likelihood.table.error
    text = f"Off its grid, it missed fresh filter runs by at most {error:.3f} in probability."
    if error > TABLE_TOLERANCE:
        error = likelihood.table_error_at(scaled)
        text += f" At these listeners' own values, it missed by at most {error:.3f}."
    if error <= TABLE_TOLERANCE:
        return Finding("table", "ok", "The prediction table passed its check", text)
    text += f" The aim is {TABLE_TOLERANCE}. Long sequences can reach the limit on work."
    return Finding("table", "caution", "The prediction table is less exact than it should be", text)


def _range(parameter: Parameter) -> str:
    assert parameter.table_range
    low, high = parameter.table_range
    return f"{parameter.symbol} from {low:g} to {high:g} {parameter.unit}".strip()


def _who(likelihood: Likelihood, chosen: NDArray[np.bool_]) -> str:
    names = np.array(likelihood.cells.names)[np.flatnonzero(chosen)]
    if len(chosen) == 1:
        return str(names[0])
    shown = ", ".join(names[:10]) + (", …" if len(names) > 10 else "")
    return f"{len(names)} of {len(chosen)} listeners ({shown})"
