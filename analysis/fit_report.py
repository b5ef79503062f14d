"""A fit's files."""

from importlib.metadata import version
from pathlib import Path

import pandas as pd

from ..data.io.results import Provenance, result_folder
from ..data.io.tables import write_table
from ..data.trials.responses import GROUP
from ..data.trials.time_courses import n_trials_in
from ..stimuli.tasks import Task
from .fit import Fit
from .misfit import listener_p_values
from .plots import answers, parameters
from .reports.pages import write_page
from .sampling import N_CHAINS
from .verdict import headline

MAX_LISTENER_PANELS = 30


def write_fit(
    fit: Fit,
    folder: Path | str,
    truth: pd.DataFrame | None = None,
    provenance: Provenance | None = None,
) -> None:
    """Write parameters.csv, predictions.csv, posterior.nc and report.html.

    With the `truth` of simulated listeners, write that too and show it in the report.
    """
    with result_folder(folder, provenance or fit.provenance) as scratch:
        write_table(fit.parameters, scratch / "parameters.csv")
        write_table(fit.predictions, scratch / "predictions.csv")
        fit.to_arviz().to_netcdf(scratch / "posterior.nc", engine="h5netcdf")
        if truth is not None:
            write_table(truth, scratch / "truth.csv")
        _write_report(fit, truth, scratch / "report.html")


def _write_report(fit: Fit, truth: pd.DataFrame | None, path: Path) -> None:
    observer, cells = fit.likelihood.observer, fit.likelihood.cells
    recovered = None if truth is None else fit.parameters.merge(truth)
    write_page(
        "fit.html",
        path,
        fit=fit,
        provenance=fit.provenance,
        observer=observer,
        parameters=fit.likelihood.parameters,
        headline=headline(fit.findings),
        n_listeners=len(fit.responses.participants),
        n_trials=n_trials_in(fit.responses),
        n_chains=N_CHAINS,
        names=[GROUP] * fit.has_group + cells.names,
        estimates=_estimates(fit),
        ratios=fit.parameters[fit.parameters.parameter.str.endswith("_ratio")],
        tasks=[_task_section(fit, task) for task in fit.predictive.tasks],
        joint=parameters.joint_figure(fit),
        priors=parameters.prior_figure(fit),
        recovery=None
        if recovered is None
        else parameters.recovery_figure(recovered, observer.table_parameters),
        versions={name: version(name) for name in ("pymc", "nutpie", "arviz")},
    )


def _estimates(fit: Fit) -> dict[tuple[str, str], object]:
    """The rows of the parameter table, by listener's name and parameter."""
    table, n_parameters = fit.parameters, len(fit.likelihood.parameters)
    own = [name for name in fit.likelihood.cells.names for _ in range(n_parameters)]
    names = [GROUP] * (len(table) - len(own)) + own
    return {(name, row.parameter): row for name, row in zip(names, table.itertuples(), strict=True)}


def _task_section(fit: Fit, task: Task) -> dict[str, object]:
    layout = fit.predictive.layout(task)
    p_values = listener_p_values(fit.predictive, task, layout)
    shown = sorted(p_values.nsmallest(MAX_LISTENER_PANELS).index)
    return {
        "name": task,
        "by_condition": answers.by_condition_figure(fit.predictive, task),
        "by_listener": answers.by_listener_figure(fit.predictive, task, shown),
        "pooled_over": layout.others if layout.panel else [],
        "n_shown": len(shown),
        "n_listeners": len(p_values),
    }
