"""Sensitivity to the order of tones."""

from dataclasses import asdict, fields

import pandas as pd

from ....data.trials import Data
from ....stimuli.tasks import ORDER
from ..detection import Sensitivity, sensitivity
from .base import Rise, Shown, TaskSummary

_COUNTS = "hits", "n_different", "false_alarms", "n_same"


class DPrimes(TaskSummary):
    task, name, title = ORDER, "dprime", "Order judgements"
    caption = (
        "Mean d′ with its standard deviation over listeners, as in figure 4 of Larigaldie and "
        "Beierholm. Dots are listeners. d′ is z(hits) − z(false alarms), where a hit is "
        "“different” on a different trial. A rate of 0 or 1 is moved inwards by half a trial."
    )
    columns = "n_trials", *(each.name for each in fields(Sensitivity)), *_COUNTS
    shown = (
        Shown("d′", "d_prime"),
        Shown("Criterion", "criterion", "criterion_lower", "criterion_upper"),
    )
    spans = ("different",)

    def measure(self, data: Data, cells: pd.Series) -> pd.DataFrame:
        n, differed = data.trials.n_trials, _differed(data)
        said = data.trials.response == "different"
        kinds = said & differed, differed, said & ~differed, ~differed
        counts = pd.concat([n * kind for kind in kinds], axis=1, keys=_COUNTS).groupby(cells).sum()
        scores = [asdict(sensitivity(*cell)) for cell in counts.to_numpy().tolist()]
        table = counts.join(pd.DataFrame(scores, counts.index))
        return table.assign(n_trials=counts.n_different + counts.n_same)

    def rise(self, data: Data) -> Rise:
        return Rise(_differed(data).astype(float), [])

    def cautions(self, table: pd.DataFrame) -> list[str]:
        n_lacking = table.d_prime.isna().sum()
        text = f"{n_lacking} of {len(table)} rows have no d′, for lack of same or different trials."
        return [text] if n_lacking else []


def _differed(data: Data) -> pd.Series:
    return data.trials.stimulus.map(pd.Series([trial.different for trial in data.stimuli]))


SUMMARY = DPrimes()
