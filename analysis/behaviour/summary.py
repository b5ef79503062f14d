"""Everything that can be said about the answers without a model."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...data import bids
from ...data.io.results import Provenance
from ...data.trials.adjustments import read_adjustments
from ...data.trials.events import analysable, one_account
from ...data.trials.held_reports import read_held_reports
from ...data.trials.responses import NoAnswersError, Source, read_responses
from ...errors import InputError
from ...stimuli.tasks import ADJUST, HELD_KEYS, TASKS
from . import measures
from .measures import Measure
from .quality import quality_table


@dataclass(frozen=True, eq=False)
class Analysis:
    """A measure's table is empty where the data hold no trial of its task."""

    d_primes: Measure
    reports: Measure
    build_up: Measure
    thresholds: Measure
    quality: pd.DataFrame
    source: str
    simulated: bool
    notes: tuple[str, ...]
    provenance: Provenance

    @property
    def n_listeners(self) -> int:
        every = self.d_primes, self.reports, self.build_up, self.thresholds
        return len({name for measure in every for name in measure.table.participant})

    @property
    def flags(self) -> list[str]:
        flagged = self.quality[self.quality["flags"] != ""].to_dict("records")
        return [
            f"Flagged: {row['participant']} in {row['study']}: {row['flags']}." for row in flagged
        ]


def analyse(
    data: Source | Sequence[Source], coding: Mapping[str, str] | None = None, by: str | None = None
) -> Analysis:
    """Summarise datasets and trial tables. Sessions are pooled unless `by` is "session"."""
    sources = [data] if isinstance(data, Path | str | pd.DataFrame) else list(data)
    paths = [Path(each) for each in sources if not isinstance(each, pd.DataFrame)]
    datasets = [path for path in paths if path.is_dir()]
    if len({path.resolve() for path in datasets}) < len(datasets):
        raise InputError("a dataset is given twice. Give it only once.")

    tasks: dict[Path, set[str]] = {}
    digest = hashlib.sha256()
    for root in datasets:
        tasks[root] = set()
        for _, table in analysable(root, list(TASKS.values()), []):
            tasks[root] |= set(table.cells.trial_type)
            digest.update(table.sha256.encode())

    try:
        responses = read_responses(sources, coding, by)
        notes = list(responses.notes)
    except NoAnswersError as error:
        if not any(own & {HELD_KEYS, ADJUST} for own in tasks.values()):
            raise
        responses, notes = None, error.notes
    held = [read_held_reports(root, by) for root in datasets if HELD_KEYS in tasks[root]]
    notes += [note for each in held for note in each.notes]
    adjusted = [read_adjustments(r, notes, by) for r in datasets if ADJUST in tasks[r]]
    digest.update("".join(each.sha256 for each in held).encode())
    digest.update(responses.sha256.encode() if responses else b"")

    simulated = any(run.simulated for root in datasets for run in bids.find_runs(root))
    return Analysis(
        measures.d_primes(responses),
        measures.stream_reports(responses),
        measures.build_up([report for each in held for report in each.reports]),
        measures.thresholds(pd.concat([pd.DataFrame(), *adjusted], ignore_index=True)),
        quality_table(datasets),
        ", ".join(path.absolute().name for path in paths) or "a DataFrame",
        simulated or bool(responses and responses.simulated),
        one_account(notes, datasets, list(TASKS.values())),
        Provenance("analyse", {"answers": dict(coding or {}), "by": by}, None, digest.hexdigest()),
    )
