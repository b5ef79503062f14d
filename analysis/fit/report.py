"""A fit's report."""

from importlib.metadata import version
from pathlib import Path

from ...data.ids import GROUP
from ...model.population.structure import LKJ_ETA
from ...model.tasks import get_rule
from ...stimuli.tasks import Task
from ..checks.findings import headline
from ..checks.misfit import listener_p_values
from ..inference.convergence import N_CHAINS
from ..plots import answers, parameters
from ..reports.pages import write_page
from .result import FitResult

MAX_LISTENER_PANELS = 30


def write_report(fit: FitResult, folder: Path) -> None:
    observer, population = fit.group.observer, fit.group.population
    has_both = {"sigma", "alpha"} <= {each.name for each in population.free}
    write_page(
        "fit.html",
        folder / "report.html",
        fit=fit,
        provenance=fit.provenance,
        observer=observer,
        population=population,
        headline=headline(fit.findings),
        percent=f"{100 * fit.interval:g}%",
        n_chains=N_CHAINS,
        lkj_eta=LKJ_ETA,
        names=[GROUP] * population.is_group + population.names,
        symbols={each.name: each.symbol for each in population.parameters},
        scales={each.name: each.scale for each in population.parameters},
        estimates=_estimates(fit),
        ratios=fit.parameters[fit.parameters.parameter.str.endswith("_ratio")],
        tasks=[_task_section(fit, task) for task in fit.predictive.tasks],
        joint=parameters.joint_figure(fit.group) if has_both else None,
        priors=parameters.prior_figure(fit.group),
        recovery=None
        if fit.truth is None
        else parameters.recovery_figure(
            fit.parameters.merge(fit.truth), [p for p in population.free if p.shapes_clustering]
        ),
        versions={name: version(name) for name in ("pymc", "nutpie", "arviz")},
    )


def _estimates(fit: FitResult) -> dict[tuple[str, str], object]:
    """The rows of the parameter table, by listener's name and parameter."""
    table, population = fit.parameters, fit.group.population
    own = [name for name in population.names for _ in population.free]
    names = [GROUP] * (len(table) - len(own)) + own
    return {(name, row.parameter): row for name, row in zip(names, table.itertuples(), strict=True)}


def _task_section(fit: FitResult, task: Task) -> dict[str, object]:
    layout = fit.predictive.layout(task)
    p_values = listener_p_values(fit.predictive, task, layout)
    shown = sorted(p_values.nsmallest(MAX_LISTENER_PANELS).index)
    return {
        "name": task,
        "methods": get_rule(task).methods(fit.group.observer),
        "by_condition": answers.by_condition_figure(fit.predictive, task),
        "by_listener": answers.by_listener_figure(fit.predictive, task, shown),
        "pooled_over": layout.others if layout.panel else [],
        "n_shown": len(shown),
        "n_listeners": len(p_values),
    }
