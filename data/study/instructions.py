"""Every word that a participant reads. The [text] section of a study file replaces any of them."""

import json
import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import field_validator

from ...errors import suggestion
from ...stimuli.paradigms import Paradigm
from ...stimuli.quantities import Settings

PLACEHOLDERS = "first_key", "second_key", "answer", "correct", "total", "percent"
MAX_CHARACTERS, MAX_LINES = 700, 14

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Instructions(Settings):
    """`first` and `second` are the task's first and last answers, such as one and two.

    These defaults suit any task. Each task brings its own words for the rest.
    """

    welcome: str = "Welcome"
    instructions: str = "You will hear sequences of tones. After each, press your answer's key."
    resumed: str = "Welcome back"
    go_on: str = "SPACE: continue      ESC: pause"
    first_answer: str = ""
    second_answer: str = ""
    first_example: str = "This is a clear case."
    second_example: str = "This is a clear case."
    example_keys: str = "R: hear it again      SPACE: continue"
    practice: str = "Practice"
    practice_text: str = "First come some clear cases. After each, you will see how you did."
    practice_again: str = "{correct} of {total} were as expected. Let us practise once more."
    right: str = "Yes: {answer}"
    wrong: str = "Expected: {answer}"
    missed: str = "No answer"
    start: str = "Ready to begin"
    start_text: str = (
        "From now on there is no feedback, and many sequences are less clear. "
        "Just report what you hear."
    )
    question: str = "What did you hear?"
    faster: str = "Faster"
    slower: str = "Slower"
    adjust: str = "Speed the tones up until they just split"
    adjust_keys: str = "SPACE: they have just split"
    at_limit: str = "This is the limit"
    rest: str = "Time for a break"
    rest_text: str = "You have done {percent}%. Rest for as long as you like."
    paused: str = "Paused"
    paused_text: str = "Your answers so far are saved."
    paused_keys: str = "SPACE: continue      ESC: quit"
    focus_lost: str = "Click this window to go on"
    finished: str = "Finished"
    finished_text: str = "Thank you. Please call the experimenter."
    finished_keys: str = "SPACE: close"

    @field_validator("*")
    @classmethod
    def _fits(cls, text: str) -> str:
        if len(text) > MAX_CHARACTERS or text.count("\n") >= MAX_LINES:
            raise ValueError(f"a screen holds {MAX_CHARACTERS} characters on {MAX_LINES} lines")
        for name in _PLACEHOLDER.findall(text):
            if name not in PLACEHOLDERS:
                raise ValueError(f"{{{name}}} is unknown. {suggestion(name, PLACEHOLDERS)}")
        return text

    @classmethod
    def for_paradigm(cls, paradigm: Paradigm, own: Mapping[str, Any]) -> Self:
        """The defaults, overlaid by the task's words, the paradigm's and then the study's `own`."""
        task = paradigm.task
        labels = {
            "first_answer": task.answers[0].capitalize(),
            "second_answer": task.answers[-1].capitalize(),
        }
        return cls.checked({**labels, **task.instructions, **paradigm.instructions, **own})

    def as_toml(self) -> str:
        lines = (f"{name} = {json.dumps(text, ensure_ascii=False)}" for name, text in self)
        return "\n".join(["[text]", *lines])


def fill(text: str, values: Mapping[str, object]) -> str:
    """Replace placeholders. Any other brace is left as it is."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)
