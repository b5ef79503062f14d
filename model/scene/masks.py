"""Small networks that weigh the cues, and so give each beam a soft mask.

They run in turn, each on the floor and beams fitted to the masks before it. Mono and stereo each
have their own. `scripts/train_masks` trained them on synthesised sounds alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from .bands import blur
from .cues import Cues, cues_of
from .floor import TINY, Beams, Guess
from .spectra import Reals

# By the number of channels.
WEIGHTS = {1: "masks-mono.npz", 2: "masks-stereo.npz"}
N_LAYERS = 3
# Few enough that a layer's output stays in the processor's cache.
FRAMES_AT_ONCE = 8
# Masks are in doubt if their mean, over what they keep, is under this.
SURE_MASK = 0.6
# The most that a mask from level alone adds then, and the frames and bands that it is taken over.
FALLBACK_WEIGHT, FALLBACK_BOX = 0.2, (25, 5)
# In mono, masks less sure than this let through a little of everything, up to this much.
SURE_MONO_MASK, HEDGE = 0.8, 0.05


@dataclass(frozen=True, eq=False)
class Network:
    """Each layer has a row for each input, and a last row of biases."""

    layers: Sequence[Reals]

    def applied(self, cells: Reals, guess: Guess, centres_hz: Reals) -> tuple[Beams, Reals]:
        """Beams fitted to the guess, and their masks. The mean power of `cells` must be 1."""
        beams = Beams.fitted(cells, guess, centres_hz)
        return beams, self.masks(cues_of(cells, beams, guess, centres_hz))

    def masks(self, cues: Cues) -> Reals:
        """From 0 to 1, with shape (beams, frames, bands)."""
        first, *others = self.layers
        ends = np.cumsum([len(cues.cell), len(cues.frame), len(cues.band)])
        of_cell, of_frame, of_band, of_block = np.split(first, ends)
        by_frame = np.array(cues.frame, np.float32).T @ of_frame
        by_band = np.array(cues.band, np.float32).T @ of_band
        by_band += np.array([*cues.block, 1], np.float32) @ of_block
        cell = np.array(cues.cell, np.float32)
        log_odds = np.empty((*cell.shape[1:], others[-1].shape[1]), np.float32)
        for start in range(0, len(log_odds), FRAMES_AT_ONCE):
            frames = slice(start, start + FRAMES_AT_ONCE)
            values = cell[:, frames].reshape(len(cell), -1).T @ of_cell
            grid = values.reshape(-1, *by_band.shape)
            grid += by_band
            grid += by_frame[frames, None]
            for layer in others:
                values = np.maximum(values, 0, out=values) @ layer[:-1]
                values += layer[-1]
            log_odds[frames] = values.reshape(-1, *log_odds.shape[1:])
        return np.ascontiguousarray(np.moveaxis((1 + np.tanh(log_odds / 2)) / 2, -1, 0))


@cache
def trained(n_channels: int) -> list[Network]:
    with (files(__package__) / WEIGHTS[n_channels]).open("rb") as stream, np.load(stream) as stored:
        layers = [stored[f"arr_{at}"] for at in range(len(stored))]
    return [Network(layers[at : at + N_LAYERS]) for at in range(0, len(layers), N_LAYERS)]


def event_masks(cells: Reals, centres_hz: Reals) -> tuple[Beams, Reals]:
    """The final beams, and a mask for each. `cells` are covariances in bands."""
    cells = cells / cells[0].mean()
    *earlier, last = trained(1 if len(cells) == 1 else 2)
    guess = Guess.by_level(cells)
    for network in earlier:
        guess = Guess.by_masks(*network.applied(cells, guess, centres_hz))
    beams, masks = last.applied(cells, guess, centres_hz)
    return beams, _with_fallback(beams, masks)


def _with_fallback(beams: Beams, masks: Reals) -> Reals:
    """Masks that are in doubt lean on plainer ones."""
    kept = masks * beams.powers
    sureness = np.vdot(masks, kept) / (kept.sum() + TINY)
    # Where the networks find no event, their faint masks are erratic. Plain level does better.
    if (doubt := 1 - sureness / SURE_MASK) > 0:
        over_floor = blur(beams.powers[0] / beams.floors[0], *FALLBACK_BOX)
        by_level = np.square(1 - 1 / np.maximum(over_floor, 1))
        masks[0] += FALLBACK_WEIGHT * doubt * by_level * (1 - masks[0])
    # With no direction to go by, they may have kept a crowd's loudest voice and lost the event.
    if not beams.points and (doubt := 1 - sureness / SURE_MONO_MASK) > 0:
        masks += HEDGE * doubt * (1 - masks)
    return masks
