"""What is on each screen, apart from how it is drawn."""

from dataclasses import dataclass, replace
from typing import Literal

from ..data.study import Study
from ..data.study.instructions import fill
from ..stimuli.trials import Trial


@dataclass(frozen=True)
class Picture:
    """A trial's tones over time, joined into one stream or two."""

    trial: Trial
    n_streams: int


@dataclass(frozen=True)
class Screen:
    """One screen's content. With no title and no intervals, a fixation cross shows.

    `choices` are (key, label) from left to right, and `intervals` label a trial's sequences.
    `lit` names the keys that are held, or the interval that is playing. A body makes the screen a
    page of text, unless it is only a note under the title.
    """

    name: str
    title: str = ""
    body: str = ""
    footer: str = ""
    choices: tuple[tuple[str, str], ...] = ()
    intervals: tuple[str, ...] = ()
    lit: frozenset[str] = frozenset()
    picture: Picture | None = None
    progress: float | None = None
    mood: Literal["plain", "good", "bad"] = "plain"
    can_pause: bool = True
    body_is_a_note: bool = False


class Screens:
    """A study's screens for one participant. `answer_of` maps their keys to answers."""

    def __init__(self, study: Study, keys_swapped: bool) -> None:
        self.words, answers = study.instructions, study.task.answers
        keys = study.sitting.keys_for(len(answers))
        own_keys = keys[::-1] if keys_swapped else keys
        self.answer_of = dict(zip(own_keys, answers, strict=True))
        self._keys = {"first_key": own_keys[0].upper(), "second_key": own_keys[-1].upper()}
        middle = (answer.capitalize() for answer in answers[1:-1])
        labels = self.words.first_answer, *middle, self.words.second_answer
        self._label_of = dict(zip(answers, map(self.fill, labels), strict=True))
        self._choices = tuple((key, self._label_of[self.answer_of[key]]) for key in keys)

    def instructions(self, resumed: bool) -> Screen:
        title = self.words.resumed if resumed else self.words.welcome
        return self._page("instructions", title, self.words.instructions, with_keys=True)

    def example(self, picture: Picture, answer: str, second: bool) -> Screen:
        text = self.words.second_example if second else self.words.first_example
        return Screen(
            f"example-{answer}",
            self._label_of[answer],
            self.fill(text),
            self.fill(self.words.example_keys),
            picture=picture,
        )

    def practice(self) -> Screen:
        return self._page("practice", self.words.practice, self.words.practice_text, True)

    def practice_again(self, correct: int, total: int) -> Screen:
        text = self.fill(self.words.practice_again, correct=correct, total=total)
        return self._page("practice-again", self.words.practice, text, with_keys=True)

    def feedback(self, response: str | None, expected: str) -> Screen:
        if response is None:
            return Screen("missed", self.fill(self.words.missed), mood="bad")
        right = response == expected
        text = self.words.right if right else self.words.wrong
        title = self.fill(text, answer=self._label_of[expected])
        return Screen("right" if right else "wrong", title, mood="good" if right else "bad")

    def start(self, with_keys: bool) -> Screen:
        return self._page("start", self.words.start, self.words.start_text, with_keys)

    def listen(self, progress: float | None, n_sequences: int = 1) -> Screen:
        intervals = tuple(str(n + 1) for n in range(n_sequences)) if n_sequences > 1 else ()
        return Screen("listen", intervals=intervals, progress=progress)

    def question(self, progress: float | None) -> Screen:
        title = self.fill(self.words.question)
        return Screen("question", title, choices=self._choices, progress=progress)

    def rest(self, progress: float) -> Screen:
        text = self.fill(self.words.rest_text, percent=round(100 * progress))
        footer = self.fill(self.words.go_on)
        return Screen("break", self.fill(self.words.rest), text, footer, progress=progress)

    def paused(self) -> Screen:
        words = self.words
        page = self._page("paused", words.paused, words.paused_text, footer=words.paused_keys)
        return replace(page, can_pause=False)

    def finished(self) -> Screen:
        words = self.words
        page = self._page(
            "finished", words.finished, words.finished_text, footer=words.finished_keys
        )
        return replace(page, can_pause=False)

    def _page(
        self, name: str, title: str, body: str, with_keys: bool = False, footer: str = ""
    ) -> Screen:
        title, body, footer = map(self.fill, (title, body, footer or self.words.go_on))
        return Screen(name, title, body, footer, self._choices if with_keys else ())

    def fill(self, text: str, **values: object) -> str:
        """`text` with this participant's keys, and `values`, in its placeholders."""
        return fill(text, self._keys | values)
