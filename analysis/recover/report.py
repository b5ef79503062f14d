"""A recovery study's files."""

from pathlib import Path

import numpy as np

from ...data.io.results import result_folder
from ...data.io.tables import write_table
from ..checks.findings import caveat
from ..plots.calibration import precision_figure, ranks_figure
from ..plots.parameters import recovery_figure
from ..plots.power import power_figure
from ..reports.pages import write_page
from .result import NAMES, RecoveryResult


def write_recovery(recovery: RecoveryResult, folder: Path | str) -> None:
    """Write recovery.csv, coverage.csv, precision.csv and report.html."""
    main, from_prior = recovery.main, recovery.from_prior
    logs = {name: np.log(main[main.parameter == name][["value", "median"]]) for name in NAMES}
    with result_folder(folder, recovery.provenance) as scratch:
        write_table(recovery.rows, scratch / "recovery.csv")
        for name in "coverage", "precision", "power":
            if len(table := getattr(recovery, name)):
                write_table(table, scratch / f"{name}.csv")
        write_page(
            "recover.html",
            scratch / "report.html",
            caveat=caveat(simulated=True),
            recovery=recovery,
            provenance=recovery.provenance,
            r={name: own.corr().iloc[0, 1] for name, own in logs.items()},
            power=power_figure(recovery.forecasts) if recovery.forecasts else None,
            recovered=recovery_figure(main, recovery.clustering_parameters),
            precision=precision_figure(recovery.precision, main.iloc[0], recovery.aims),
            ranks=ranks_figure(from_prior, [*recovery.parameters.values()])
            if len(from_prior)
            else None,
        )
