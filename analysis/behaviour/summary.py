"""Everything that can be said about the answers without a model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ...data.io.results import Provenance
from ...data.trials import Data, Sources, read
from ...errors import InputError, suggestion
from ..checks.pooling import pooled_effects
from . import report
from .measures import Measure, Section
from .quality import flag_sentences, quality_table
from .tasks import SUMMARIES, summary_of


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The result of `analyse`.

    Attributes
    ----------
    data
        The trials.
    measures
        The measure of each task that has trials, under its file's name, such as ``"dprime"``.
    quality
        A row for each sitting, with its `flags`.
    pooled
        A sentence for each pooled column on which the answers clearly depend.
    """

    data: Data
    measures: Mapping[str, Measure]
    quality: pd.DataFrame
    pooled: list[str]
    provenance: Provenance

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `save` writes, under their files' names."""
        tables = {name: each.table for name, each in self.measures.items()}
        tables["quality"] = self.quality
        if len(self.data.left_out):
            tables["left_out"] = self.data.left_out
        marks = {"simulated": True} if self.data.simulated else {}
        return {name: table.assign(**marks) for name, table in tables.items()}

    @property
    def d_primes(self) -> Measure:
        return self._measure("dprime")

    @property
    def reports(self) -> Measure:
        return self._measure("reports")

    @property
    def build_up(self) -> Measure:
        return self._measure("buildup")

    @property
    def thresholds(self) -> Measure:
        return self._measure("thresholds")

    @property
    def n_listeners(self) -> int:
        return len(self.data.participants)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.data.notes

    @property
    def flags(self) -> list[str]:
        return flag_sentences(self.quality)

    @property
    def sections(self) -> list[Section]:
        return [section for measure in self.measures.values() for section in measure.sections()]

    def plot(
        self, measure: str | None = None, study: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw one measure of one study.

        Parameters
        ----------
        measure, study
            A key of `measures`, and a study's name. Needed only where there are several.
        ax
            The axes to draw on. By default, those of a new pyplot figure.
        """
        if measure is not None and measure not in self.measures:
            raise InputError(f"there is no '{measure}'. {suggestion(measure, self.measures)}")
        sections = self.sections
        chosen = [
            s for s in sections if measure in (None, s.summary.name) and study in (None, s.study)
        ]
        if len(chosen) != 1:
            choices = (f"plot({each.summary.name!r}, {each.study!r})" for each in sections)
            raise InputError(f"choose what to draw: {', '.join(choices)}.")
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(layout="constrained")[1]
        if chosen[0].figure(ax) is None:
            raise InputError("there are too many conditions to draw. Analyse a selection.")
        if self.data.simulated:
            ax.set_title(report.SIMULATED, loc="right", fontsize=9)
        return ax

    def save(self, folder: Path | str) -> None:
        """Write the tables, the figures and report.html."""
        report.write(folder, self.tables, self.sections, self, self.provenance)

    def _measure(self, name: str) -> Measure:
        """Empty where the data hold no trial of its task."""
        summary = next(each for each in SUMMARIES.values() if each.name == name)
        return self.measures.get(name) or Measure.none(summary)

    def __repr__(self) -> str:
        head = f"<Analysis of {self.n_listeners} listener(s): {', '.join(self.tables)}>"
        return "\n".join([head, *self.notes, *self.pooled, *self.flags])

    def _repr_html_(self) -> str:
        return report.for_notebook(self.sections, self)


def analyse(
    data: Sources,
    *,
    answers: Mapping[Any, str] | str | None = None,
    by: str | Iterable[str] | None = None,
    soa_s: float | None = None,
    distinct: bool = False,
    pilots: bool = False,
) -> Analysis:
    """Summarise answers without a model: shares, d′, build-up, thresholds and quality.

    Parameters
    ----------
    data, answers, soa_s, distinct, pilots
        As for `read`.
    by
        Columns of the trials or of participants.tsv to keep apart, beside the conditions.
        Sessions are pooled unless one of these is ``"session"``.

    Examples
    --------
    >>> stimulus = {"pattern": "ABA_", "df_st": [3, 9], "soa_s": 0.125, "n_cycles": 4}
    >>> counts = pd.DataFrame({"participant": "p1", **stimulus, "n_trials": 20, "n_two": [4, 17]})
    >>> analyse(counts).tables["reports"].share_two.tolist()
    [0.2, 0.85]
    """
    data = read(data, answers=answers, soa_s=soa_s, distinct=distinct, pilots=pilots)
    by = [by] if isinstance(by, str) else list(by or ())
    by = [name for name in by if name]
    measures = {}
    for task in sorted(data.tasks, key=[*SUMMARIES, *data.tasks].index):
        summary = summary_of(task)
        measures[summary.name] = Measure.of(summary, data.select(data.trials.task == task), by)
    return Analysis(
        data,
        measures,
        quality_table(data),
        pooled_effects(data, [*by, "study"]),
        Provenance("analyse", {**data.settings, "by": by}, None, data.sha256),
    )
