"""Top-down attention, which the paper proposes: one source, and all the rest."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...errors import InputError
from ...stimuli.synthesis import Sound
from .directions import DIFFUSE_HZ, Votes, vote
from .grouping import Sharer, by_direction, undivided
from .spectra import Spectra, Transform, power, smooth

log = logging.getLogger(__name__)

REACH_DEG = 25.0
POINT_AGREEMENT = 0.5
MIN_FOREGROUND_SHARE = 0.02
# Correlations with the attended range's envelope, between which a frequency is drawn in.
COHERENCE_RANGE = 0.5, 0.8

_NUMBER = r"(\d+(?:\.\d+)?)"


@dataclass(frozen=True)
class Azimuth:
    """Degrees to the right. Two ears cannot tell front from back."""

    azimuth_deg: float

    def __post_init__(self) -> None:
        if not -90 <= self.azimuth_deg <= 90:
            raise InputError(
                f"the azimuth is {self.azimuth_deg:g}°, but must be from -90 (left) to 90 (right). "
                "For frequencies, give a range such as 200-800."
            )


@dataclass(frozen=True)
class FrequencyRange:
    low_hz: float
    high_hz: float

    def __post_init__(self) -> None:
        if not 0 <= self.low_hz < self.high_hz < np.inf:
            raise InputError(
                f"the range is {self.low_hz:g} to {self.high_hz:g} Hz. Give the lower end first."
            )


type Focus = Azimuth | FrequencyRange


def parse_focus(text: str) -> Focus:
    """`-30` or `-30deg` is an azimuth, and `200-800` or `200-800Hz` a frequency range."""
    plain = text.lower().replace(" ", "").replace("−", "-").replace("–", "-")
    if found := re.fullmatch(rf"{_NUMBER}(?:hz)?[-:]{_NUMBER}(?:hz)?", plain):
        return FrequencyRange(float(found[1]), float(found[2]))
    if found := re.fullmatch(rf"([+-]?){_NUMBER}(?:deg|°)?", plain):
        return Azimuth(float(found[1] + found[2]))
    raise InputError(
        f"cannot attend to '{text}'. Give an azimuth in degrees, such as -30, or a frequency "
        "range in Hz, such as 200-800."
    )


def attend(focus: Focus, sound: Sound, foreground: Sound, votes: Votes) -> tuple[Sound, Sharer]:
    """The part of the sound that holds the attended source, and that source's share of it."""
    if isinstance(focus, FrequencyRange):
        return _to_range(focus, sound, foreground)
    if sound.samples.shape[1] == 1:
        raise InputError("a mono sound has no azimuth. Attend to a frequency range, as 200-800.")
    sources = votes.sources() if votes.has_events else []
    found_deg = votes.directions.azimuths_deg[sources]
    error_deg = np.abs(found_deg - focus.azimuth_deg)
    if sources and error_deg.min() <= REACH_DEG:
        if len(sources) == 1:
            return foreground, undivided
        at = int(error_deg.argmin())
        share = by_direction(votes, sources, Transform(sound.sample_rate_hz).frequency_hz)
        return foreground, lambda spectra, frames: islice(share(spectra, frames), at, at + 1)

    background = Sound(sound.samples - foreground.samples, sound.sample_rate_hz)
    behind = vote(background, sound, DIFFUSE_HZ)
    agreement = behind.weight @ behind.agreement / (behind.weight.sum() + 1e-20)
    if agreement.max() > POINT_AGREEMENT:
        found_deg = np.append(found_deg, behind.directions.azimuths_deg[agreement.argmax()])
        if abs(found_deg[-1] - focus.azimuth_deg) <= REACH_DEG:
            return background, undivided
    log.warning(
        "Nothing comes from within %g° of %g°, so the first stream is silent. Sources found: %s.",
        *(REACH_DEG, focus.azimuth_deg, ", ".join(f"{each:g}°" for each in found_deg) or "none"),
    )
    return foreground, lambda spectra, frames: undivided(0 * spectra, frames)


def _to_range(focus: FrequencyRange, sound: Sound, foreground: Sound) -> tuple[Sound, Sharer]:
    """The foreground in the range, and at other frequencies that rise and fall with it."""
    transform = Transform(sound.sample_rate_hz)
    frequency_hz = transform.frequency_hz
    if focus.low_hz >= frequency_hz[-1]:
        raise InputError(f"the sound holds nothing above {frequency_hz[-1]:g} Hz. Lower the range.")
    # The window spreads a tone over two bins each way.
    spread_hz = 2 * frequency_hz[1]
    inside = (frequency_hz >= focus.low_hz - spread_hz) & (
        frequency_hz <= focus.high_hz + spread_hz
    )

    sums, n_frames, mixed_energy = np.zeros((3, len(inside) + 1)), 0, 0.0
    for block in transform.blocks(len(sound.samples)):
        own, mixed = (
            power(transform.forward(each.samples[block.read])).sum(axis=0, dtype=float)
            for each in (foreground, sound)
        )
        sizes = np.sqrt(np.column_stack([smooth(own, 5, axis=1), own[:, inside].sum(axis=1)]))
        sums += [sizes.sum(axis=0), np.square(sizes).sum(axis=0), sizes[:, -1] @ sizes]
        n_frames, mixed_energy = n_frames + len(own), mixed_energy + mixed[:, inside].sum()
    if sums[1, -1] <= MIN_FOREGROUND_SHARE * mixed_energy:
        log.warning("No event stands out in that range, so the first stream is all that is in it.")
        return sound, lambda spectra, frames: undivided(spectra * inside, frames)

    mean, square, product = sums / n_frames
    deviation = np.sqrt(np.maximum(square - mean**2, 1e-30))
    correlation = (product - mean * mean[-1]) / (deviation * deviation[-1])
    coherent = np.interp(correlation[:-1], COHERENCE_RANGE, [0, 1])

    def share(spectra: Spectra, frames: slice) -> Iterator[Spectra]:
        sounding = power(spectra[..., inside]).sum(axis=(0, 2)) / (0.01 * square[-1])
        mask = np.maximum(inside, np.minimum(sounding, 1)[:, None] * coherent)
        yield spectra * mask.astype(np.float32)

    return foreground, share
