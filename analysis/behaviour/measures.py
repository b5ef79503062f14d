"""Each task's measure, with a row for every listener and condition."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields

import numpy as np
import pandas as pd
from scipy import stats

from ...data.trials.held_reports import HeldReport
from ...data.trials.responses import Responses
from ...stimuli.tasks import HELD_KEYS, ORDER, STREAM_REPORT, Task
from .detection import INTERVAL, Sensitivity, sensitivity, share_interval

WHO = ["participant", "task", "study"]
BUILD_UP_STEP_S = 0.25

DPRIME = [
    *["n_trials", *(each.name for each in fields(Sensitivity))],
    *["hits", "n_different", "false_alarms", "n_same"],
]
REPORTS = ["n_trials", "n_two", "share_two", "lower", "upper"]
BUILD_UP = ["time_s", "n_trials", "n_held", "share_two"]
THRESHOLDS = ["n_trials", "threshold_soa_s", "lower", "upper", "n_at_limit"]


@dataclass(frozen=True, eq=False)
class Measure:
    """`table` has the columns of WHO, then `conditions`, and then the measure's own."""

    table: pd.DataFrame
    conditions: list[str] = field(default_factory=list)

    @classmethod
    def none(cls, own: list[str]) -> "Measure":
        return cls(pd.DataFrame(columns=[*WHO, *own]))


def d_primes(responses: Responses | None) -> Measure:
    rows, conditions = _answers(responses, ORDER)
    if rows.empty:
        return Measure.none(DPRIME)
    different = rows.different.astype(int)
    counts = rows.assign(
        hits=rows.n_yes * different,
        n_different=rows.n_trials * different,
        false_alarms=rows.n_yes * (1 - different),
        n_same=rows.n_trials * (1 - different),
    )
    table = _summed(counts, conditions, ["n_trials", *DPRIME[-4:]])
    scores = [asdict(sensitivity(*cell)) for cell in table[DPRIME[-4:]].to_numpy().tolist()]
    return Measure(table.join(pd.DataFrame(scores))[[*WHO, *conditions, *DPRIME]], conditions)


def stream_reports(responses: Responses | None) -> Measure:
    rows, conditions = _answers(responses, STREAM_REPORT)
    if rows.empty:
        return Measure.none(REPORTS)
    table = _summed(rows.rename(columns={"n_yes": "n_two"}), conditions, ["n_trials", "n_two"])
    lower, upper = share_interval(table.n_two.to_numpy(), table.n_trials.to_numpy())
    shares = table.assign(share_two=table.n_two / table.n_trials, lower=lower, upper=upper)
    return Measure(shares, conditions)


def build_up(reports: Sequence[HeldReport]) -> Measure:
    """The share of "two" at each time, among the trials in which one key was held then."""
    if not reports:
        return Measure.none(BUILD_UP)
    labels = pd.DataFrame([report.condition for report in reports])
    conditions = list(labels)
    labels = labels.assign(
        participant=[report.participant for report in reports],
        task=str(HELD_KEYS),
        study=[report.run.study for report in reports],
    )
    parts = []
    for key, own in labels.groupby([*WHO, *conditions], dropna=False):
        chosen = [reports[index] for index in own.index]
        times_s = np.arange(0, min(report.tones.end_s for report in chosen), BUILD_UP_STEP_S)
        two = pd.DataFrame([report.p_two_at(times_s) for report in chosen])
        curve = dict(zip(BUILD_UP, (times_s, len(chosen), two.count(), two.mean()), strict=True))
        parts.append(pd.DataFrame(dict(zip([*WHO, *conditions], key, strict=True)) | curve))
    return Measure(pd.concat(parts, ignore_index=True), conditions)


def thresholds(settings: pd.DataFrame) -> Measure:
    """The geometric mean of the accepted onset intervals, with a t interval on their logs."""
    if settings.empty:
        return Measure.none(THRESHOLDS)
    conditions = [name for name in settings if name not in [*WHO, "threshold_soa_s"]]
    soa_s = settings.threshold_soa_s
    at_limit = np.isclose(soa_s, settings.fastest_soa_s) | np.isclose(soa_s, settings.slowest_soa_s)
    cells = settings.assign(log=np.log(soa_s), at_limit=at_limit).groupby(
        [*WHO, *conditions], dropna=False
    )
    n_trials, mean = cells.size(), cells.log.mean()
    margin = cells.log.sem() * stats.t.ppf(INTERVAL[1], n_trials - 1)
    columns = n_trials, *map(np.exp, (mean, mean - margin, mean + margin)), cells.at_limit.sum()
    return Measure(pd.concat(columns, axis=1, keys=THRESHOLDS).reset_index(), conditions)


def _answers(responses: Responses | None, task: Task) -> tuple[pd.DataFrame, list[str]]:
    if responses is None:
        return pd.DataFrame(), []
    rows = responses.rows[responses.rows.task == task]
    used = [name for name in responses.condition_columns if rows[name].notna().any()]
    named = rows.assign(task=str(task), study=rows.study_name)
    return named, [name for name in used if name not in ("different", *WHO)]


def _summed(rows: pd.DataFrame, conditions: list[str], counts: list[str]) -> pd.DataFrame:
    return rows.groupby([*WHO, *conditions], dropna=False)[counts].sum().reset_index()
