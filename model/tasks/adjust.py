"""Speeding tones up until they split. Listeners can be simulated at it, but not fitted."""

from ...stimuli.tasks import ADJUST
from .stream_report import StreamReport


class Adjust(StreamReport):
    """Each package of tones is judged as in a stream report."""

    task = ADJUST
    is_fitted = False
