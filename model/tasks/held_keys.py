"""Reports that are held throughout a long sequence. The rule is ours.

The listener starts on "one". At random moments, `hold_s` apart on average, they judge afresh, and
say "two" with the observer's probability for what they had heard `lag_s` earlier. Between those
moments the report stays as it is, which is what makes a trial's samples depend on each other.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from ...stimuli.tasks import HELD_KEYS
from ...stimuli.tones import Floats, Ints, ToneSequence
from ...stimuli.trials import Trial
from ..observers.base import Observer, Values
from ..parameters import HOLD, LAG, LAPSE, Parameter
from ..questions import Question, history, one_stream
from ..readings import Readings
from .base import (
    AsData,
    Listener,
    Response,
    ResponseRule,
    TaskLikelihood,
    Trials,
    by_cell,
    with_lapses,
)
from .distributions import Binomial, Distribution

STEP_S = 0.24
NO_REPORT = -1


class Cycles(NamedTuple):
    """The question after each cycle, when the first cycle's last tone begins, and their period."""

    questions: list[Question]
    first_s: float
    period_s: float

    @classmethod
    def of(cls, tones: ToneSequence) -> "Cycles":
        questions = history(one_stream(tones))
        if len(questions) < 2:
            raise InputError("a continuous report needs a sequence of at least two cycles.")
        first_s, last_s = (questions[at].tones.onset_s[-1] for at in (0, -1))
        return cls(questions, first_s, (last_s - first_s) / (len(questions) - 1))


class HeldKeys(ResponseRule):
    task = HELD_KEYS
    columns = ("sample_step_s",)

    def parameters(self, observer: Observer) -> tuple[Parameter, ...]:
        return LAPSE, HOLD, LAG

    def methods(self, observer: Observer) -> str:
        return (
            "Held keys were sampled at regular times and treated as a two-state Markov chain: at "
            "random moments the observer judged afresh whether all tones of the cycle that it had "
            "heard one response lag earlier shared a source. Moments with no report were left out."
        )

    def stimulus_key(self, trial: Trial, observer: Observer) -> Hashable:
        return one_stream(trial.sequences[0]).key

    def simulate(
        self, listener: Listener, trial: Trial, rng: np.random.Generator, earlier: Sequence[str]
    ) -> Response:
        values = {LAG.name: LAG.centre, HOLD.name: HOLD.centre, **listener.values}
        [tones] = trial.sequences
        if (key := (self.task, tones.sha256)) not in listener.memory:
            cycles = Cycles.of(tones)
            listener.memory[key] = cycles, 1 - listener.p_yes_along(cycles.questions)
        cycles, p_two = listener.memory[key]
        n_moments = rng.poisson(tones.end_s / values[HOLD.name])
        moments_s = np.sort(rng.uniform(0, tones.end_s, n_moments))
        position = (moments_s - values[LAG.name] - cycles.first_s) / cycles.period_s
        p = with_lapses(between_cycles(p_two, 0, len(p_two), position), values)

        times_s = [float(min(values[LAG.name], *moments_s[:1] / 2, tones.end_s))]
        states = [self.task.answers[0]]
        for moment_s, says_two in zip(moments_s.tolist(), rng.random(n_moments) < p, strict=True):
            if (state := self.task.answers[int(says_two)]) != states[-1]:
                times_s.append(moment_s)
                states.append(state)
        return Response(None, tuple(times_s), tuple(states))

    def likelihood(self, trials: Trials, observer: Observer, readings: Readings) -> TaskLikelihood:
        """A cell counts the trials that were on one report at a sample, and on "two" a step on."""
        frame = trials.frame
        tones = {each: trials.stimuli[each].sequences[0] for each in frame.stimulus.unique()}
        phases = {} if trials.phases is None else dict(iter(trials.phases.groupby("trial")))
        keys = frame[["listener", "condition"]].assign(
            sound=frame.stimulus.map({each: own.sha256 for each, own in tones.items()}),
            step_s=frame.reindex(columns=["sample_step_s"]).sample_step_s.fillna(0).clip(STEP_S),
        )
        cycles_of: dict[str, tuple[Cycles, list[int]]] = {}
        series, cells = [], []
        reading: list[Ints] = []
        for (listener, condition, sound, step_s), own in keys.groupby(list(keys)):
            heard = tones[frame.stimulus[own.index[0]]]
            if sound not in cycles_of:
                cycles_of[sound] = (cycles := Cycles.of(heard)), readings.number(cycles.questions)
            cycles, numbers = cycles_of[sound]
            duration_s = max(heard.end_s, len(numbers) * cycles.period_s)
            times_s = (step_s * np.arange(int(duration_s / step_s + 1e-6) + 1)).round(6)
            states = np.zeros((len(own), len(times_s)), np.int64)
            if trials.phases is not None:
                states = np.array([_sampled(phases.get(row), times_s) for row in own.index])
            series.append(states)
            cells.append(
                _transitions(states, times_s).assign(
                    listener=listener,
                    condition=condition,
                    step_s=step_s,
                    first=sum(map(len, reading)),
                    n_cycles=len(numbers),
                    first_s=cycles.first_s,
                    period_s=cycles.period_s,
                )
            )
            reading.append(readings.add(listener, numbers))
        every = pd.concat(cells, ignore_index=True)
        observed = every.pop("n_yes").to_numpy()
        return HeldKeysLikelihood(self.task, every, observed, np.concatenate(reading), series)


