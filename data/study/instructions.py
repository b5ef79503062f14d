"""Every word that a participant reads. The [text] section of a study file replaces any of them."""

import json
import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import field_validator

from ...errors import suggestion
from ...stimuli.paradigms import BregmanCampbellOrder, Paradigm
from ...stimuli.quantities import Settings
from ...stimuli.tasks import ADJUST, HELD_KEYS, ORDER

PLACEHOLDERS = "first_key", "second_key", "answer", "correct", "total", "percent"
MAX_CHARACTERS, MAX_LINES = 700, 14

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_STREAMS = (
    "You will hear sequences of tones. Sometimes they hang together as ONE stream. "
    "Sometimes they split into TWO streams, a high one and a low one.\n\n"
)
_ORDER_KEYS = (
    "When both have ended, press {first_key} for the same order, "
    "or {second_key} for a different order. If you cannot tell, guess."
)
_STANDARD_FIRST = (
    "You will hear three tones, repeating. Then you will hear the same three mixed with "
    "three others. Do the first three still come in the same order?\n\n"
)


class Instructions(Settings):
    """`first` and `second` are the task's answers: one and two, or same and different."""

    welcome: str = "Welcome"
    instructions: str = _STREAMS + (
        "When a sequence has ended, say how it sounded at its end: "
        "{first_key} for one stream, {second_key} for two. Do not try to hear it either way."
    )
    resumed: str = "Welcome back"
    go_on: str = "SPACE: continue      ESC: pause"
    first_answer: str = "One stream"
    second_answer: str = "Two streams"
    first_example: str = "These tones are close in pitch. They hang together."
    second_example: str = "These tones are far apart. High and low go their own ways."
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
    question: str = "How did it sound at the end?"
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
        words = dict(_BY_TASK.get(paradigm.task, {}))
        if isinstance(paradigm, BregmanCampbellOrder):
            words["instructions"] = _STANDARD_FIRST + _ORDER_KEYS
        return cls.checked({**words, **own})

    def as_toml(self) -> str:
        lines = (f"{name} = {json.dumps(text, ensure_ascii=False)}" for name, text in self)
        return "\n".join(["[text]", *lines])


def fill(text: str, values: Mapping[str, object]) -> str:
    """Replace placeholders. Any other brace is left as it is."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)


_BY_TASK = {
    ORDER: {
        "instructions": (
            "You will hear two repeating sequences of tones, one after the other. "
            "Do their tones come in the same order? Where they begin does not matter.\n\n"
        )
        + _ORDER_KEYS,
        "first_answer": "Same order",
        "second_answer": "Different order",
        "first_example": "The tones follow each other in the same way both times.",
        "second_example": "The second time, the tones follow each other in another way.",
        "start_text": "From now on there is no feedback, and many pairs are harder.",
        "question": "Was the order the same?",
    },
    HELD_KEYS: {
        "instructions": _STREAMS
        + (
            "While the tones play, HOLD {first_key} as long as you hear one stream, and "
            "HOLD {second_key} as long as you hear two. Change keys whenever the sound changes "
            "for you. Do not try to hear it either way."
        ),
        "question": "Hold the key for what you hear",
    },
    ADJUST: {
        "instructions": _STREAMS
        + (
            "When asked how a sequence sounded, press {first_key} for one stream, "
            "or {second_key} for two. Later you will set the speed of the tones yourself."
        ),
        "start_text": (
            "Now a run of tones comes again and again. UP makes it faster, and DOWN slower. "
            "Speed it up until it just splits into two streams, and then press SPACE."
        ),
    },
}
