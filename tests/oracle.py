"""The model once more, in plain Python and sharing no code with the package.

It follows the paper's equations with their normalisers, and visits partitions one by one.
"""

import math
import random


def partitions(n_tones):
    if n_tones == 0:
        yield ()
        return
    for start in partitions(n_tones - 1):
        for source in range(max(start, default=-1) + 2):
            yield (*start, source)


def weight(partition, onsets, cues, sigmas, alpha):
    """`cues` holds a list of values for each of `sigmas`."""
    total = 1.0
    for tone, source in enumerate(partition):
        earlier = [other for other in range(tone) if partition[other] == source]
        total *= (len(earlier) or alpha) / (tone + alpha)
        if earlier and onsets[tone] == onsets[earlier[-1]]:
            return 0.0
        for values, sigma in zip(cues, sigmas, strict=True):
            speed = 0.0
            if earlier:
                speed = (values[tone] - values[earlier[-1]]) / (onsets[tone] - onsets[earlier[-1]])
            total *= math.exp(-(speed**2) / (2 * sigma**2)) / math.sqrt(2 * math.pi * sigma**2)
    return total


def posterior(onsets, cues, sigmas, alpha):
    weights = {each: weight(each, onsets, cues, sigmas, alpha) for each in partitions(len(onsets))}
    total = sum(weights.values())
    return {partition: value / total for partition, value in weights.items()}


def gibbs(onsets, pitches, sigma, alpha, n_sweeps):
    """Yield partitions, scoring each candidate whole so that no link can be forgotten."""
    rng = random.Random(0)
    partition = [0] * len(onsets)
    for _ in range(n_sweeps):
        for tone in range(len(onsets)):
            others = set(partition[:tone] + partition[tone + 1 :])
            options = [
                [*partition[:tone], source, *partition[tone + 1 :]]
                for source in [*others, max(others) + 1]
            ]
            weights = [weight(each, onsets, [pitches], [sigma], alpha) for each in options]
            [partition] = rng.choices(options, weights)
        yield tuple(partition)


def together(partition, groups):
    return any(len({partition[tone] for tone in group}) == 1 for group in groups)
