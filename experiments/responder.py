"""Whoever responds in a sitting: a person at a rig, or a model listener."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..data.bids.records import Outcome
from ..stimuli.trials import Trial
from .screens import Screen


@dataclass(frozen=True)
class Turn:
    """One sound to be played, and what to show with it.

    `answer_of` maps keys to answers. `listen` shows while nothing is asked, and `question` while
    an answer is awaited. `seed` is for a model listener's chance, and `earlier` gives it its own
    answers to the main trials so far.
    """

    trial: Trial
    seed: int
    answer_of: Mapping[str, str]
    listen: Screen
    question: Screen
    earlier: Sequence[str] = ()


@dataclass(frozen=True)
class Package:
    """Where an adjustment stands: how many steps remain each way, and the silence to follow."""

    first: bool
    steps_faster: int
    steps_slower: int
    silence_s: float


@dataclass(frozen=True)
class Move:
    """What the listener did about a package. `steps` is positive for faster.

    `heard` is false if they accepted before it began, and so meant the package before it.
    """

    outcome: Outcome
    steps: int = 0
    accepted: bool = False
    heard: bool = True


class Responder(Protocol):
    """The ways of responding from which tasks are built."""

    def about(self) -> Mapping[str, Any]:
        """What the record should say about the listener or the rig."""

    def read(self, screen: Screen) -> bool:
        """Show a page, and play its picture's sound. False if the listener asks to pause."""

    def flash(self, screen: Screen) -> None:
        """Show feedback for a moment."""

    def answer(self, turn: Turn) -> Outcome:
        """Play a trial, and take one answer after it."""

    def hold(self, turn: Turn) -> Outcome:
        """Play a trial, and follow the keys held during it."""

    def adjust(self, turn: Turn, package: Package) -> Move:
        """Play one package of an adjustment, and its silence."""
