"""Held keys, arranged for fitting. A cell is one whole trial."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...._support.arrays import Floats, Ints
from ....errors import InputError
from ....stimuli.tasks import ONE, TWO, Task
from ....stimuli.tones import ToneSequence
from ...observers.adaptation import FINITE
from ...observers.base import Observer, Values
from ...parameters import bounded_log_odds
from ...questions import one_stream
from ...readings import Readings
from ..base import AsData, TaskLikelihood, Trials
from ..distributions import Distribution
from .hazard import RATES, ageing, first_phases, rows_of
from .switching import Switching
from .tally import Phases, Reported, Tally, switches_by_trial, tally
from .timeline import Run, runs_of
from .urges import Urges

# The curves of a report have a window for each time bin, cut to at most this long where needed.
MIN_WINDOWS, SHORTEST_CUT_S = 24, 0.5
# The curves are simulated once for each batch of draws.
DRAWS_PER_BATCH, BATCH_LIMITS = 10, (25, 100)
# Each batch has as many runs as would let the most batches fit into this many steps.
SIMULATED_STEPS, RUN_LIMITS, STEP_S = 30_000_000, (100, 4000), 4.0


@dataclass(frozen=True, eq=False)
class HeldKeysLikelihood(TaskLikelihood):
    """`observed` counts each trial's switches.

    Attributes
    ----------
    series, runs
        Each series' `listener`, `condition`, place among the trial's runs (`run`) and first
        `trial`, and its run of sound.
    reading
        By knot, over all series.
    reports
        Empty for trials that are to be forecast.
    """

    observer: Observer
    series: pd.DataFrame
    runs: list[Run]
    reading: Ints
    reports: list[Reported]
    tally: Tally

    @classmethod
    def of(cls, task: Task, trials: Trials, observer: Observer, readings: Readings) -> Self:
        frame, sounds = _with_sounds(trials, observer)
        numbers = [[readings.number(run.questions) for run in runs] for runs in sounds]
        phases = _by_trial(trials.phases)
        series: list[tuple[int, int, int, int]] = []
        asked: list[tuple[int, int]] = []
        runs, reports = [], []
        for (listener, condition, sound), own in frame.groupby(["listener", "condition", "sound"]):
            for place, run in enumerate(sounds[sound]):
                reports += [
                    Reported(trial, len(series), len(asked), run, phases[row].during(run))
                    for trial, row in own.row.items()
                    if row in phases
                ]
                series.append((listener, condition, place, own.index[0]))
                runs.append(run)
                asked += [(listener, number) for number in numbers[sound][place]]
        counts = tally(reports)
        return cls(
            task,
            frame[["listener", "condition"]].assign(n_trials=1),
            switches_by_trial(counts.spells, len(frame)),
            observer,
            pd.DataFrame(series, columns=["listener", "condition", "run", "trial"]),
            runs,
            readings.add(*np.transpose(asked)),
            reports,
            counts,
        )

    @cached_property
    def bins(self) -> tuple[Floats, Floats, Ints]:
        return time_bins(self.runs)

    @cached_property
    def knot_series(self) -> Ints:
        """The series that each knot is in."""
        return np.repeat(np.arange(len(self.runs)), np.diff(self.bins[2]))

    @cached_property
    def _urges(self) -> Urges:
        return Urges.of(self.observer, self.runs, self.series.listener.to_numpy())

    def distribution(self, p_yes: Any, values: Values, data: AsData) -> Distribution:
        listener = self.series.listener.to_numpy()
        whose = listener, listener[self.knot_series], self.cells.listener.to_numpy()
        terms = observer_terms(
            self.observer,
            p_yes[data(self.reading)],
            self._urges.at(values, data),
            values,
            *map(data, (*whose, self.bins[2][:-1])),
        )
        return self.switching(terms, rows_of(listener), data)

    def switching(self, terms: Sequence[Any], row: Ints, data: AsData) -> Switching:
        """The distribution of these trials, given `row` and the fields before it."""
        counted = self.cells.n_trials.to_numpy(float, copy=True)
        return Switching(*terms, *map(data, (row, counted, *self.bins, *self.tally)))

    @cached_property
    def shares(self) -> pd.DataFrame:
        """`n_yes` sums the trials' shares of "two" in a window, whose middle is `time_s`."""
        joined = {"n_trials": "sum", "n_yes": "sum", "sounding_since_s": "min"}
        return self._by_time.agg(joined).reset_index()

    def replicate(
        self, draws: Sequence[Distribution], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Simulate whole trials. Neighbouring draws share the parameters of the first of them."""
        start_s, trial = np.array([run.start_s for run in self.runs]), self.series.trial.to_numpy()
        n_trials = np.split(self._windows.n_trials.to_numpy(), self._first_windows[1:])
        n_batches = min(len(draws), int(np.clip(len(draws) // DRAWS_PER_BATCH, *BATCH_LIMITS)))
        batches = np.array_split(np.arange(len(draws)), n_batches)
        n_steps = len(self._windows) + sum(run.end_s - run.start_s for run in self.runs) / STEP_S
        n_runs = int(np.clip(SIMULATED_STEPS / n_steps / BATCH_LIMITS[1], *RUN_LIMITS))
        n_runs = max(n_runs, 4 * self._windows.n_trials.max())

        counts = np.zeros((2, len(draws), len(self._windows)), np.float32)
        for batch in batches:
            own = draws[batch[0]]
            assert isinstance(own, Switching)
            simulated = own.shares_of_two(
                start_s, self._reports_s, self._windows_s, trial, n_runs, rng
            )
            for first, n, shares in zip(self._first_windows, n_trials, simulated, strict=True):
                chosen = shares[rng.integers(n_runs, size=(len(batch), n.max()))]
                counts[0, batch, first : first + len(n)] = n * shares.mean(axis=0)
                is_there = np.arange(n.max())[:, None] < n
                counts[1, batch, first : first + len(n)] = (chosen * is_there).sum(axis=1)
        row = self._by_time.ngroup()
        summed = np.zeros((2, len(draws), len(self.shares)))
        np.add.at(summed.T, row.to_numpy(), counts.T[row.index])
        return summed[0], summed[1]

    @cached_property
    def _reports_s(self) -> list[Floats]:
        """When each series' trials were first reported on."""
        times_s: list[list[float]] = [[] for _ in self.runs]
        for each in self.reports:
            times_s[each.series] += each.phases.onset_s[:1].tolist()
        return [*map(np.array, times_s)]

    @cached_property
    def _windows_s(self) -> list[Floats]:
        """The edges of each series' windows."""
        edges = {id(run): _window_edges(run) for run in {id(r): r for r in self.runs}.values()}
        return [edges[id(run)] for run in self.runs]

    @cached_property
    def _first_windows(self) -> Ints:
        return np.cumsum([0, *(len(edges) - 1 for edges in self._windows_s[:-1])])

    @cached_property
    def _windows(self) -> pd.DataFrame:
        """A row for each series and window. A trial counts where it has a report for most of it."""
        n_trials = [np.full(len(each) - 1, int(not self.reports)) for each in self._windows_s]
        n_yes = [np.zeros(len(each)) for each in n_trials]
        for each in self.reports:
            edges_s = self._windows_s[each.series]
            reported_s, two_s = each.phases.seconds_in(edges_s)
            counts = reported_s > np.diff(edges_s) / 2
            n_trials[each.series] += counts
            n_yes[each.series][counts] += two_s[counts] / reported_s[counts]
        frame = self.series.loc[self.series.index.repeat([*map(len, n_yes)])].reset_index(drop=True)
        middles_s = np.concatenate([(each[1:] + each[:-1]) / 2 for each in self._windows_s])
        return frame.assign(
            time_s=middles_s.round(3),
            sounding_since_s=np.repeat([run.start_s for run in self.runs], [*map(len, n_yes)]),
            n_trials=np.concatenate(n_trials),
            n_yes=np.concatenate(n_yes),
        )

    @cached_property
    def _by_time(self) -> Any:
        return self._windows.query("n_trials > 0").groupby(["listener", "condition", "time_s"])


def observer_terms(
    observer: Observer,
    p_yes: Any,
    urge: Any,
    values: Values,
    of_series: Any,
    of_knot: Any,
    of_trial: Any,
    first_knot: Any,
) -> tuple[Any, ...]:
    """The fields of `Switching` before `row`. `p_yes` is by knot, and `values` by listener.

    The `of_` arrays say which listener each series, knot and trial belongs to.
    """
    drive = -observer.adaptation.held_log_odds(p_yes, values["gain"][of_knot])
    start = bounded_log_odds(values["starts_two"], FINITE)[of_series] + drive[first_knot] / 2
    level, lag_s = first_phases(values)[of_series], values["lag_s"][of_series]
    cvs = (values[each.name][of_trial] for each in RATES)
    return ageing(values), level, drive, urge, lag_s, start, *cvs


def time_bins(runs: Sequence[Run]) -> tuple[Floats, Floats, Ints]:
    """`knot_s`, `end_s` and `first_knot`, as `Switching` takes them."""
    return (
        np.concatenate([run.knot_s for run in runs]),
        np.concatenate([run.edges_s[1:] for run in runs]),
        np.cumsum([0, *(len(run.knot_s) for run in runs)]),
    )


def sound_key(tones: ToneSequence, observer: Observer) -> Hashable:
    """Equal for sounds that differ only by a transposition, a rove or jitter."""
    question = observer.as_heard(one_stream(tones))
    return question.key, round(float(question.tones.onset_s[0]), 6)


def _with_sounds(trials: Trials, observer: Observer) -> tuple[pd.DataFrame, list[list[Run]]]:
    """The trials in an order that the file's cannot change, and the runs of each `sound`."""
    frame = trials.frame.rename_axis("row").reset_index()
    tones = {each: trials.stimuli[each].sequences[0] for each in frame.stimulus.unique()}
    key_of: dict[int, Any] = {each: sound_key(own, observer) for each, own in tones.items()}
    examples = {key_of[each]: own for each, own in tones.items()}
    number = {key: at for at, key in enumerate(sorted(examples))}
    frame = frame.assign(sound=frame.stimulus.map(lambda each: number[key_of[each]]), mark=0.0)
    if trials.phases is not None:
        frame["mark"] = frame.row.map(trials.phases.groupby("trial").offset_s.sum())
    frame = frame.sort_values(["listener", "condition", "sound", "mark"], ignore_index=True)
    return frame, [runs_of(examples[key], observer) for key in number]


def _by_trial(phases: pd.DataFrame | None) -> dict[int, Phases]:
    """Time in any percept but one and two is unobserved, so a phase that it ends is censored."""
    if phases is None:
        return {}
    phases = phases.sort_values(["trial", "onset_s"])
    is_modelled = phases.percept.isin((ONE, TWO)).to_numpy()
    if len(phases) and not is_modelled.any():
        raise InputError(
            f"the held keys report only {', '.join(sorted(phases.percept.unique()))}, and the "
            "model knows only one and two streams. `unbraid analyse` describes these reports."
        )
    is_two = phases.percept == TWO
    columns = [each.to_numpy() for each in (phases.onset_s, phases.offset_s, is_two)]
    columns.append(phases.switched.to_numpy(bool) & np.roll(is_modelled, -1))
    return {
        trial: Phases(*(column[rows[is_modelled[rows]]] for column in columns))
        for trial, rows in phases.groupby("trial").indices.items()
    }


def _window_edges(run: Run) -> Floats:
    edges_s = np.delete(run.edges_s, -2) if len(run.knot_s) > 1 else run.edges_s
    longest_s = max((run.end_s - run.start_s) / MIN_WINDOWS, SHORTEST_CUT_S)
    n_parts = np.rint(np.diff(edges_s) / longest_s).clip(1).astype(int)
    return np.asarray(np.interp(np.arange(n_parts.sum() + 1), [0, *n_parts.cumsum()], edges_s))
