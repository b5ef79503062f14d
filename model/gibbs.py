"""Gibbs sweeps over a partition.

The filter's particles share few early histories. Sweeps that leave the posterior unchanged give
them back their variety, which the co-assignment of early tones needs.
"""

import numpy as np

from ..compiled import kernel
from ..stimuli.tones import Floats, Ints


@kernel
def sweep(source: Ints, link: Floats, alpha: float, uniforms: Floats) -> None:
    """Redraw each tone's source, in place. Sources are numbered from 0 and below len(source)."""
    n_tones = len(source)
    size = np.zeros(n_tones + 1, np.int64)
    before = np.full(n_tones + 1, -1)
    after = np.full(n_tones + 1, -1)
    successor = np.empty(n_tones, np.int64)
    for tone in range(n_tones - 1, -1, -1):
        successor[tone] = after[source[tone]]
        after[source[tone]] = tone
        size[source[tone]] += 1

    n_used = source.max() + 1
    cumulative = np.empty(n_tones + 1)
    for tone in range(n_tones):
        own = source[tone]
        size[own] -= 1
        after[own] = successor[tone]
        total, empty, stuck = 0.0, n_used, False
        for other in range(n_used):
            weight = float(size[other])
            if size[other] == 0:
                empty = other
            if before[other] >= 0:
                weight *= link[tone, before[other]]
            if after[other] >= 0:
                weight *= link[after[other], tone]
            if before[other] >= 0 and after[other] >= 0:
                # The tone replaces the link between its neighbours. One that is zero without it
                # means that the tone holds its source together, and so cannot leave.
                bridged = link[after[other], before[other]]
                if bridged < 1e-290:
                    stuck = True
                else:
                    weight /= bridged
            total += weight
            cumulative[other] = total

        chosen = np.searchsorted(cumulative[:n_used], uniforms[tone] * (total + alpha), "right")
        chosen = own if stuck else chosen if chosen < n_used else empty
        n_used = max(n_used, chosen + 1)
        source[tone] = chosen
        size[chosen] += 1
        before[chosen] = tone


@kernel
def add_coassignment(counts: Floats, source: Ints) -> None:
    """Add one to the count of every pair of tones that share a source."""
    for first in range(len(source)):
        own, row = source[first], counts[first]
        for second in range(len(source)):
            row[second] += own == source[second]
