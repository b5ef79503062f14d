"""Separating and scoring every scene of a set."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from ...data.sounds.scene_sets import SceneSet, StoredScene
from ...model.scene.separation import METHODS, check_request, separate
from ...stimuli.scenes.mixing import Scene
from ...stimuli.synthesis import Sound
from ..jobs import run_jobs
from .metrics import best_correlation, ideal_streams, match, patterns

log = logging.getLogger(__name__)

REFERENCES = ("mixture", "ideal")
DECIMALS = 4


@dataclass(frozen=True, eq=False)
class Scores:
    """`table` has a row for each scene, method and source."""

    table: pd.DataFrame
    scene_set: SceneSet
    methods: tuple[str, ...]
    seed: int

    def summary(self) -> pd.DataFrame:
        """Means for each design, method and role. `se_db` is the improvement's standard error."""
        groups = self.table.groupby(["n_events", "method", "role"], sort=False)
        return groups.agg(
            n_scenes=("scene", "size"),
            improvement_db=("si_sdr_improvement_db", "mean"),
            se_db=("si_sdr_improvement_db", "sem"),
            correlation=("correlation", "mean"),
        ).reset_index()


def score(
    scene_set: SceneSet,
    methods: Sequence[str] = METHODS,
    seed: int = 0,
    scheduler: str | None = None,
) -> Scores:
    """Score `methods` beside the mixture and the ideal mask, given the true number of streams."""
    methods = tuple(dict.fromkeys(methods))
    for method in methods:
        check_request(None, method, None)
    for note in scene_set.notes:
        log.warning("%s", note)
    work = partial(_score_stored, methods=methods, seed=seed)
    key = f"score {scene_set.sha256} {methods} {seed}"
    results = run_jobs(work, scene_set.scenes, key, "Scoring", scheduler, StoredScene.packed)
    rows = list(itertools.chain(*results))
    return Scores(pd.DataFrame(rows).astype({"n_inferred": "Int64"}), scene_set, methods, seed)


def streams_of(scene: Scene, method: str, seed: int) -> tuple[list[Sound], int | None]:
    """A method's or a reference's streams, and how many it would have inferred."""
    if method == "ideal":
        return ideal_streams(scene), None
    if method == "mixture":
        return [scene.mixture] * len(scene.sources), None
    separation = separate(scene.mixture, len(scene.sources), method, seed=seed)
    return separation.streams, separation.n_inferred


def score_scene(scene: Scene, methods: Sequence[str], seed: int = 0) -> list[dict[str, Any]]:
    roles = [f"event-{number}" for number in range(1, len(scene.sources))] + ["background"]
    true_patterns, rows = patterns(scene.sources), []
    for method in *methods, *REFERENCES:
        streams, n_inferred = streams_of(scene, method, seed)
        matched = match(streams, scene)
        distinct = streams[:1] if method == "mixture" else streams
        correlation = best_correlation(patterns(distinct), true_patterns)
        rows += [
            {
                "method": method,
                "role": role,
                "stream": int(matched.stream[at]) + 1,
                "si_sdr_db": round(float(matched.si_sdr_db[at]), DECIMALS),
                "si_sdr_improvement_db": round(float(matched.improvement_db[at]), DECIMALS),
                "correlation": round(float(correlation[at]), DECIMALS),
                "n_inferred": n_inferred,
            }
            for at, role in enumerate(roles)
        ]
    return rows


def _score_stored(stored: StoredScene, methods: Sequence[str], seed: int) -> list[dict[str, Any]]:
    about = {"scene": stored.name, "n_events": stored.n_events, "snr_db": stored.snr_db}
    rows = score_scene(stored.read(), methods, seed)
    return [
        about | {"source": name, "background": stored.names[-1]} | row
        for row, name in zip(rows, itertools.cycle(stored.names))
    ]
