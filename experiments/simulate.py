"""Model listeners do a study."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.bids.dataset import Dataset
from ..data.bids.recorder import Sitting, open_recorder
from ..data.io.results import Provenance, result_folder
from ..data.io.tables import write_table
from ..data.study import Study
from ..model.listener import draw_cohort, truth_table
from ..model.observers import Observer, get_observer
from ..parallel import track
from .builtin import load_study
from .loop import run_sitting
from .simulated_participant import SimulatedParticipant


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
        dataset = Dataset(root, simulated=True, sync=False)
        for participant, listener in track(cohort.items(), "Simulating listeners"):
            with open_recorder(dataset, study, Sitting(participant, seed=seed)) as recorder:
                run_sitting(recorder, SimulatedParticipant(listener, study.sitting))
        write_table(truth := truth_table(cohort), root / "truth.csv")
    return truth
