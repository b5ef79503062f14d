"""Simulated listeners. They answer from the clustering itself, never from a prediction table."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from .._support.arrays import Floats
from ..errors import InputError
from ..stimuli.trials import Trial
from .cues import PITCH, in_semitones, sigma_name, units_per_st
from .exact import p_together, subsets_of
from .filter import Query, estimate
from .observers import Observer
from .observers.base import Window
from .parameters import with_floor
from .questions import Question
from .table.look_ahead import estimate_ahead
from .tasks import get_rule
from .tasks.base import Response
from .tasks.choice_rule import ChoiceRule

# A longer sequence is costly, so its filter looks ahead and may have a larger standard error. An
# error of 0.01 moves the rate of switching by about 2%, which minutes of held keys cannot show.
LONG_TONES, LONG_TOLERANCE_FACTOR = 500, 2
# With this many particles, looking ahead meets the tolerance for most short sequences.
FEW_PARTICLES = 100


@dataclass(frozen=True, eq=False)
class ModelListener:
    """An observer with its parameters set, who can do any task that has a response rule.

    Parameters
    ----------
    observer
        The model of the listener.
    values
        The observer's parameters and the task's, by name and in their own units. A cue whose σ,
        such as `sigma_azimuth_deg`, is left out has the worth in semitones that its prior assumes.
    tolerance
        The filter's standard error, in probability. It is doubled for sequences of over 500 tones.
    seed
        For the filter's own noise.
    looks_ahead
        Sum exactly over the tones that are asked about, as a prediction table does. This reaches
        the tolerance in a third of the time, but a seed then gives slightly different answers.

    Examples
    --------
    >>> from unbraid.model.observers import GAUSSIAN
    >>> from unbraid.stimuli.paradigms import Galloping
    >>> listener = ModelListener(GAUSSIAN, {"sigma": 55, "alpha": 0.002, "lapse": 0.02})
    >>> listener.p_answer(Galloping(df_st=18, soa_s=0.1, n_cycles=8).trial()) > 0.95
    True
    """

    observer: Observer
    values: Mapping[str, float]
    tolerance: float = 0.005
    seed: int = 0
    looks_ahead: bool = False
    memory: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def respond(
        self, trial: Trial, rng: np.random.Generator, earlier: Sequence[str] = ()
    ) -> Response:
        """Do a trial of any task, after the `earlier` answers to the sitting's main trials."""
        return get_rule(trial.task).simulate(self, trial, rng, earlier)

    def p_answer(self, trial: Trial, earlier: Sequence[str] = ()) -> float:
        """The probability of the task's last answer, such as "two" or "different"."""
        return float(self._choice_rule(trial).answer_probabilities(self, trial, earlier)[-1])

    def answer(self, trial: Trial, rng: np.random.Generator, earlier: Sequence[str] = ()) -> str:
        """One of the task's answers, drawn at random."""
        return str(self._choice_rule(trial).simulate(self, trial, rng, earlier).answer)

    def p_yes(self, question: Question) -> float:
        """The probability that the listener's clustering answers yes."""
        return float(self.p_yes_along([question])[0])

    def p_yes_along(self, questions: Sequence[Question], floored: bool = False) -> Floats:
        """Answer questions whose tones are all beginnings of the last one's.

        With `floored`, the clustering's answers stay as far from 0 and 1 as those of a table do.
        """
        questions = [*map(self.observer.as_heard, questions)]
        if self.observer.adaptation.forgets:  # each question has a window and a σ of its own
            return np.concatenate([self._answers([each], floored=True) for each in questions])
        return self._answers(questions, floored)

    def _answers(self, questions: Sequence[Question], floored: bool) -> Floats:
        """A parameter of the observer that was not given takes the centre of its prior."""
        observer, last = self.observer, questions[-1]
        key = last.key, floored, *((len(each.tones), each.groups) for each in questions)
        if key not in self.memory:
            sigmas = self.cue_sigmas(last)
            values = {each.name: each.centre for each in observer.parameters} | {**self.values}
            values |= {sigma_name(cue): own for cue, own in sigmas.items()}
            windows = [*map(observer.remembered, questions)]

            def cluster(shift: Floats) -> Floats:
                own = values | {"sigma": values["sigma"] * np.exp(shift[-1])}
                p = (self._summed if observer.is_exact else self._filtered)(windows, own)
                return np.asarray(with_floor(p) if floored else p)

            traces = observer.adaptation.traces_at(questions, [PITCH, *sigmas])
            self.memory[key] = observer.adaptation.p_yes(cluster, traces, values)
        return np.asarray(self.memory[key])

    def _summed(self, questions: Sequence[Question], values: Mapping[str, float]) -> Floats:
        """The exact answer, where `values` has the σ of the moment."""
        [question] = questions
        positions = self._positions(question)
        window = Window(positions[:, 0], question.tones.duration_s, positions[:, 1:])
        weights = self.observer.source_weights(window, values)
        return np.array([p_together(weights, subsets_of(question.groups))])

    def _filtered(self, questions: Sequence[Question], values: Mapping[str, float]) -> Floats:
        """The filter's answers, in one pass."""
        last, queries = questions[-1], tuple(Query(len(q.tones), q.groups) for q in questions)
        if (key := (last.key, queries, values["sigma"])) not in self.memory:
            # Seeded by the question and listener, so the order of trials changes nothing.
            seed = zlib.crc32(last.key[0] + repr(sorted(self.values.items())).encode())
            links = self.observer.links(self._positions(last), values)
            is_long = len(links) > LONG_TONES
            run = (
                partial(estimate_ahead, n_particles=FEW_PARTICLES) if self.looks_ahead else estimate
            )
            self.memory[key] = (estimate_ahead if is_long else run)(
                links,
                queries,
                np.array([values["alpha"]], float),
                np.random.default_rng([seed, self.seed]),
                self.tolerance * (LONG_TOLERANCE_FACTOR if is_long else 1),
            ).p[:, 0]
        return np.asarray(self.memory[key])

    def _positions(self, question: Question) -> Floats:
        if not question.cues:
            return question.intervals
        return in_semitones(question.tones, self.values["sigma"], self.cue_sigmas(question))

    def cue_sigmas(self, question: Question) -> dict[str, float]:
        """The σ of each cue but pitch that counts in the question."""
        return {
            cue: self.values.get(sigma_name(cue), self.values["sigma"] * units_per_st(cue, span))
            for cue, span in question.cues.items()
        }

    def _choice_rule(self, trial: Trial) -> ChoiceRule:
        if not isinstance(rule := get_rule(trial.task), ChoiceRule):
            raise InputError(
                f"a {trial.task} trial does not end in one answer. Simulate it with `respond`."
            )
        return rule
