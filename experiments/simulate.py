"""Model listeners do a study."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from ..data.bids.dataset import Dataset
from ..data.bids.recorder import Sitting, open_recorder
from ..data.io.results import Provenance, result_folder
from ..data.io.tables import write_table
from ..data.study import Study
from ..data.study.builtin import load_study
from ..data.trials import Data, read
from ..model.listener import ModelListener
from ..model.observers import Observer, get_observer
from ..model.population.cohorts import draw_cohort, truth_table
from ..parallel import track
from .loop import run_sitting
from .simulated_participant import SimulatedParticipant


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Simulated listeners who have been drawn, and who sit through the study when asked."""

    study: Study
    cohort: dict[str, ModelListener]
    provenance: Provenance

    @property
    def truth(self) -> pd.DataFrame:
        """The parameters that make the answers."""
        return truth_table(self.cohort)

    @cached_property
    def data(self) -> Data:
        """The trials, exactly as `read` gives them from the dataset that `save` writes."""
        with TemporaryDirectory() as scratch:
            self.save(folder := Path(scratch, "simulated"))
            return read(folder)

    def save(self, folder: Path | str) -> None:
        """Write a dataset, with truth.csv."""
        study, seed = self.study, self.provenance.seed or 0
        with result_folder(folder, self.provenance) as root:
            dataset = Dataset(root, simulated=True, sync=False)
            for participant, listener in track(self.cohort.items(), "Simulating listeners"):
                with open_recorder(dataset, study, Sitting(participant, seed=seed)) as recorder:
                    run_sitting(recorder, SimulatedParticipant(listener, study.sitting))
            write_table(self.truth, root / "truth.csv")

    def __repr__(self) -> str:
        return f"<{len(self.cohort)} simulated listener(s) of {self.study.name}>"


def simulate(
    study: Study | Path | str,
    *,
    participants: int = 10,
    sigma: float | None = None,
    alpha: float | None = None,
    centres: Mapping[str, float] | None = None,
    spread: float = 1.0,
    observer: str | Observer = "gaussian",
    seed: int = 0,
) -> Simulation:
    """Have model listeners do a study.

    Parameters
    ----------
    study
        A built-in study's name, a study file, or a `Study`.
    sigma, alpha, centres
        The group's σ in semitones per second, its α, and any other centres by name.
    spread
        Scales how much listeners differ. At 0 they are all alike.

    Examples
    --------
    >>> simulate("galloping", participants=6, sigma=40).save("cohort")  # doctest: +SKIP
    """
    study, observer = load_study(study), get_observer(observer)
    given = {name: v for name, v in {"sigma": sigma, "alpha": alpha}.items() if v is not None}
    centres, rng = given | dict(centres or {}), np.random.default_rng(seed)
    cohort = draw_cohort(observer, [study.task], participants, centres, rng, spread)
    settings = {
        "study": study.name,
        "participants": participants,
        "centres": centres,
        "spread": spread,
        "observer": observer.name,
    }
    return Simulation(study, cohort, Provenance("simulate", settings, seed, study.sha256))
