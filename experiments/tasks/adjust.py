"""Packages of tones come again and again, and the listener speeds them up until they split."""

from dataclasses import replace

import numpy as np

from ...data.bids.records import Outcome, Status
from ...data.study.sitting import FASTER_KEY, SLOWER_KEY
from ...stimuli.paradigms import Bregman1978Adjust, Paradigm
from ...stimuli.trials import Trial
from ..responder import Package
from ..screens import Screen, Screens
from ..triggers import joined_columns
from .choice import Choice, Columns, Context

MAX_PACKAGES = 100


class Adjustment(Choice):
    def start_screen(self, screens: Screens) -> Screen:
        return screens.start(with_keys=False)  # the answer keys served only the practice

    def run(self, condition: Paradigm, trial: Trial, context: Context) -> tuple[Columns, Outcome]:
        """Play packages until the listener accepts a speed."""
        assert isinstance(condition, Bregman1978Adjust)
        soas_s, fastest = condition.soas_s, condition.n_speeds - 1
        # The start varies over the slowest quarter, so that counting presses is of no use.
        speed = int(np.random.default_rng(context.seed).integers(fastest // 4 + 1))
        heard_soas_s: list[float] = []
        outcomes: list[Outcome] = []  # of the packages heard
        all_outcomes: list[Outcome] = []
        while True:
            tones = condition.package(soas_s[speed]).as_pattern().tones()
            # The same draws for every package, so that a rove holds throughout the trial.
            sequences = condition.varied([tones], np.random.default_rng([context.seed, 1]))
            trial = replace(trial, sequences=sequences)
            stored = context.store(trial)
            package = Package(not heard_soas_s, fastest - speed, speed, condition.silence_s)
            turn = replace(
                self.turn(trial, context),
                seed=context.seed + len(heard_soas_s),
                question=_screen(context, package),
            )
            move = context.responder.adjust(turn, package)
            all_outcomes.append(move.outcome)
            if move.heard:
                heard_soas_s.append(soas_s[speed])
                outcomes.append(move.outcome)
                played = stored
            if move.accepted or outcomes[-1].status is not Status.OK:
                break
            if len(heard_soas_s) == MAX_PACKAGES:
                break
            speed = min(max(speed + move.steps, 0), fastest)
        return played, replace(
            _joined(outcomes),
            extra=joined_columns(all_outcomes),
            threshold_soa_s=heard_soas_s[-1] if move.accepted else None,
            heard_soas_s=tuple(heard_soas_s),
        )

    def is_missed(self, outcome: Outcome) -> bool:
        return outcome.threshold_soa_s is None


def _joined(outcomes: list[Outcome]) -> Outcome:
    """One outcome that lasts from the first package's onset to the last one's end."""
    first, last = outcomes[0], outcomes[-1]
    duration = None
    if first.onset is not None and last.onset is not None:
        duration = round(last.onset + (last.duration or 0) - first.onset, 6)
    return replace(last, onset=first.onset, duration=duration, late_s=first.late_s)


def _screen(context: Context, package: Package) -> Screen:
    words, fill = context.screens.words, context.screens.fill
    at_limit = not package.steps_faster or not (package.first or package.steps_slower)
    return Screen(
        "adjust",
        fill(words.adjust),
        fill(words.at_limit) if at_limit else "",
        fill(words.adjust_keys),
        ((SLOWER_KEY, fill(words.slower)), (FASTER_KEY, fill(words.faster))),
        progress=context.progress,
        body_is_a_note=True,
    )
