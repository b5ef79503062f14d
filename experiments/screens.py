"""What is on each screen, apart from how it is drawn."""

from dataclasses import dataclass
from typing import Literal

from ..data.study import Study
from ..data.study.instructions import fill
from ..data.study.sitting import FASTER_KEY, SLOWER_KEY
from ..stimuli.trials import Trial


@dataclass(frozen=True)
class Picture:
    """A trial's tones over time, joined into one stream or two."""

    trial: Trial
    n_streams: int


@dataclass(frozen=True)
class Screen:
    """`choices` are (key, label) from left to right. With no title, a cross shows."""

    name: str
    title: str = ""
    body: str = ""
    footer: str = ""
    choices: tuple[tuple[str, str], ...] = ()
    lit: frozenset[str] = frozenset()
    picture: Picture | None = None
    progress: float | None = None
    mood: Literal["plain", "good", "bad"] = "plain"


class Screens:
    """A study's screens for one participant. `answer_of` maps their keys to answers."""

    def __init__(self, study: Study, keys_swapped: bool) -> None:
        self._words, keys = study.instructions, study.sitting.keys
        first_key, second_key = keys[::-1] if keys_swapped else keys
        first, second = study.task.answers
        self.answer_of = {first_key: first, second_key: second}
        self._keys = {"first_key": first_key.upper(), "second_key": second_key.upper()}
        labels = self._words.first_answer, self._words.second_answer
        self._label_of = {first: self._fill(labels[0]), second: self._fill(labels[1])}
        self._choices = tuple((key, self._label_of[self.answer_of[key]]) for key in keys)

    def instructions(self, resumed: bool) -> Screen:
        title = self._words.resumed if resumed else self._words.welcome
        return self._page("instructions", title, self._words.instructions, with_keys=True)

    def example(self, trial: Trial, second: bool) -> Screen:
        answer = trial.task.answers[second]
        text = self._words.second_example if second else self._words.first_example
        return Screen(
            f"example-{answer}",
            self._label_of[answer],
            self._fill(text),
            self._fill(self._words.example_keys),
            picture=Picture(trial, 2 if answer == "two" else 1),
        )

    def practice(self) -> Screen:
        return self._page("practice", self._words.practice, self._words.practice_text, True)

    def practice_again(self, correct: int, total: int) -> Screen:
        text = self._fill(self._words.practice_again, correct=correct, total=total)
        return self._page("practice-again", self._words.practice, text, with_keys=True)

    def feedback(self, response: str | None, expected: str) -> Screen:
        if response is None:
            return Screen("missed", self._fill(self._words.missed), mood="bad")
        right = response == expected
        text = self._words.right if right else self._words.wrong
        title = self._fill(text, answer=self._label_of[expected])
        return Screen("right" if right else "wrong", title, mood="good" if right else "bad")

    def start(self, with_keys: bool) -> Screen:
        return self._page("start", self._words.start, self._words.start_text, with_keys)

    def listen(self, progress: float | None) -> Screen:
        return Screen("listen", progress=progress)

    def question(self, progress: float | None) -> Screen:
        title = self._fill(self._words.question)
        return Screen("question", title, choices=self._choices, progress=progress)

    def adjust(self, progress: float | None, at_limit: bool) -> Screen:
        words = self._words
        return Screen(
            "adjust",
            self._fill(words.adjust),
            self._fill(words.at_limit) if at_limit else "",
            self._fill(words.adjust_keys),
            ((SLOWER_KEY, self._fill(words.slower)), (FASTER_KEY, self._fill(words.faster))),
            progress=progress,
        )

    def rest(self, progress: float) -> Screen:
        text = self._fill(self._words.rest_text, percent=round(100 * progress))
        footer = self._fill(self._words.go_on)
        return Screen("break", self._fill(self._words.rest), text, footer, progress=progress)

    def paused(self) -> Screen:
        words = self._words
        return self._page("paused", words.paused, words.paused_text, footer=words.paused_keys)

    def finished(self) -> Screen:
        words = self._words
        return self._page(
            "finished", words.finished, words.finished_text, footer=words.finished_keys
        )

    def _page(
        self, name: str, title: str, body: str, with_keys: bool = False, footer: str = ""
    ) -> Screen:
        title, body, footer = map(self._fill, (title, body, footer or self._words.go_on))
        return Screen(name, title, body, footer, self._choices if with_keys else ())

    def _fill(self, text: str, **values: object) -> str:
        return fill(text, self._keys | values)
