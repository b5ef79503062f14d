"""Train the default separator's masks on synthesised scenes, and write model/scene/masks-*.npz.

python scripts/train_masks [mono | stereo]

It reads no recording, and needs the speech synthesisers flite and espeak-ng. Each set takes 4 or
5 minutes on one core.
"""

import sys
from pathlib import Path

import numpy as np
from fitting import fitted
from mixtures import Material
from sounds import RATE_HZ

from unbraid.model.scene.bands import Bands
from unbraid.model.scene.cues import cues_of
from unbraid.model.scene.ears import beam_power
from unbraid.model.scene.floor import Beams, Guess
from unbraid.model.scene.masks import WEIGHTS, Network
from unbraid.model.scene.spectra import Transform
from unbraid.parallel import single_threaded, track

# By the number of channels, for each network in turn: its scenes, and its hidden layers' sizes.
STAGES = {
    1: ((800, (24, 16)), (1100, (32, 16)), (3600, (64, 32))),
    2: ((600, (24, 16)), (900, (32, 16)), (2800, (64, 32))),
}
CHANNELS = {"mono": 1, "stereo": 2}
N_EVENTS, N_BACKGROUNDS = 900, 400
CELLS_PER_SCENE = 1200
# No scene is asked for an error below this share of its power.
LEAST_ERROR = 0.002
# The error that counts as usual for a background alone.
LEAK = 0.03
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
    return (
        np.array(inputs, np.float32).T,
        *(x.T.astype(np.float32) for x in (best[:, frame, band], weights)),
    )


def next_network(networks, material, n_scenes, hidden, is_last, rng):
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
    columns = [np.array(column) for column in zip(*drawn, strict=True)]
    del drawn
    return fitted(*columns, hidden, is_last, rng)


def train(rng, n_channels):
    material, networks = Material(rng, N_EVENTS, N_BACKGROUNDS, n_channels), []
    for n_scenes, hidden in STAGES[n_channels]:
        is_last = len(networks) + 1 == len(STAGES[n_channels])
        networks.append(next_network(networks, material, n_scenes, hidden, is_last, rng))
    return networks


if __name__ == "__main__":
    for n_channels in [CHANNELS[name] for name in sys.argv[1:] or CHANNELS]:
        with single_threaded():
            networks = train(np.random.default_rng(0), n_channels)
        path = Path(sys.modules[Network.__module__].__file__).with_name(WEIGHTS[n_channels])
        np.savez(path, *(layer for network in networks for layer in network.layers))
