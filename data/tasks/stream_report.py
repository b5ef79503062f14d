"""Reports of one or two streams."""

from ...stimuli.tasks import STREAM_REPORT
from .base import TaskFormat

SYNONYMS = {"1": "one", "2": "two", "integrated": "one", "segregated": "two"}

FORMAT = TaskFormat(
    STREAM_REPORT,
    paradigm="galloping",
    required=("pattern", "df_st", "soa_s", "n_cycles"),
    count_column="n_two",
    synonyms=SYNONYMS,
)
