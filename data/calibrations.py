"""Sound-meter measurements, kept with the computer and apart from any study or dataset."""

import datetime
import os
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import Field, ValidationError

from ..errors import InputError
from ..stimuli.quantities import Finite, Settings, explain
from .io.durable import write_whole

FullScale = Annotated[Finite, Field(ge=50, le=150)]


class Calibration(Settings):
    """`full_scale_db_spl` is what a full-scale 1 kHz sine would give, left and right."""

    device: str
    headphones: Annotated[str, Field(min_length=1)]
    date: datetime.date
    full_scale_db_spl: tuple[FullScale, FullScale]
    volume_setting: str


class _Store(Settings):
    format: Literal[1] = 1
    calibrations: tuple[Calibration, ...] = ()


def store_path() -> Path:
    folder = os.environ.get("UNBRAID_CONFIG") or platformdirs.user_config_dir("unbraid")
    return Path(folder) / "calibrations.json"


def current_calibrations() -> list[Calibration]:
    """The latest measurement of each device and pair of headphones."""
    return list({(each.device, each.headphones.casefold()): each for each in _all()}.values())


def save_calibration(calibration: Calibration) -> None:
    """Earlier measurements stay in the file, as the rig's history."""
    store = _Store(calibrations=(*_all(), calibration))
    write_whole(store_path(), store.model_dump_json(indent=2).encode())


def find_calibration(device: str | None, headphones: str | None) -> Calibration | None:
    """The one calibration that fits what is given, or None. Never a choice among several."""
    fitting = [
        each
        for each in current_calibrations()
        if device in (None, each.device)
        and (headphones is None or headphones.strip().casefold() == each.headphones.casefold())
    ]
    if len(fitting) > 1:
        options = "; ".join(f'--device "{c.device}" --headphones "{c.headphones}"' for c in fitting)
        raise InputError(f"several calibrations fit. Say which is plugged in: {options}.")
    return fitting[0] if fitting else None


def _all() -> tuple[Calibration, ...]:
    if not (path := store_path()).exists():
        return ()
    try:
        return _Store.model_validate_json(path.read_bytes()).calibrations
    except ValidationError as error:
        cause = "it is not JSON." if error.errors()[0]["type"] == "json_invalid" else explain(error)
        raise InputError(f"{path}: {cause} Remove it, and run `unbraid calibrate`.") from None
