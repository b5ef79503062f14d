"""The prediction table: the filter's answers as a smooth function that NUTS can differentiate.

Questions that one pass of the filter can answer form a family (`families`, `scaling`). For each
family the filter is run (`look_ahead`) at the nodes of a lattice of parameter values (`surface`).
The results are kept on disk (`cache`) and read through cubic splines (`spline`). An observer that
clusters only a few tones needs no filter (`exact`).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..._support.arrays import Floats, Ints
from ..._support.parallel import thread_map
from ..._support.progress import progress
from ..filter import Query
from ..observers import Observer
from ..questions import Question
from . import cache, spline
from .directions import check_cues, widened, with_directions
from .exact import exact_answers, exact_surface
from .families import Family, find_families
from .look_ahead import estimate_ahead
from .scaling import Scaling, links_at
from .surface import CHECK_ERROR, COARSE, MANY_AXES, STRICT, Standard, Surface, build_surface

# The error in probability that a fit accepts from its table.
TABLE_TOLERANCE = 0.015
FEW_FAMILIES, FEW_TONES = 6, 500
# About how many nodes an axis starts with, and how many a table may grow to in all.
FIRST_NODES, MAX_NODES = 22, 150_000_000


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """One spline for each question.

    `error` is the largest difference in probability from fresh runs of the filter, made between
    the table's nodes and on the questions' real tones.
    """

    splines: spline.Splines
    error: float

    def log_odds(self, question: Ints, unconstrained: Floats) -> tuple[Floats, Floats]:
        """Log odds of yes to `question[i]` at the point `unconstrained[i]`, and their gradients."""
        return spline.evaluate(*self.splines, question, np.ascontiguousarray(unconstrained, float))


def tabulate(
    questions: Sequence[Question], observer: Observer, plain: bool = False
) -> PredictionTable:
    """Build an observer's table for some questions, or load it from the cache.

    Parameters
    ----------
    questions
        The table knows each by its index here.
    observer
        Its `table_parameters` are the table's axes, each on its own scale and over its range.
        For tones that differ in more than pitch, see `coordinates`.
    plain
        Run the plain filter at every node and length. This takes several times as long, but the
        table's Monte Carlo noise stays the same from one release to the next.

    Examples
    --------
    >>> from unbraid.model.observers import GAUSSIAN
    >>> from unbraid.model.questions import one_stream
    >>> from unbraid.stimuli.paradigms import Galloping
    >>> tones = Galloping(df_st=6, soa_s=0.1, n_cycles=4).as_pattern().tones()
    >>> table = tabulate([one_stream(tones)], GAUSSIAN)
    >>> log_odds, gradient = table.log_odds(np.array([0]), np.log([[60, 0.05]]))
    """
    check_cues(questions, observer)
    n_axes = len(observer.table_parameters) + max(each.n_directions for each in questions) - 1
    if observer.is_exact:
        return _exact_table(questions, observer, n_axes)
    surfaces: list[Surface] = []
    position, shift = np.empty(len(questions)), np.zeros((len(questions), n_axes))
    for n_directions in sorted({each.n_directions for each in questions}):
        alike = np.flatnonzero([each.n_directions == n_directions for each in questions])
        own_observer = with_directions(observer, n_directions)
        scaling = Scaling(own_observer, 1 + n_directions)
        families = find_families([questions[at] for at in alike], scaling)
        if plain:
            families = [replace(family, may_interpolate=False) for family in families]
        standard = _standard(families, own_observer)._replace(look_ahead=not plain)
        built = _surfaces(families, own_observer, scaling, standard)
        first_row = sum(len(surface.log_odds) for surface in surfaces)
        for family, surface in zip(families, built, strict=True):
            own = alike[[member.question for member in family.members]]
            position[own] = first_row + family.positions([each.query for each in family.members])
            shift[own, : family.shifts.shape[1]] = family.shifts
            first_row += len(family.tabulated)
            surfaces.append(widened(surface, n_axes - len(surface.origin)))
    pooled = spline.joined([spline.through(*surface[:3]) for surface in surfaces])
    splines = spline.between(pooled, position)
    return PredictionTable(
        splines._replace(origin=splines.origin + shift),
        max(float(surface.error) for surface in surfaces),
    )


def flat_table(n_questions: int, n_axes: int) -> PredictionTable:
    """A table whose every answer is one half. A model can be compiled with it in the meantime."""
    flat = spline.through(np.zeros((1, *[2] * n_axes)), np.zeros(n_axes), np.ones(n_axes))
    return PredictionTable(spline.between(flat, np.zeros(n_questions)), np.inf)


def _exact_table(questions: Sequence[Question], observer: Observer, n_axes: int) -> PredictionTable:
    """It is quick to build, so it is not kept on disk."""
    distinct = {each.key: each for each in questions}
    built = thread_map(
        lambda question: exact_surface(question, observer),
        list(distinct.values()),
        "Building the prediction table",
    )
    surfaces = [widened(each, n_axes - len(each.origin)) for each in built]
    pooled = spline.joined([spline.through(*surface[:3]) for surface in surfaces])
    row = {key: at for at, key in enumerate(distinct)}
    splines = spline.between(pooled, np.array([row[each.key] for each in questions], float))
    return PredictionTable(splines, max(float(each.error) for each in surfaces))


def misses(
    table: PredictionTable,
    questions: Sequence[Question],
    observer: Observer,
    asked: Ints,
    points: Floats,
    error: float = CHECK_ERROR,
) -> Floats:
    """How far a table's probabilities lie above those of fresh runs of the filter.

    Parameters
    ----------
    table, questions, observer
        A table, and what `tabulate` made it from.
    asked, points
        Where to look, as for `PredictionTable.log_odds`. A point outside the table's range is
        moved to its edge.
    error
        The standard error of the fresh runs, in probability.
    """
    widest = with_directions(observer, max(each.n_directions for each in questions))
    ranges = [each.unconstrain(each.table_range) for each in widest.table_parameters]
    points = points.clip(*np.transpose(ranges))

    def fresh(at: int) -> float:
        question, rng = questions[asked[at]], np.random.default_rng([1, at])
        own = with_directions(observer, question.n_directions)
        if observer.is_exact:
            point = np.append(points[at, : len(own.link_parameters)], points[at, -1])
            return float(exact_answers(question, observer, point[None]).item())
        links = links_at(own, question.intervals, points[at, : len(own.link_parameters)])
        queries = [Query(len(links), question.groups)]
        return float(estimate_ahead(links, queries, np.exp(points[at, -1:]), rng, error).p.item())

    p = thread_map(fresh, range(len(asked)), "Checking the prediction table")
    return np.asarray(expit(table.log_odds(asked, points)[0]) - p)


def _standard(families: Sequence[Family], observer: Observer) -> Standard:
    n_axes, n_splines = len(observer.link_parameters), sum(len(f.tabulated) for f in families)
    if n_axes > 1 and families[0].intervals.shape[1] == 2:
        return MANY_AXES
    if n_axes > 1:
        # Cues that compete make sharp bends, so halve as often as memory allows.
        n_halvings = np.log2(MAX_NODES / n_splines / FIRST_NODES ** (n_axes + 1)) // n_axes
        return STRICT._replace(n_halvings=int(np.clip(n_halvings, 1, 4)))
    short = all(len(family.intervals) <= FEW_TONES for family in families)
    return STRICT if short and len(families) <= FEW_FAMILIES else COARSE


def _surfaces(
    families: Sequence[Family], observer: Observer, scaling: Scaling, standard: Standard
) -> list[Surface]:
    paths = [cache.path_of(family, observer, scaling, standard) for family in families]
    surfaces = {at: found for at, path in enumerate(paths) if (found := cache.load(path))}
    missing = [at for at in range(len(families)) if at not in surfaces]
    with progress("Building the prediction table", len(missing)) as built:
        for n_built, at in enumerate(missing, start=1):
            surfaces[at] = build_surface(families[at], observer, standard, built.advance)
            cache.save(paths[at], surfaces[at])
            built.done = n_built
    return [surfaces[at] for at in range(len(families))]
