"""All of a sound's events, apart from its background.

The mixture model of `presence` and a beamformer are fitted in turn: the one says which cells give
the background's covariance and which the events', and the other gives a cleaner level to classify.
Each beam then gets a soft mask. The constants were chosen on the tuning half of the recordings.
"""

import numpy as np

from ...parallel import track
from ...stimuli.scenes.limits import peak
from ...stimuli.synthesis import Sound
from ...stimuli.tones import Floats
from .covariance import Beams, covariance, products, without_steady_source
from .presence import Presence, band_edges, presence
from .spectra import Reals, Spectra, Transform, power, smooth

BLOCK_S = 8.0
CROSSFADE_S = 1.0
N_ROUNDS = 3
DIAGONAL_LOAD = 1e-5
SILENT = 1e-9


def foreground(sound: Sound) -> Sound:
    """The background is estimated afresh about every 8 s, so it may change."""
    transform = Transform(sound.sample_rate_hz)
    n_samples, n_faded = len(sound.samples), round(CROSSFADE_S * sound.sample_rate_hz)
    n_blocks = max(1, round(sound.duration_s / BLOCK_S))
    starts = np.linspace(0, n_samples - n_faded * (n_blocks > 1), n_blocks + 1).astype(int)
    fade_in = np.sin(np.linspace(0, np.pi / 2, n_faded, dtype=np.float32))[:, None] ** 2
    events = np.zeros(sound.samples.shape, np.float32)
    for at in track(range(n_blocks), "Finding the foreground"):
        span = slice(starts[at], starts[at + 1] + n_faded)
        samples = sound.samples[span]
        size = peak(Sound(samples, sound.sample_rate_hz))
        if size < SILENT:
            continue
        spectra = _events_in(transform.forward(samples / size), transform.frequency_hz)
        part = transform.inverse(spectra, len(samples)) * size
        if at > 0:
            part[:n_faded] *= fade_in
        if at < n_blocks - 1:
            part[-n_faded:] *= 1 - fade_in
        events[span] += part
    return Sound(events, sound.sample_rate_hz)


def _events_in(spectra: Spectra, frequency_hz: Floats) -> Spectra:
    n_channels, edges, cells = len(spectra), band_edges(frequency_hz), products(spectra)
    level = cells[:n_channels].sum(axis=0)
    least = 1e-10 * float(level.mean())
    for _ in range(N_ROUNDS if n_channels == 2 else 1):
        found = presence(level, edges)
        floor = covariance(cells, found.quiet)
        load = DIAGONAL_LOAD * np.trace(floor, axis1=1, axis2=2).real + least
        floor += load[:, None, None] * np.eye(n_channels)
        loud = smooth(covariance(cells, found.event + np.float32(1e-3)), 3)
        noise = without_steady_source(floor, loud, frequency_hz) if n_channels == 2 else floor
        beams = Beams.of(loud, noise)
        level = power(_beam(beams, 0, spectra))

    steady = np.clip(beams.powers(floor)[:, 0] - 1, 0, 1).astype(np.float32)
    activity = _activity(_local_mask(level, found, steady) * level)
    events = np.zeros_like(spectra)
    for index in range(n_channels):
        beam = _beam(beams, index, spectra)
        level = power(beam)
        mask = _mask(level, _local_mask(level, found, steady), activity)
        if index:
            # The weaker beam holds events only if they come from several places, or echo.
            mask *= (1 - 2 / np.maximum(smooth(beams.gains[:, 1], 5), 2)).astype(np.float32)
        events += beams.mix[:, :, index].T[:, None].astype(np.complex64) * (mask * beam)
    return events


def _beam(beams: Beams, index: int, spectra: Spectra) -> Spectra:
    weights = beams.unmix[:, index].T.astype(np.complex64)
    return np.asarray((weights[:, None] * spectra).sum(axis=0))


def _local_mask(level: Reals, found: Presence, steady: Reals) -> Reals:
    """A Wiener gain from nearby cells, stricter where the background itself fluctuates."""
    near = (smooth(level, 3) + smooth(smooth(level, 11), 3, axis=1)) / 2
    usual = np.average(near, 0, found.quiet)
    fluctuation = np.sqrt(np.average((near / (usual + 1e-9) - 1) ** 2, 0, found.quiet))
    threshold = 1 + np.where(steady > 0.5, 0.5, smooth(fluctuation, 9))
    excess = np.maximum(near - threshold, 0)
    return np.asarray(np.maximum(found.event, steady) * excess / (excess + 0.7 * threshold))


def _activity(event_level: Reals) -> Reals:
    """From 0 to 1 for each frame. Brief, lone bursts count for less than a sound that goes on."""
    lift = np.log1p(event_level)
    activity = smooth(lift @ lift.mean(axis=0), 5)
    activity = np.minimum(activity / (0.6 * np.quantile(activity, 0.9) + 1e-9), 1)
    lasting = smooth(activity, 41)
    return np.asarray(activity * np.minimum(lasting / (0.6 * lasting.max() + 1e-9), 1))


def _mask(level: Reals, local: Reals, activity: Reals) -> Reals:
    """Join the local mask to one from the events' long-term spectrum, and take one EM step."""
    spectrum = np.maximum(smooth(activity @ level / (activity.sum() + 1e-9), 3) - 1.2, 0)
    expected = activity[:, None] * spectrum
    broad = expected / (expected + 1)
    mask = (local + broad) / 2 * np.sqrt(broad)
    variance = smooth(mask * mask * level + mask, 3)
    return np.asarray(variance / (variance + 2))
