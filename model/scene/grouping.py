"""Sharing the foreground among sources. A `Sharer` gives parts that add up to it."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import fft
from scipy.special import softmax

from ...stimuli.synthesis import Sound
from ...stimuli.tones import Floats, Ints
from .directions import Directions, Votes, heard_bins, on_sphere
from .ears import dot, filtered, matrix_of
from .gammatone import erb_rate
from .spectra import Reals, Spectra, Transform, few_frames, power, smooth

# From a block's spectra and its place among the sound's frames, to each source's spectra.
type Sharer = Callable[[Spectra, slice], Iterator[Spectra]]

# How tightly cells gather round their source's point, at each step of the fit.
CONCENTRATIONS = 5.0, 8.0, 12.0
# A source's point is averaged over this many bins, and drawn this much towards the model head's.
N_BINS, MODEL_WEIGHT = 7, 0.03
# How far a cell's source is decided by its whole frame, and not by the cell itself.
FRAME_WEIGHT = 0.6
# Cells that scatter this widely round their source are taken as wholly diffuse.
DIFFUSE_SCATTER = 0.25
# A dip this deep in the level ends one event and starts the next.
SEGMENT_DIP_DB = 12.0
PITCH_RANGE_HZ = 80.0, 1000.0
# Differences that count alike: in spectral centre and width (ERB), harmonicity and azimuth (°).
TIMBRE_SCALES = 3.0, 1.5, 0.15, 20.0


def undivided(spectra: Spectra, frames: slice) -> Iterator[Spectra]:
    yield spectra


def by_direction(votes: Votes, sources: list[int], frequency_hz: Floats) -> Sharer:
    """A von Mises–Fisher mixture over cells, whose weights change from frame to frame.

    Each block refines the sources' interaural phase and level, but starts from the directions
    found in the whole sound. So a stream keeps its source throughout.
    """
    modelled = Directions.every_kind(frequency_hz).points[sources]
    heard = heard_bins(frequency_hz)

    def share(spectra: Spectra, frames: slice) -> Iterator[Spectra]:
        agreement = np.asarray(votes.agreement[:, sources].take(np.r_[frames], 0, mode="clip"))
        shares, centres = _mixture(spectra, agreement, modelled, heard)
        parts = np.empty((len(sources), *spectra.shape), np.complex64)
        for few in few_frames(spectra.shape[1]):
            for at, part in enumerate(_wiener(spectra[:, few], shares[:, few], centres)):
                parts[at, :, few] = part
        return iter(parts)

    return share


def _mixture(
    spectra: Spectra, agreement: Reals, modelled: Reals, heard: slice
) -> tuple[Reals, Reals]:
    """Each source's share of each cell, and its centre in each bin, for `_wiener`."""
    n_frames, centres = spectra.shape[1], modelled
    points, size = on_sphere(spectra), np.sqrt(power(spectra).sum(axis=0))
    loudness = size[:, heard].copy()
    size /= size.max(axis=0) + np.float32(1e-3) * size.max() + np.float32(1e-20)
    prior = softmax(CONCENTRATIONS[0] * agreement.T, axis=0)
    misfit, density, shares = np.empty((3, len(centres), *size.shape), np.float32)
    for concentration in CONCENTRATIONS:
        for few in few_frames(n_frames):
            misfit[:, few] = 1 - np.einsum("itf,kif->ktf", points[:, few], centres)
            np.exp(-concentration * misfit[:, few], out=density[:, few])
            joint = density[:, few] * (prior[:, few, None] + np.float32(1e-4))
            np.divide(joint, joint.sum(axis=0), out=shares[:, few])
        prior = smooth(np.einsum("ktf,tf->kt", shares[..., heard], loudness), 5, axis=1)
        prior = np.square(softmax(np.log(prior + np.float32(1e-20)), axis=0))
        prior /= prior.sum(axis=0)
        found, (scatter, total) = np.zeros_like(modelled), np.zeros((2, *shares[:, 0].shape))
        for few in few_frames(n_frames):
            weights = shares[:, few] * size[few] * prior[:, few, None] + np.float32(1e-9)
            # Cells that hold two sources lie between them, and would drag the centres together.
            found += np.einsum("ktf,itf->kif", weights * density[:, few], points[:, few])
            scatter += np.einsum("ktf,ktf->kf", weights, misfit[:, few])
            total += weights.sum(axis=1)
        found = smooth(found, N_BINS, axis=2) + np.float32(MODEL_WEIGHT) * modelled
        centres = found / np.linalg.norm(found, axis=1, keepdims=True)
    # Slight scatter comes from the other sources. Wide scatter is reverberation.
    scatter = smooth(scatter, N_BINS, 1) / smooth(total, N_BINS, 1)
    coherence = 1 - np.clip((scatter / DIFFUSE_SCATTER) ** 3, 0.002, 1).astype(np.float32)
    shares *= 1 - FRAME_WEIGHT
    shares += FRAME_WEIGHT * prior[..., None]
    return shares, centres * coherence[:, None]


def _wiener(spectra: Spectra, shares: Reals, centres: Reals) -> Iterator[Spectra]:
    """The two-ear Wiener filter, which can cancel one source in a cell that holds both.

    `centres` stand for covariances, and are shorter than 1 as far as a source is incoherent.
    """
    mean = np.einsum("ktf,kif->itf", shares, centres)
    whitened, determinant = filtered(matrix_of(-mean), spectra), 1 - dot(mean, mean)
    for share, centre in zip(shares / determinant, centres, strict=True):
        yield share * filtered(matrix_of(centre[:, None]), whitened)


def by_timbre(foreground: Sound, votes: Votes, n_sources: int, seed: int) -> tuple[Sharer, Ints]:
    """Cluster whole events, from onset to offset. Also returns each frame's source."""
    # Imported here, since they are large and most sounds are parted by direction.
    from scipy.signal import find_peaks
    from sklearn.cluster import KMeans

    energy, timbre = _timbre(foreground, len(votes.weight))
    features = np.column_stack([timbre, votes.azimuth_deg]) / TIMBRE_SCALES
    level_db = 10 * np.log10(smooth(energy, 3) + 1e-6 * energy.max() + 1e-30)
    starts = np.r_[0, find_peaks(-level_db, prominence=SEGMENT_DIP_DB, wlen=801)[0]]
    size = np.sqrt(energy) + 1e-20
    weights = np.add.reduceat(size, starts)
    segments = (np.add.reduceat(features * size[:, None], starts) / weights[:, None]).round(3)
    n_found = min(n_sources, len(np.unique(segments, axis=0)))
    state = int(np.random.default_rng(seed).integers(2**32))
    labels = KMeans(n_found, n_init=10, random_state=state).fit_predict(segments, None, weights)
    labels = np.repeat(labels, np.diff(starts, append=len(energy)))

    def share(spectra: Spectra, frames: slice) -> Iterator[Spectra]:
        nearest = labels.take(np.r_[frames], mode="clip")
        return (spectra * (nearest == source)[:, None] for source in range(n_sources))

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
