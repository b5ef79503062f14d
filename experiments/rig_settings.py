"""The settings of a rig, which belong to the room and not to the study."""

from dataclasses import dataclass

from .level import DEFAULT_CEILING_DB_SPL


@dataclass(frozen=True)
class Rig:
    """`device` and `headphones` may be left out while only one calibration fits."""

    device: str | None = None
    headphones: str | None = None
    ceiling_db_spl: float = DEFAULT_CEILING_DB_SPL
    latency_s: float = 0.1
    full_screen: bool = True
    screen: int = 0
