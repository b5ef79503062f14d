"""The exact posterior, summed over every partition.

A partition's weight is a product over its sources, and a source's factor depends only on which
tones it holds. So the sum runs over subsets of the tones (3^n steps), not over partitions one by
one (Bell's number: ten thousand million at 16 tones).
"""

import numpy as np

from ..compiled import kernel
from ..errors import InputError
from ..stimuli.tones import Floats
from .links import Links

MAX_EXACT_TONES = 16


def exact_posterior(links: Links, alpha: float) -> tuple[Floats, Floats]:
    """Return the co-assignment matrix and the probabilities of 1, 2, … sources."""
    n_tones = len(links)
    if n_tones > MAX_EXACT_TONES:
        raise InputError(f"enumeration takes up to {MAX_EXACT_TONES} tones, not {n_tones}.")
    source_weight, sums = _subset_sums(links.rows(0, n_tones), links.fades(0, n_tones), alpha)
    total = sums[-1].sum()
    # Subset s is a source in those partitions that divide up its complement, which is row -1-s.
    p_source = source_weight * sums[::-1].sum(axis=1) / total
    members = (np.arange(2**n_tones)[:, None] >> np.arange(n_tones)) & 1
    return (members.T * p_source) @ members, sums[-1, 1:] / total


@kernel
def _subset_sums(link: Floats, fade: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Each subset's weight as one source, and the weight of its partitions into 0, 1, … sources."""
    n_tones = len(link)
    source_weight = np.zeros(1 << n_tones)
    sums = np.zeros((1 << n_tones, n_tones + 1))
    sums[0, 0] = 1.0
    for subset in range(1, 1 << n_tones):
        weight, count, size, previous = alpha, 0.0, 0, 0
        for tone in range(n_tones):
            if subset >> tone & 1:
                if size:
                    count *= fade[tone, previous]
                    weight *= count * link[tone, previous]
                count, size, previous = count + 1, size + 1, tone
        source_weight[subset] = weight

        # Choosing the source of the subset's last tone first counts each partition once.
        others = subset ^ (1 << previous)
        rest = others
        while True:
            weight = source_weight[subset ^ rest]
            for n_sources in range(size):
                sums[subset, n_sources + 1] += weight * sums[rest, n_sources]
            if rest == 0:
                break
            rest = (rest - 1) & others
    return source_weight, sums
