"""Keeping private labels out of a fit, whose files are shared more freely than its data."""

import logging
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from .._support.parallel import not_in_a_job
from ..data.bids import COLUMN_MEANINGS
from ..data.bids.names import is_plain_label
from ..data.stimulus_keys import stimulus_keys
from ..data.trials import Data
from ..data.trials.data import as_text
from ..errors import some

# No setting of a sound is this large, but phone numbers and dates written as numbers are.
MAX_QUANTITY = 10**6

log = logging.getLogger(__name__)
log.addFilter(not_in_a_job)


def with_neutral_labels(data: Data, named: Collection[str] = ()) -> Data:
    """Replace the values that only tell trials apart, such as dates, by label1, label2 and so on.

    The trials stay grouped as they were. The columns in `named`, which a formula uses, are left
    alone. What each label stands for is logged, and is not saved.
    """
    trials, sittings, notes = data.trials, data.sittings, data.notes
    asked = set(map(data.resolve, named))
    undeclared = [name for name in data.condition_columns if not is_declared(data, name)]
    for name in dict.fromkeys(name for name in ["session", *undeclared] if name not in asked):
        texts = as_text(trials[name])
        found = {*texts.dropna(), *(sittings.session if name == "session" else ())} - {""}
        if all(map(is_plain_label, found)):
            continue
        labels = {text: f"label{number}" for number, text in enumerate(sorted(found), 1)}
        trials = trials.assign(**{name: texts.replace(labels)})
        if name == "session":
            sittings = sittings.assign(session=sittings.session.replace(labels))
            for text in sorted(labels, key=len, reverse=True):  # notes name a dataset's files
                notes = tuple(note.replace(f"ses-{text}", f"ses-{labels[text]}") for note in notes)
        notes += (f"The values of {name} may be private, so the results number them instead.",)
        log.info("In %s, %s.", name, some(f"{new} is {old}" for old, new in labels.items()))
    return replace(data, trials=trials, sittings=sittings, notes=notes)


def is_declared(data: Data, name: str) -> bool:
    """Whether a condition column describes the design, and not the person or the occasion."""
    if name in {*COLUMN_MEANINGS, "study", "paradigm", "pattern"}:
        return True
    if data.trials.counted.any() and not stimulus_keys([name.removeprefix("target_")]):
        return False  # it became a condition only because it tells rows of counts apart
    if pd.api.types.is_numeric_dtype(values := data.trials[name]):
        return not (values.abs() >= MAX_QUANTITY).any()
    if len(data.participants) == 1:
        return True
    # Words that no two people share, such as an access code under `token`, are no design.
    return bool(data.trials.groupby(name).participant.nunique().max() > 1)
