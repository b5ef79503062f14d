"""What is particular to each task in tables and datasets."""

from ...errors import InputError
from ...stimuli.tasks import Task, get_task
from . import adjust, delay, held_keys, order, stream_report
from .base import TaskFormat, choice_format

# Where several claim a table's row, the first has it. Rows that none claims are `DEFAULT`'s.
FORMATS: dict[str, TaskFormat] = {
    module.FORMAT.task: module.FORMAT for module in (held_keys, delay, order, adjust, stream_report)
}
DEFAULT = stream_report.FORMAT


def format_of(task: Task | str) -> TaskFormat:
    """A task's format. One that is not in `FORMATS` is read as a choice among its answers."""
    if task in FORMATS:
        return FORMATS[task]
    task = task if isinstance(task, Task) else get_task(task)
    if not task.has_one_answer:
        raise InputError(f"the task '{task}' needs an entry in unbraid.data.tasks.FORMATS.")
    return choice_format(task)
