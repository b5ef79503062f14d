"""Train the default separator's masks on synthesised scenes, and write model/scene/masks.npz.

python scripts/train_masks

It reads no file, and takes about 6 minutes on one core. Each network learns to cut the squared
error of the events' waveform, relative to its error in that scene, so that scenes count about alike
in decibels.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from mixtures import Material
from sounds import RATE_HZ

from unbraid.model.scene.bands import Bands
from unbraid.model.scene.cues import cues_of
from unbraid.model.scene.ears import beam_power
from unbraid.model.scene.floor import Beams, Guess
from unbraid.model.scene.masks import WEIGHTS, Network
from unbraid.model.scene.spectra import Transform
from unbraid.parallel import single_threaded, track

# For each network in turn: the number of scenes, and the sizes of its hidden layers.
STAGES = (900, (24, 16)), (1400, (32, 16)), (4000, (64, 32))
N_EVENTS, N_BACKGROUNDS = 700, 300
CELLS_PER_SCENE = 1200
N_EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 8, 1024, 0.006, 0.03
# No scene is asked for an error below this share of its power.
LEAST_ERROR = 0.002
# The error that counts as usual for a background alone.
LEAK = 0.03
# At 1 a scene's weight is that of its error in decibels. Less keeps failures in view.
REWEIGHTING = 0.7
TRANSFORM = Transform(RATE_HZ)
BANDS = Bands(TRANSFORM.frequency_hz)


def pooled(events, behind, rng):
    """A scene's cells, and the part of each that is in phase with the events."""
    n_bands = np.searchsorted(BANDS.centres_hz, rng.choice([4e3, 8e3, 16e3], p=[0.05, 0.15, 0.8]))
    own, other = TRANSFORM.forward(events), TRANSFORM.forward(behind)
    cells, own, other = (BANDS.cells(x)[..., :n_bands] for x in (own + other, own, other))
    scale = cells[0].mean()
    return cells / scale, (cells + own - other) / (2 * scale)


def examples(cells, wanted, guess, rng):
    """Some cells' cues, and for each beam the best mask and the weight of an error in it."""
    n_bands = cells.shape[2]
    beams = Beams.fitted(cells, guess, BANDS.centres_hz[:n_bands])
    cues = cues_of(cells, beams, guess, BANDS.centres_hz[:n_bands])
    if beams.points:
        wanted = np.array([beam_power(wanted, *beams.points[::way]) for way in (1, -1)])
    best = np.clip(wanted / (beams.powers + 1e-12), -0.5, 1.5)

    weights = beams.powers * BANDS.widths[:n_bands]
    ideal_error = (weights * np.clip(best * (1 - best), 0, None)).sum()
    weights /= 2 * ideal_error + (LEAST_ERROR if wanted.any() else LEAK) * weights.sum()
    # Loud cells decide the error, but quiet ones must be right too, to be heard and to set floors.
    chance = weights.sum(axis=0).ravel() ** 0.55
    chance /= chance.sum()
    drawn = np.searchsorted(chance.cumsum(), rng.random(CELLS_PER_SCENE)).clip(0, len(chance) - 1)
    frame, band = np.divmod(drawn, n_bands)
    weights = weights[:, frame, band] / chance[drawn]
    weights *= (weights.sum(axis=0) / weights.sum(axis=0).mean()) ** -0.2
    inputs = [each[frame, band] for each in cues.cell] + [each[frame] for each in cues.frame]
    inputs += [each[band] for each in cues.band] + [np.full(len(band), x) for x in cues.block]
    both_beams = (0, 2 - len(best)), (0, 0)
    return (
        np.array(inputs, np.float32).T,
        *(np.pad(x, both_beams).T.astype(np.float32) for x in (best[:, frame, band], weights)),
    )


def fitted(inputs, best, weights, hidden, rng):
    """Adam, with weight decay and a falling learning rate."""
    order = rng.permutation(len(inputs))
    inputs, best, weights = inputs[order], best[order], weights[order]
    scenes = order // CELLS_PER_SCENE
    # Each scene's error over the last pass and this one, where an ideal mask's is about a half.
    errors, so_far = np.ones(scenes.max() + 1, np.float32), np.zeros(scenes.max() + 1)
    centre, scale = inputs[:100_000].mean(axis=0), inputs[:100_000].std(axis=0) + 1e-3
    inputs -= centre
    inputs /= scale
    sizes = inputs.shape[1], *hidden, 2
    layers = [
        np.r_[rng.normal(0, n_in**-0.5, (n_in, n_out)), np.zeros((1, n_out))].astype(np.float32)
        for n_in, n_out in pairwise(sizes)
    ]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    n_batches = len(inputs) // BATCH
    n_steps = N_EPOCHS * n_batches
    for step in range(n_steps):
        start = step % n_batches * BATCH
        if step and not start:
            errors, so_far = (0.5 + so_far / CELLS_PER_SCENE).astype(np.float32), 0 * so_far
        rows = slice(start, start + BATCH)
        values = [inputs[rows]]
        for layer in layers[:-1]:
            values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
        mask = (1 + np.tanh((values[-1] @ layers[-1][:-1] + layers[-1][-1]) / 2)) / 2
        np.add.at(
            so_far,
            scenes[rows],
            (weights[rows] * (mask - best[rows]) ** 2).sum(axis=1, dtype=float),
        )
        # The constant keeps a mask that is wrongly at 0 or 1 learning. It moves no optimum.
        slope = weights[rows] * (mask - best[rows]) * (mask * (1 - mask) + 0.02)
        slope *= errors[scenes[rows], None] ** -REWEIGHTING
        rate = LEARNING_RATE * min(step / 200, 1 - step / n_steps)
        for at in reversed(range(len(layers))):
            gradient = np.concatenate([values[at].T @ slope, slope.sum(axis=0, keepdims=True)])
            if at:
                slope = (slope @ layers[at][:-1].T) * (values[at] > 0)
            means[at] += 0.1 * (gradient - means[at])
            squares[at] += 0.01 * (gradient**2 + 1e-12 - squares[at])
            layers[at] -= rate * (means[at] / np.sqrt(squares[at]) + WEIGHT_DECAY * layers[at])
            means[at][np.abs(means[at]) < 1e-20] = 0  # Denormal numbers are slow.
    layers[0][:-1] /= scale[:, None]
    layers[0][-1] -= centre @ layers[0][:-1]
    return Network(layers)


def next_network(networks, material, n_scenes, hidden, rng):
    """Fitted to new scenes, on the guesses that the networks before it make."""
    drawn = []
    for _ in track(range(n_scenes), f"Scenes for network {len(networks) + 1}"):
        cells, wanted = pooled(*material.scene(rng), rng)
        guess = Guess.by_level(cells)
        for network in networks:
            guess = Guess.by_masks(
                *network.applied(cells, guess, BANDS.centres_hz[: cells.shape[2]])
            )
        drawn.append(examples(cells, wanted, guess, rng))
    columns = [np.concatenate(column) for column in zip(*drawn, strict=True)]
    del drawn
    return fitted(*columns, hidden, rng)


def train(rng):
    material, networks = Material(rng, N_EVENTS, N_BACKGROUNDS), []
    for n_scenes, hidden in STAGES:
        networks.append(next_network(networks, material, n_scenes, hidden, rng))
    return networks


if __name__ == "__main__":
    with single_threaded():
        networks = train(np.random.default_rng(0))
    path = Path(sys.modules[Network.__module__].__file__).with_name(WEIGHTS)
    np.savez(path, *(layer for network in networks for layer in network.layers))
