"""Each task's measure and figure."""

from ....errors import InputError
from ....stimuli.tasks import Task
from . import adjust, delay, held_keys, order, stream_report
from .base import Choices, TaskSummary

# In the order of the report.
SUMMARIES: dict[str, TaskSummary] = {
    module.SUMMARY.task: module.SUMMARY
    for module in (order, stream_report, held_keys, adjust, delay)
}


def summary_of(task: Task) -> TaskSummary:
    """A task's summary. One that is not in `SUMMARIES` gets the shares of its answers."""
    if task in SUMMARIES:
        return SUMMARIES[task]
    if not task.has_one_answer:
        raise InputError(
            f"the task '{task}' needs an entry in unbraid.analysis.behaviour.tasks.SUMMARIES."
        )
    return Choices(task)
