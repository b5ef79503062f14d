"""Telling apart runs that share a study's name, but were run from different study files.

`run` never lets that happen in one dataset. Copying folders by hand from another booth does.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from ..study import parse_study
from .runs import Run

type Stamp = tuple[int, str]  # the version of the hash, and the hash


def apart_by_edition(
    runs: list[Run], study_texts: Mapping[str, str]
) -> tuple[list[Run], list[tuple[Run, str]]]:
    """Give each further edition of a study a name of its own, such as "small (edition 2)".

    Parameters
    ----------
    study_texts
        The study file behind each hash that a journal holds.

    Returns
    -------
    The runs, and the first run of each further edition with a sentence about it.
    """
    recorded = [run for run in runs if "StudySHA256" in run.about and not run.pilot]
    editions: dict[str, list[list[Stamp]]] = defaultdict(list)
    names: dict[tuple[str, Stamp], str] = {}
    found = []
    # The dataset's own runs come first, so that they keep the plain name.
    for run in sorted(recorded, key=lambda run: _stamp(run)[1] not in study_texts):
        if (run.study, stamp := _stamp(run)) in names:
            continue
        known = editions[run.study]
        fits = (not any(_differ(stamp, other, study_texts) for other in each) for each in known)
        at = next((at for at, is_same in enumerate(fits) if is_same), len(known))
        names[run.study, stamp] = name = f"{run.study} (edition {at + 1})" if at else run.study
        if at < len(known):
            known[at].append(stamp)
            continue
        known.append([stamp])
        if at:
            cause = f"was run from another study file than the rest of '{run.study}'"
            found.append((run, f"{cause}. Such runs are kept apart, as '{name}'."))
    renamed = {run.events: replace(run, study=names[run.study, _stamp(run)]) for run in recorded}
    return [renamed.get(run.events, run) for run in runs], found


def _stamp(run: Run) -> Stamp:
    return run.about.get("StudyHashVersion", 1), run.about["StudySHA256"]


def _differ(one: Stamp, other: Stamp, study_texts: Mapping[str, str]) -> bool:
    """Whether two stamps are known to stand for different studies."""
    first, second = (study_texts.get(sha256) for _, sha256 in (one, other))
    if first and second:
        return first != second and _meaning(first) != _meaning(second)
    return one[0] == other[0] and one[1] != other[1]


@lru_cache(maxsize=32)
def _meaning(text: str) -> str:
    return parse_study(text).sha256
