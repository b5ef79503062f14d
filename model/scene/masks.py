"""Two networks that weigh the cues, and so give each beam a soft mask.

The first judges each cell alone. The floor and beams are fitted again to its masks, and the second
judges each cell in its context. `scripts/train_masks` trained them on made-up scenes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from .bands import blur
from .context import ContextNetwork, by_frames
from .cues import Cues, cues_of
from .floor import TINY, Beams, Guess
from .resolutions import N_ESTIMATES, Resolutions
from .spectra import Reals, Spectra

# By the number of channels.
KINDS = {1: "mono", 2: "stereo"}
# Masks are in doubt if their mean, over what they keep, is under this.
SURE_MONO_MASK, SURE_STEREO_MASK = 0.8, 0.6
# Mono masks then lose at most this share of their depth in decibels.
MOST_FLATTENING = 0.7
# In stereo a mask from level alone adds at most this much. It is taken over these frames and bands.
FALLBACK_WEIGHT, FALLBACK_BOX = 0.3, (25, 5)
MOST_NOISE_WEIGHT = 2.0


@dataclass(frozen=True, eq=False)
class CellNetwork:
    """Each layer has a row for each input, and a last row of biases."""

    layers: Sequence[Reals]

    def guess(self, cells: Reals, centres_hz: Reals) -> Guess:
        beams, cues = weighed(cells, centres_hz, None)
        return Guess.by_masks(beams, self.masks(cues))

    def masks(self, cues: Cues) -> Reals:
        """From 0 to 1, with shape (beams, frames, bands)."""
        first, *others = self.layers
        ends = np.cumsum([len(cues.cell), len(cues.frame), len(cues.band)])
        of_cell, of_frame, of_band, of_block = np.split(first, ends)
        by_frame = np.array(cues.frame, np.float32).T @ of_frame
        by_band = np.array(cues.band, np.float32).T @ of_band
        by_band += np.array([*cues.block, 1], np.float32) @ of_block

        def log_odds(cell: Reals, by_frame: Reals) -> tuple[Reals]:
            values = cell.reshape(-1, len(of_cell)) @ of_cell
            grid = values.reshape(-1, *by_band.shape)
            grid += by_band
            grid += by_frame[:, None]
            for layer in others:
                values = np.maximum(values, 0, out=values) @ layer[:-1]
                values += layer[-1]
            return (values.reshape(*cell.shape[:2], -1),)

        cell = np.moveaxis(np.array(cues.cell, np.float32), 0, -1)
        return _as_masks(*by_frames(log_odds, cell, by_frame))


def weighed(cells: Reals, centres_hz: Reals, network: CellNetwork | None) -> tuple[Beams, Cues]:
    """Beams fitted to the network's masks, or without one to plain level, and the cues in them.

    The mean power of `cells` must be 1.
    """
    guess = network.guess(cells, centres_hz) if network else Guess.by_level(cells)
    beams = Beams.fitted(cells, guess, centres_hz)
    return beams, cues_of(cells, beams, guess, centres_hz)


def evidence(
    spectra: Spectra, cells: Reals, centres_hz: Reals, first: CellNetwork
) -> tuple[Beams, Resolutions, tuple[Reals, Reals, Reals]]:
    """What the second network works on. `cells` are the covariances of `spectra` in bands."""
    scale = cells[0].mean()
    beams, cues = weighed(cells / scale, centres_hz, first)
    resolutions = Resolutions.of(spectra, beams, scale, centres_hz)
    cues.cell += resolutions.cues(len(centres_hz))
    return beams, resolutions, cues.stacked()


def event_masks(spectra: Spectra, cells: Reals, centres_hz: Reals) -> tuple[Beams, Reals, Spectra]:
    """The final beams, a mask for each, and the noise that the first leaves in the low bins."""
    kind = KINDS[1 if len(cells) == 1 else 2]
    first = CellNetwork(list(trained(kind).values()))
    beams, resolutions, cues = evidence(spectra, cells, centres_hz, first)
    second = ContextNetwork(trained(f"{kind}-context"))
    shares = _as_masks(second.log_odds(kind, *cues, float(centres_hz[1])))
    masks = hedged(shares[:-N_ESTIMATES], beams)
    if beams.points:
        # These masks show where the events come from better than the first ones did.
        beams = Beams.fitted(cells / cells[0].mean(), Guess.by_masks(beams, masks), centres_hz)
    return beams, masks, resolutions.noise(noise_weights(shares[-N_ESTIMATES:], masks[0]))


def noise_weights(shares: Reals, mask: Reals) -> Reals:
    """They may be negative, since a difference of two estimates can say more than either."""
    return (2 * shares - 1) * MOST_NOISE_WEIGHT * mask


def hedged(masks: Reals, beams: Beams) -> Reals:
    """Masks that are in doubt lean on plainer ones."""
    kept = masks * beams.powers
    sureness = np.vdot(masks, kept) / (kept.sum() + TINY)
    if not beams.points:
        # With no direction to go by, they may have kept a crowd's loudest voice and lost the event.
        doubt = max(1 - sureness / SURE_MONO_MASK, 0)
        return np.asarray(masks ** np.float32(1 - MOST_FLATTENING * doubt))
    # Where the network finds no event, its faint masks are erratic. The beam's level does better.
    if (doubt := 1 - sureness / SURE_STEREO_MASK) > 0:
        over_floor = blur(beams.powers[0] / beams.floors[0], *FALLBACK_BOX)
        by_level = np.square(1 - 1 / np.maximum(over_floor, 1))
        masks[0] += FALLBACK_WEIGHT * doubt * by_level * (1 - masks[0])
    return masks


@cache
def trained(name: str) -> dict[str, Reals]:
    """The layers of one network, in the order in which they were stored."""
    with (files(__package__) / f"masks-{name}.npz").open("rb") as stream, np.load(stream) as stored:
        return {key: stored[key].astype(np.float32) for key in stored}


def _as_masks(log_odds: Reals) -> Reals:
    return np.ascontiguousarray(np.moveaxis((1 + np.tanh(log_odds / 2)) / 2, -1, 0))
