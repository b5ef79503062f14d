"""Running one participant."""

import datetime
import logging
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.bids.dataset import Dataset
from ..data.bids.recorder import Sitting, open_recorder
from ..data.calibrations import find_calibration
from ..data.io.durable import replacing
from ..data.io.tables import read_table, write_table
from ..data.study import Study, describe
from ..errors import InputError, located
from ..parallel import track
from ..stimuli.tasks import TASKS
from .builtin import study_for_dataset
from .level import OutputLevel
from .loop import Summary, run_sitting
from .rig_settings import Rig
from .schedule import derived_seed
from .tasks import presentation_of

STALE_CALIBRATION_DAYS = 180

log = logging.getLogger("unbraid")


def run(
    study: Study | Path | str,
    participant: str,
    data: Path | str,
    *,
    session: str | None = None,
    pilot: bool = False,
    simulate: bool = False,
    seed: int = 0,
    rig: Rig | None = None,
) -> Summary:
    """Run or resume a sitting, and add it to the dataset in the folder `data`.

    A `pilot` is short, needs no calibration, and is left out of analyses. With `simulate`, a model
    listener drawn from the prior takes part.
    """
    sitting = Sitting(participant, session, pilot, seed)
    dataset = Dataset(Path(data), simulated=simulate)
    dataset.check()
    study = study_for_dataset(study, dataset.root)
    if simulate:
        return _run_model(dataset, study, sitting)
    return _run_person(dataset, study, sitting, rig or Rig())


def _run_person(dataset: Dataset, study: Study, sitting: Sitting, rig: Rig) -> Summary:
    from .rig.audio import Player, find_device
    from .rig.hardware import open_desk
    from .rig.participant import Participant

    named = find_device(rig.device).name if rig.device else None
    calibration = find_calibration(named, rig.headphones)
    if calibration is None and not sitting.pilot:
        raise InputError(
            "this device and these headphones have no calibration. Run `unbraid calibrate`, or "
            "add --pilot to try the study at a low fixed level."
        )
    if (name := calibration.device if calibration else named) is None:
        raise InputError("name the sound device with --device. `unbraid check` lists them.")
    device, level = find_device(name), OutputLevel(calibration, rig.ceiling_db_spl)
    _check_levels(study, level)
    # An adaptive procedure builds its prediction table now, before the window opens.
    presentation_of(study.task).procedure(study, sitting.seed)
    _announce(study, level, device.name)
    with (
        open_recorder(dataset, study, sitting) as recorder,
        closing(Player(device, study.sound.sample_rate_hz, rig.latency_s, level)) as player,
        open_desk(player, study.sitting, rig.full_screen, rig.screen) as desk,
    ):
        return run_sitting(recorder, Participant(study, player, desk))


def _check_levels(study: Study, level: OutputLevel) -> None:
    """Find a sound that would be refused now, and not halfway through the sitting."""
    for condition in track([*study.conditions, *study.easy], "Checking levels"):
        values = ", ".join(f"{name} {value}" for name, value in describe(condition).items())
        with located(f"{study.name} ({values})"):
            for tones in condition.examples().values():
                level.check(level.render((tones,), study.sound, study.sitting.level_db_spl))


def _announce(study: Study, level: OutputLevel, device: str) -> None:
    if (calibration := level.calibration) is None:
        log.info(f"{device} is not calibrated: this pilot plays at a low fixed level.")
        return
    log.info(
        f"{study.sitting.level_db_spl:g} dB SPL through {device} and {calibration.headphones}, "
        f"calibrated on {calibration.date} with the volume at: {calibration.volume_setting}."
    )
    if (age_days := (datetime.date.today() - calibration.date).days) > STALE_CALIBRATION_DAYS:
        log.warning(f"Caution: that calibration is {age_days} days old. Measure again soon.")


def _run_model(dataset: Dataset, study: Study, sitting: Sitting) -> Summary:
    # Imported here, so that a person's sitting never waits for the compiler.
    from ..model.listener import draw_cohort, truth_table
    from ..model.observers import GAUSSIAN
    from .simulated_participant import SimulatedParticipant

    # All parameters are drawn, so that an id is the same listener in every study.
    rng = np.random.default_rng(derived_seed(sitting.seed, sitting.participant))
    [listener] = draw_cohort(GAUSSIAN, set(TASKS.values()), 1, {}, rng).values()
    with open_recorder(dataset, study, sitting) as recorder:
        dataset.admit(sitting.participant, study.name)
        _add_truth(dataset, truth_table({sitting.participant: listener}))
        return run_sitting(recorder, SimulatedParticipant(listener, study.sitting))


def _add_truth(dataset: Dataset, own: pd.DataFrame) -> None:
    path = dataset.root / "truth.csv"
    with dataset.shared_lock():
        known = read_table(path, own.columns).cells if path.exists() else own.iloc[:0]
        earlier = known[known.participant.isin(own.participant)].merge(own, on="parameter")
        if not np.allclose(earlier.value_x.astype(float), earlier.value_y):
            raise InputError(
                f"{path} has another listener with this id. Choose a new id, or its own --seed."
            )
        if earlier.empty:
            with replacing(path) as draft:
                write_table(pd.concat([known, own]), draft)
