"""Sharing the foreground among sources. A `Sharer` gives masks that add up to one."""

from collections.abc import Callable

import numpy as np
from scipy import fft, signal
from scipy.special import softmax

from ...stimuli.synthesis import Sound
from ...stimuli.tones import Floats, Ints
from .directions import Directions, Votes, is_heard, on_sphere
from .gammatone import erb_rate
from .spectra import Reals, Spectra, Transform, power, smooth

# From a block's spectra and its place among the sound's frames, to (sources, frames, bins or 1).
type Sharer = Callable[[Spectra, slice], Reals]

CONCENTRATION = 5.0
N_EM_STEPS = 3
SEGMENT_DIP_DB = 12.0
PITCH_RANGE_HZ = 80.0, 1000.0
# Differences that count alike: in spectral centre and width (ERB), harmonicity and azimuth (°).
TIMBRE_SCALES = 3.0, 1.5, 0.15, 20.0


def undivided(spectra: Spectra, frames: slice) -> Reals:
    return np.ones((1, 1, 1), np.float32)


def by_direction(votes: Votes, sources: list[int], frequency_hz: Floats) -> Sharer:
    """A von Mises–Fisher mixture over cells, whose weights change from frame to frame.

    Each block refines the sources' interaural phase and level, but starts from the directions
    found in the whole sound. So a stream keeps its source throughout.
    """
    modelled = Directions.every_kind(frequency_hz).points[sources]
    heard = is_heard(frequency_hz)

    def share(spectra: Spectra, frames: slice) -> Reals:
        points, centres = on_sphere(spectra), modelled
        size = np.sqrt(power(spectra).sum(axis=0))
        size /= size.max() + np.float32(1e-20)
        agreement = votes.agreement[:, sources].take(np.r_[frames], axis=0, mode="clip")
        prior = softmax(CONCENTRATION * agreement.T, axis=0)
        for _ in range(N_EM_STEPS):
            fit = CONCENTRATION * np.einsum("itf,kif->ktf", points, centres)
            shares = np.exp(fit) * (prior[..., None] + np.float32(1e-5))
            shares /= shares.sum(axis=0)
            weighted = shares * size
            prior = smooth(weighted[..., heard].sum(axis=2), 5, axis=1) + np.float32(1e-12)
            prior = np.square(prior / prior.sum(axis=0))
            prior /= prior.sum(axis=0)
            found = smooth(np.einsum("ktf,itf->kif", weighted * prior[..., None], points), 5, 2)
            found += np.float32(0.02) * modelled
            centres = found / np.linalg.norm(found, axis=1, keepdims=True)
        return np.asarray(shares, np.float32)

    return share


def by_timbre(foreground: Sound, votes: Votes, n_sources: int, seed: int) -> tuple[Sharer, Ints]:
    """Cluster whole events, from onset to offset. Also returns each frame's source."""
    from sklearn.cluster import KMeans

    energy, timbre = _timbre(foreground, len(votes.weight))
    features = np.column_stack([timbre, votes.azimuth_deg]) / TIMBRE_SCALES
    level_db = 10 * np.log10(smooth(energy, 3) + 1e-6 * energy.max() + 1e-30)
    starts = np.r_[0, signal.find_peaks(-level_db, prominence=SEGMENT_DIP_DB, wlen=801)[0]]
    size = np.sqrt(energy) + 1e-20
    weights = np.add.reduceat(size, starts)
    segments = (np.add.reduceat(features * size[:, None], starts) / weights[:, None]).round(3)
    n_found = min(n_sources, len(np.unique(segments, axis=0)))
    state = int(np.random.default_rng(seed).integers(2**32))
    labels = KMeans(n_found, n_init=10, random_state=state).fit_predict(segments, None, weights)
    labels = np.repeat(labels, np.diff(starts, append=len(energy)))

    def share(spectra: Spectra, frames: slice) -> Reals:
        nearest = labels.take(np.r_[frames], mode="clip")
        return np.asarray(nearest == np.arange(n_sources)[:, None], np.float32)[..., None]

    return share, labels


def _timbre(sound: Sound, n_frames: int) -> tuple[Floats, Floats]:
    """Each frame's energy, and its spectral centre, spectral width and harmonicity."""
    transform = Transform(sound.sample_rate_hz)
    rate = erb_rate(transform.frequency_hz)
    lags = slice(*(round(sound.sample_rate_hz / hz) for hz in PITCH_RANGE_HZ[::-1]))
    energy, timbre = np.zeros(n_frames), np.zeros((n_frames, 3))
    for block in transform.blocks(len(sound.samples)):
        kept, frames = block.own_frames(transform.hop)
        cells = power(transform.forward(sound.samples[block.read])).sum(axis=0)[kept]
        energy[frames] = cells.sum(axis=1)
        cells = cells / (energy[frames, None] + 1e-30)
        centre = cells @ rate
        width = np.sqrt(np.maximum(cells @ rate**2 - centre**2, 0))
        repeats = fft.irfft(cells)
        harmonicity = repeats[:, lags].max(axis=1) / (repeats[:, 0] + 1e-30)
        timbre[frames] = np.column_stack([centre, width, harmonicity])
    return energy, timbre
