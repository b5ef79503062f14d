"""The prediction table: the filter's answers as a smooth function that NUTS can differentiate."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...parallel import not_in_a_job, track
from ...stimuli.tones import Floats, Ints
from ..observers import Observer
from ..questions import Question
from . import spline
from .cache import cached_surface
from .families import find_families
from .surface import COARSE, MANY_AXES, STRICT

log = logging.getLogger(__name__)
log.addFilter(not_in_a_job)

TABLE_TOLERANCE = 0.015
FEW_FAMILIES, FEW_TONES = 6, 500


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """One spline a question. `error` is the largest miss against fresh runs off the grid."""

    splines: spline.Splines
    error: float

    def log_odds(self, question: Ints, scaled: Floats) -> tuple[Floats, Floats]:
        """Log odds of yes and their gradient, at rows of the observer's scaled table parameters."""
        return spline.evaluate(*self.splines, question, np.ascontiguousarray(scaled, float))


def tabulate(questions: Sequence[Question], observer: Observer) -> PredictionTable:
    families = find_families(questions, observer.scales_with)
    few = len(families) <= FEW_FAMILIES
    cheap = few and all(len(family.intervals) <= FEW_TONES for family in families)
    standard = MANY_AXES if len(observer.link_parameters) > 1 else STRICT if cheap else COARSE
    if not few:
        log.info("The sounds need %d tables. Any that are not cached are built now.", len(families))
    surfaces = [
        cached_surface(family, observer, standard, show_progress=few)
        for family in track(families, None if few else "Tabulating")
    ]
    pooled = spline.joined([spline.through(*surface[:3]) for surface in surfaces])

    row, log_speed = np.empty(len(questions), np.int64), np.empty(len(questions))
    first_row = 0
    for family in families:
        queries = family.queries
        for member in family.members:
            row[member.question] = first_row + queries.index(member.query)
            log_speed[member.question] = member.log_speed
        first_row += len(queries)
    origin = pooled.origin[row]
    origin[:, 0] += log_speed
    return PredictionTable(
        spline.Splines(
            pooled.coefficients, pooled.start[row], pooled.shape[row], origin, pooled.step[row]
        ),
        max(float(surface.error) for surface in surfaces),
    )
