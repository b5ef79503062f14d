"""A long sequence, throughout which the listener holds the key for what they hear."""

from ...data.bids.records import Outcome
from ...stimuli.paradigms import Paradigm
from ...stimuli.trials import Trial
from .choice import Columns, Context
from .stream_report import StreamReport


class HeldKeys(StreamReport):
    def run(self, condition: Paradigm, trial: Trial, context: Context) -> tuple[Columns, Outcome]:
        return context.store(trial), context.responder.hold(self.turn(trial, context))

    def is_missed(self, outcome: Outcome) -> bool:
        return not outcome.report_states
