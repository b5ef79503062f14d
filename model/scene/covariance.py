"""Covariances between the ears, with shape (bins, channels, channels).

They hold the interaural phase, level and coherence of a sound at each frequency.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...stimuli.head import SPEED_OF_SOUND_M_S
from ...stimuli.tones import Floats
from .spectra import Reals, Spectra, power, smooth

type Matrices = NDArray[np.complex128]

# Two points this far apart have about the coherence of two ears in a diffuse field.
DIFFUSE_SPACING_M = 0.3
MAX_DIFFUSE_RATIO = 1.25
MIN_DIRECTIONAL_SHARE = 0.08
MAX_OTHER_SOURCE = 0.3
LONE_SOURCE_RATIO = 1000.0


def products(spectra: Spectra) -> Reals:
    """Each cell's powers and, in stereo, its cross-spectrum's real and imaginary parts."""
    if len(spectra) == 1:
        return power(spectra)
    cross = spectra[0] * spectra[1].conj()
    return np.array([*power(spectra), cross.real, cross.imag])


def covariance(cells: Reals, weights: Reals) -> Matrices:
    """The weighted mean of `products` over frames."""
    means = np.einsum("ktf,tf->kf", cells, weights).astype(complex) / weights.sum(axis=0)
    if len(means) == 1:
        return np.asarray(means.T[:, :, None])
    cross = means[2] + 1j * means[3]
    return np.array([[means[0], cross], [cross.conj(), means[1]]]).transpose(2, 0, 1)


@dataclass(frozen=True, eq=False)
class Beams:
    """Rows of `unmix` give the noise unit power and the signal `gains`, the highest first."""

    gains: Floats
    unmix: Matrices
    mix: Matrices

    @classmethod
    def of(cls, signal: Matrices, noise: Matrices) -> "Beams":
        root = np.linalg.cholesky(noise)
        whiten = np.linalg.inv(root)
        gains, vectors = np.linalg.eigh(whiten @ signal @ whiten.conj().mT)
        vectors = vectors[:, :, ::-1]
        return cls(gains[:, ::-1], vectors.conj().mT @ whiten, root @ vectors)

    def powers(self, matrices: Matrices) -> Floats:
        return np.asarray(((self.unmix @ matrices) * self.unmix.conj()).real.sum(axis=2))


def without_steady_source(floor: Matrices, loud: Matrices, frequency_hz: Floats) -> Matrices:
    """Take out of the floor an event that never pauses, known by its coherence from one side.

    The floor is left alone if it is diffuse, if it comes from ahead (as most of the sound in a
    studio recording does), or if the loud cells show an event somewhere else.
    """
    diffuse = np.sinc(2 * frequency_hz * DIFFUSE_SPACING_M / SPEED_OF_SOUND_M_S)
    diffuse *= 0.95 / (1 + (frequency_hz / 800) ** 4)
    # Microphones far apart, and independent noises, are less coherent than ears.
    smoothed = smooth(floor, 5)
    weak, strong = np.linalg.eigvalsh(smoothed).T
    diffuse = np.minimum(diffuse, (strong - weak) / (strong + weak))
    beams = Beams.of(smoothed, np.eye(2) + (1 - np.eye(2)) * diffuse[:, None, None] + 0j)
    ratio = beams.gains[:, 0] / beams.gains[:, 1]
    # At low frequencies the diffuse field's own coherence is high, and less certain.
    allowed = MAX_DIFFUSE_RATIO * (1 + 2 * diffuse.clip(0))
    sideways = np.abs(beams.unmix[:, 0, 0] - beams.unmix[:, 0, 1]) ** 2 * (1 - diffuse) / 2
    heard = (frequency_hz > 100) * (frequency_hz < 8000) / (frequency_hz + 200)
    directional = heard * np.clip(ratio / allowed - 1, 0, 1) * np.clip(sideways / 0.15, 0, 1)
    if directional.sum() < MIN_DIRECTIONAL_SHARE * heard.sum():
        return floor

    steady = beams.powers(floor)
    rise = np.maximum(beams.powers(loud) / steady, 1e-3)
    elsewhere = np.average(np.log(rise[:, 1] / np.maximum(rise[:, 0], 1)), weights=directional)
    if elsewhere > MAX_OTHER_SOURCE or np.median(ratio[heard > 0]) > LONE_SOURCE_RATIO:
        return floor
    kept = np.minimum(1, allowed * smooth(steady[:, 1], 3) / steady[:, 0])
    kept *= np.where(kept < 1, np.clip(1.3 / allowed, kept, 1), 1)
    shrink = beams.mix @ (np.stack([np.sqrt(kept), np.ones_like(kept)], 1)[..., None] * beams.unmix)
    return np.asarray(shrink @ floor @ shrink.conj().mT)