@dataclass(frozen=True, eq=False)
class HeldKeysLikelihood(TaskLikelihood):
    """`series` holds the sampled reports, by (trial, sample), of each listener and condition.

    Their cells follow in the same order, with two for each sample after the first: one for each
    report before it. A series' readings are `reading[first : first + n_cycles]`.
    """

    reading: Ints
    series: list[Ints]

    def distribution(self, p_yes: Any, values: Values, data: AsData) -> Distribution:
        cells, own = self.cells, by_cell(values, self.cells, data)

        def column(values: pd.Series) -> Any:
            return data(values.to_numpy())

        midway_s = column(cells.time_s - cells.step_s / 2 - cells.first_s)
        position = (midway_s - own["lag_s"]) / column(cells.period_s)
        p_two = between_cycles(
            1 - p_yes[data(self.reading)], column(cells["first"]), column(cells.n_cycles), position
        )
        unchanged = np.exp(-column(cells.step_s) / own["hold_s"])
        p = unchanged * column(cells.previous) + (1 - unchanged) * with_lapses(p_two, own)
        return Binomial(column(cells.n_trials), p)

    @cached_property
    def shares(self) -> pd.DataFrame:
        return self._by_time[["n_trials", "n_yes"]].sum().reset_index()

    @cached_property
    def _by_time(self) -> Any:
        samples = self.cells[::2].assign(
            n_trials=np.concatenate([(each[:, 1:] != NO_REPORT).sum(0) for each in self.series]),
            n_yes=np.concatenate([(each[:, 1:] == 1).sum(0) for each in self.series]),
        )
        samples = samples.reset_index(drop=True)
        return samples[samples.n_trials > 0].groupby(["listener", "condition", "time_s"])

    def replicate(
        self, draws: Sequence[Distribution], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Run each trial forward from its first report.

        Predicting each sample from the observed one before it would flatter any model.
        """
        p = np.array([vars(each)["p"] for each in draws]).reshape(len(draws), -1, 2)
        counts, sample = np.zeros((2, *p.shape[:2])), 0
        for states in self.series:
            expected = simulated = np.tile(states[:, 0].astype(float), (len(p), 1))
            for before, now in zip(states.T[:-1], states.T[1:], strict=True):
                from_one, from_two = p[:, sample, :1], p[:, sample, 1:]
                expected = from_one + (from_two - from_one) * expected
                p_two = from_one + (from_two - from_one) * simulated
                simulated = (rng.random(p_two.shape) < p_two).astype(float)
                begins = before == NO_REPORT
                expected[:, begins] = simulated[:, begins] = now[begins]
                counts[:, :, sample] = np.array([expected, simulated]) @ (now != NO_REPORT)
                sample += 1
        row = self._by_time.ngroup()
        shares = np.zeros((2, len(p), len(self.shares)))
        np.add.at(shares.T, row.to_numpy(), counts.T[row.index])
        return shares[0], shares[1]


def between_cycles(p_two: Any, first: Any, n_cycles: Any, position: Any) -> Any:
    """The probability of "two" at `position` cycles after the first, for arrays or tensors.

    The cycles' values are `p_two[first : first + n_cycles]`, and zero before. A quadratic
    B-spline blends three cycles, so that the result is smooth in the lag.
    """
    nearest = np.floor(position + 0.5)
    offset = position - nearest
    weights = (0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2
    total = 0.0
    for step, weight in enumerate(weights, -1):
        cycle = nearest.astype("int64") + step
        total = total + weight * (cycle >= 0) * p_two[first + cycle.clip(0, n_cycles - 1)]
    return total


def _sampled(phases: pd.DataFrame | None, times_s: Floats) -> Ints:
    """The report at each time: 0 for one stream, 1 for two, or NO_REPORT."""
    states = np.full(len(times_s), NO_REPORT)
    for phase in () if phases is None else phases.sort_values("onset_s").itertuples():
        during = (times_s >= phase.onset_s - 1e-6) & (times_s < phase.offset_s - 1e-6)
        states[during] = HELD_KEYS.answers.index(phase.percept)
    return states


def _transitions(states: Ints, times_s: Floats) -> pd.DataFrame:
    before, now = states[:, :-1, None] == [0, 1], states[:, 1:, None]
    return pd.DataFrame(
        {
            "time_s": times_s[1:].repeat(2),
            "previous": np.tile([0.0, 1.0], len(times_s) - 1),
            "n_trials": (before & (now != NO_REPORT)).sum(axis=0).ravel(),
            "n_yes": (before & (now == 1)).sum(axis=0).ravel(),
        }
    )
