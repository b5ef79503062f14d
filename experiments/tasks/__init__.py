"""How each task is put to a listener: its screens, its trials and their order.

A task that ends in one answer needs no module: it is a plain `Choice`, as the order task is.
"""

from ...errors import InputError
from ...stimuli.tasks import ADJUST, DELAY, HELD_KEYS, STREAM_REPORT, Task
from .adjust import Adjustment
from .choice import Choice
from .delay import DelayDetection
from .held_keys import HeldKeys
from .stream_report import StreamReport

PRESENTATIONS: dict[Task, Choice] = {
    STREAM_REPORT: StreamReport(),
    HELD_KEYS: HeldKeys(),
    ADJUST: Adjustment(),
    DELAY: DelayDetection(),
}


def presentation_of(task: Task) -> Choice:
    """The object that runs trials of `task`. Add to `PRESENTATIONS` to give a task its own."""
    if task not in PRESENTATIONS and not task.has_one_answer:
        raise InputError(
            f"the task '{task}' does not end in one answer, so it needs its own entry in "
            "unbraid.experiments.tasks.PRESENTATIONS."
        )
    return PRESENTATIONS.get(task, Choice())
