"""Fitting the first network to cells drawn from many scenes.

It learns to cut the squared error of the events' waveform, relative to its error in that scene, so
that scenes count about alike in decibels.
"""

from itertools import pairwise

import numpy as np
from mixtures import BANDS

from unbraid.model.scene.ears import beam_power
from unbraid.model.scene.masks import CellNetwork, weighed

HIDDEN = 32, 16
CELLS_PER_SCENE = 1200
# No scene is asked for an error below this share of its power.
LEAST_ERROR = 0.002
# The error that counts as usual for a background alone.
LEAK = 0.03
N_EPOCHS, LEARNING_RATE, WEIGHT_DECAY = 8, 0.006, 0.04
# A batch holds this many groups of cells, each from one scene.
N_GROUPS, GROUP = 20, 100
# At 1 a scene's weight is that of its error in decibels. Less keeps failures in view.
REWEIGHTING = 0.7
# How far each group moves the running error of its scene.
FORGETTING = 0.3
# In the units of the weights, where an ideal mask's error is about a half.
IDEAL_ERROR = 0.5


def drawn_cells(cells, wanted, rng):
    """Some cells' cues, and for each beam the best mask and the weight of an error in it."""
    n_bands = cells.shape[2]
    beams, cues = weighed(cells, BANDS.centres_hz[:n_bands], None)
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
    return (
        np.array(inputs, np.float32).T,
        *(x.T.astype(np.float32) for x in (best[:, frame, band], weights)),
    )


def fitted_by_cell(inputs, best, weights, rng):
    """Adam, with weight decay and a falling learning rate. Axes are (scenes, cells, values)."""
    _, n_cells, n_inputs = inputs.shape
    centre, scale = inputs[:, :50].mean(axis=(0, 1)), inputs[:, :50].std(axis=(0, 1)) + 1e-3
    inputs -= centre
    inputs /= scale
    layers = [
        np.r_[rng.normal(0, n_in**-0.5, (n_in, n_out)), np.zeros((1, n_out))].astype(np.float32)
        for n_in, n_out in pairwise((n_inputs, *HIDDEN, best.shape[2]))
    ]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    errors, is_new = np.zeros((len(best), 1, 1), np.float32), np.ones((len(best), 1, 1))
    inputs, best, weights = (x.reshape(-1, GROUP, x.shape[2]) for x in (inputs, best, weights))
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(N_EPOCHS)])
    batches = order[: len(order) - len(order) % N_GROUPS].reshape(-1, N_GROUPS)
    for step, groups in enumerate(batches):
        scenes, target, weight = groups // (n_cells // GROUP), best[groups], weights[groups]
        values = [inputs[groups].reshape(-1, n_inputs)]
        for layer in layers[:-1]:
            values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
        log_odds = (values[-1] @ layers[-1][:-1] + layers[-1][-1]).reshape(target.shape)
        mask = (1 + np.tanh(log_odds / 2)) / 2

        now = (weight * (mask - target) ** 2).sum(axis=(1, 2), keepdims=True) / GROUP
        errors[scenes] += np.maximum(is_new[scenes], FORGETTING) * (now - errors[scenes])
        is_new[scenes] = 0
        slope = (mask - target) * (IDEAL_ERROR + errors[scenes]) ** -REWEIGHTING
        # The constant keeps a mask that is wrongly at 0 or 1 learning. It moves no optimum.
        slope = (weight * slope * (mask * (1 - mask) + 0.02)).reshape(len(values[0]), -1)

        rate = LEARNING_RATE * min(step / 200, 1 - step / len(batches))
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
    return CellNetwork(layers)
