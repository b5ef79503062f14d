"""Where events are: a two-part mixture model of each band's log level.

The background is Gaussian, with a mean and spread taken from the quietest frames. An event lifts
the level by an exponentially distributed amount. Its prior is higher in frames and bands that hold
events, and beside cells that do, which carries a sound on from its onset.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ...stimuli.tones import Floats, Ints
from .gammatone import erb_rate
from .spectra import Reals, smooth

BAND_ERB = 0.4
LEVEL_FRAMES = 5
QUIET_SHARE = 0.4
QUIET_FRAMES = 31
# In standard deviations of the background.
NOTABLE, OUTLYING, SATURATED = 1.0, 5.0, 10.0
MEAN_LIFT = 2.0  # in natural log units of power, so 8.7 dB
PRIOR_LOG_ODDS = -2.0
CHANCE_EXCESS = 0.02


@dataclass(frozen=True, eq=False)
class Presence:
    """For each frame and bin: P(an event), and a weight for estimating the background."""

    event: Reals
    quiet: Reals


def band_edges(frequency_hz: Floats) -> Ints:
    """Each band's first bin. A band is 0.4 ERB wide, and at least two bins."""
    rate, edges = erb_rate(frequency_hz).tolist(), [0]
    for at, value in enumerate(rate):
        if at - edges[-1] >= 2 and value - rate[edges[-1]] >= BAND_ERB:
            edges.append(at)
    return np.array(edges[:-1])


def presence(power: Reals, edges: Ints) -> Presence:
    widths = np.diff(edges, append=power.shape[1])
    pooled = smooth(np.add.reduceat(power, edges, axis=1), LEVEL_FRAMES)
    level = np.log(pooled + np.float32(1e-12) * pooled.max() + np.float32(1e-30))
    # The spread that Gaussian noise would have, as neighbouring bins and frames overlap by half.
    chance = (2 / np.sqrt((widths + 1) * (LEVEL_FRAMES + 1))).astype(np.float32)

    mean, spread = np.quantile(level, 0.3, axis=0) + chance / 2, 1.5 * chance
    for _ in range(2):
        z = (level - mean) / spread
        is_quiet = _quiet_frames(np.clip(z - NOTABLE, 0, SATURATED).mean(axis=1))
        quiet = is_quiet[:, None] * expit(2 * (OUTLYING - z)) + np.float32(1e-6)
        mean = np.average(level, 0, quiet)
        spread = np.sqrt(np.average((level - mean) ** 2, 0, quiet))
        spread = chance * np.clip(smooth(spread / chance, 3), 0.8, 3)

    z = (level - mean) / spread
    lifted = np.maximum(z, 0)
    evidence = lifted**2 / 2 - lifted * spread / MEAN_LIFT + np.minimum(z, 0)
    evidence += np.log(spread * np.float32(np.sqrt(2 * np.pi) / MEAN_LIFT))
    log_odds = np.minimum(evidence, 8) + _prior(np.clip(z - NOTABLE, 0, SATURATED), is_quiet)
    event = expit(log_odds)
    for _ in range(2):
        event = expit(log_odds + logit(smooth(smooth(event, 7), 3, axis=1).clip(0.01, 0.99)) / 2)
    return Presence(*(np.repeat(each.astype(np.float32), widths, 1) for each in (event, quiet)))


def _quiet_frames(excess: Reals) -> np.ndarray:
    slow = smooth(excess, QUIET_FRAMES)
    cut = np.quantile(slow, QUIET_SHARE)
    if slow.max() > 8 * cut:
        # Events stand well clear, so every frame like the quiet ones can be used.
        cut = max(cut, 2 * np.median(slow[slow <= cut]))
    return np.asarray(slow <= cut)


def _prior(excess: Reals, is_quiet: np.ndarray) -> Reals:
    """Log odds from how far each frame and band exceeds what the background alone would give."""
    band = excess.mean(axis=0) + 1e-3
    frame = smooth(excess @ (band / band.sum()), 9) + 1e-3
    low, high = np.quantile(frame, [0.2, 0.95])
    usual = max(min(3 * (low + CHANCE_EXCESS), max(high, CHANCE_EXCESS) / 2), high / 27)
    by_frame = np.log(frame / usual).clip(-4, 1)
    by_band = np.log(band / (3 * (excess[is_quiet].mean() + CHANCE_EXCESS))).clip(-4, 1)
    return np.asarray(PRIOR_LOG_ODDS + by_frame[:, None] + by_band / 2, np.float32)
