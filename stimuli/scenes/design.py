"""The paper's designs: every event, or pair of events, over every background at every SNR."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

PAPER_SNRS_DB = (-9.0, -6.0, -3.0, 0.0, 3.0, 6.0, 9.0, 12.0)
AZIMUTHS_DEG = (-60.0, -30.0, 30.0, 60.0)
# The paper's two events are 60° apart.
PAIR_AZIMUTHS_DEG = ((-30.0, 30.0), (30.0, -30.0), (-60.0, 0.0), (0.0, 60.0))


@dataclass(frozen=True)
class Cast:
    """What plays in a scene, and from where."""

    events: tuple[str, ...]
    azimuths_deg: tuple[float, ...]
    background: str


def casts(
    events: Sequence[str],
    backgrounds: Sequence[str],
    n_events: int,
    rng: np.random.Generator,
    all_pairs: bool = False,
) -> list[Cast]:
    """Without `all_pairs`, each event is paired only with the next, and the last with the first."""
    groups: list[tuple[str, ...]]
    if n_events == 2 and not all_pairs and len(events) > 2:
        groups = list(itertools.pairwise([*events, events[0]]))
    else:
        groups = list(itertools.combinations(events, n_events))
    places = PAIR_AZIMUTHS_DEG if n_events == 2 else [(each,) for each in AZIMUTHS_DEG]
    crossed = list(itertools.product(groups, backgrounds))
    drawn = rng.permutation(np.arange(len(crossed)) % len(places))
    return [
        Cast(group, places[place], background)
        for (group, background), place in zip(crossed, drawn, strict=True)
    ]
