"""Fitting one network to cells drawn from many scenes.

It learns to cut the squared error of the events' waveform, relative to its error in that scene, so
that scenes count about alike in decibels. The last network also learns to raise SI-SDR, which
punishes a mask that is sure of the wrong sound far more than the squared error does.
"""

from itertools import pairwise

import numpy as np

from unbraid.model.scene.masks import Network

N_EPOCHS, LEARNING_RATE, WEIGHT_DECAY = 8, 0.006, 0.04
# A batch holds this many groups of cells, each from one scene.
N_GROUPS, GROUP = 20, 100
# At 1 a scene's weight is that of its error in decibels. Less keeps failures in view.
REWEIGHTING = 0.7
# How far each group moves the running sums of its scene.
FORGETTING = 0.3
# In the units of the weights, where an ideal mask's error is about a half.
IDEAL_ERROR, LEAST_DISTORTION, NOTHING = 0.5, 0.05, 1e-3
MOST_SCALING = 10


def si_sdr_slope(mask, best, kept, shared, wanted):
    """It is the slope of a squared error whose target is scaled to the mask's own size.

    `kept` is the power that the scene's masks keep, `wanted` the events', and `shared` the product.
    """
    shared = np.maximum(shared, 0) + NOTHING
    found = shared / (wanted + NOTHING)
    distortion = np.maximum(kept - shared * found, 0) + IDEAL_ERROR * np.minimum(found, 1) ** 2
    scaling = np.minimum((kept + NOTHING) / shared, MOST_SCALING)
    return (wanted > NOTHING) * (mask - scaling * best) / (distortion + LEAST_DISTORTION)


def fitted(inputs, best, weights, hidden, with_si_sdr, rng):
    """Adam, with weight decay and a falling learning rate. Axes are (scenes, cells, values)."""
    _, n_cells, n_inputs = inputs.shape
    centre, scale = inputs[:, :50].mean(axis=(0, 1)), inputs[:, :50].std(axis=(0, 1)) + 1e-3
    inputs -= centre
    inputs /= scale
    layers = [
        np.r_[rng.normal(0, n_in**-0.5, (n_in, n_out)), np.zeros((1, n_out))].astype(np.float32)
        for n_in, n_out in pairwise((n_inputs, *hidden, best.shape[2]))
    ]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    wanted = (weights * best).sum(axis=(1, 2), keepdims=True) / n_cells
    sums, is_new = np.zeros((3, *wanted.shape), np.float32), np.ones_like(wanted)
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

        terms = weight * np.array([(mask - target) ** 2, mask**2, mask * target])
        now = terms.sum(axis=(2, 3), keepdims=True) / GROUP
        sums[:, scenes] += np.maximum(is_new[scenes], FORGETTING) * (now - sums[:, scenes])
        is_new[scenes] = 0
        error, kept, shared = sums[:, scenes]
        slope = (mask - target) * (IDEAL_ERROR + error) ** -REWEIGHTING
        if with_si_sdr:
            slope += si_sdr_slope(mask, target, kept, shared, wanted[scenes])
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
    return Network(layers)
