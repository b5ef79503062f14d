"""Model listeners do a study."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import bids
from ..data.results import Provenance, result_folder
from ..data.study import Study
from ..data.tables import write_table
from ..model.listener import draw_cohort, truth_table
from ..model.observers import Observer, get_observer
from ..parallel import track
from .builtin import load_study

PAUSE_S = 1.0


def simulate(
    study: Study | Path | str,
    folder: Path | str,
    participants: int = 10,
    centres: Mapping[str, float] | None = None,
    spread: float = 1.0,
    observer: str | Observer = "gaussian",
    seed: int = 0,
) -> pd.DataFrame:
    """Write a dataset of simulated listeners, and return their true parameters.

    `centres` sets the group's centre by parameter name, as in ``{"sigma": 40}``. `spread` scales
    the differences between listeners; at 0 they are all alike.
    """
    study, observer, centres = load_study(study), get_observer(observer), dict(centres or {})
    rng = np.random.default_rng(seed)
    cohort = draw_cohort(observer, {study.task}, participants, centres, rng, spread)
    settings = {
        "study": study.name,
        "participants": participants,
        "centres": centres,
        "spread": spread,
        "observer": observer.name,
    }
    with result_folder(folder, Provenance("simulate", settings, seed, study.sha256)) as root:
        for participant, listener in track(cohort.items(), "Simulating listeners"):
            rows, onset_s = [], 0.0
            for condition, trial in study.trials(rng):
                duration_s = sum(tones.end_s + PAUSE_S for tones in trial.sequences) - PAUSE_S
                timing = {"onset": round(onset_s, 6), "duration": round(duration_s, 6)}
                played = bids.trial_columns(root, trial)
                rows.append(timing | condition | played | {"response": listener.answer(trial, rng)})
                onset_s += duration_s + PAUSE_S
            bids.write_run(root, participant, study, rows, simulated=True)
        bids.write_description(root, study.name, list(cohort), simulated=True)
        (root / "sourcedata" / "study.toml").write_text(study.text, encoding="utf-8")
        write_table(truth := truth_table(cohort), root / "truth.csv")
    return truth
