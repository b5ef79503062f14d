"""What is kept of each trial."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, Self

from ...stimuli.tasks import Task, get_task
from ...stimuli.trials import Condition

NO_KEY = "none"


class Phase(StrEnum):
    PRACTICE = "practice"
    MAIN = "main"
    CATCH = "catch"


class Status(StrEnum):
    """A trial that is not `OK` is kept, left out of analyses, and played again."""

    OK = "ok"
    DROPOUT = "dropout"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What happened in a trial. `bids.COLUMN_MEANINGS` explains each field."""

    onset: float | None
    duration: float | None
    status: Status = Status.OK
    response: str | None = None
    response_time: float | None = None
    key: str | None = None
    early_presses: int | None = None
    report_times_s: tuple[float, ...] = ()
    report_states: tuple[str, ...] = ()
    threshold_soa_s: float | None = None
    heard_soas_s: tuple[float, ...] = ()
    dropouts: int | None = None
    late_s: float | None = None
    sound_sha256: str | None = None


@dataclass(frozen=True, slots=True)
class TrialRecord:
    """`number` counts from 1 within the phase. `played` is from `bids.trial_columns`."""

    phase: Phase
    number: int
    condition: Condition
    played: Mapping[str, Any]
    expected: str | None
    outcome: Outcome

    @property
    def response(self) -> str | None:
        return self.outcome.response

    @property
    def task(self) -> Task:
        return get_task(self.played["trial_type"])

    def as_entry(self) -> dict[str, Any]:
        outcome = {k: v for k, v in _values(self.outcome).items() if v is not None and v != ()}
        timing = {"onset": self.outcome.onset, "duration": self.outcome.duration}
        return _values(self) | {"outcome": timing | outcome}

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> Self:
        values: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in entry["outcome"].items()
        }
        values["status"] = Status(values["status"])
        typed = {"phase": Phase(entry["phase"]), "outcome": Outcome(**values)}
        return cls(**{**entry, **typed})

    def as_row(self) -> dict[str, Any]:
        """The trial's row of an events file."""
        own = {"phase": self.phase, "trial_number": self.number, "expected": self.expected}
        return {**self.condition, **self.played, **own, **_values(self.outcome)}


def _values(record: Outcome | TrialRecord) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}
