"""Where the foreground comes from, and how many places that is.

A cell's interaural level and phase make a point on the unit sphere, and so do a direction's. Their
dot product says how well they agree. Directions are added while each explains a good share of the
frames much better than those before it, so a tone's ambiguous phase cannot count twice.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...stimuli.head import ear_delays_s, ear_gains
from ...stimuli.synthesis import Sound
from ...stimuli.tones import Floats
from .ears import point_of, stokes
from .padding import sounding_span
from .spectra import OVERLAP, Reals, Spectra, Transform, power, smooth

STEP_DEG = 5.0
# At low frequencies, a real head's delay is longer than a sphere's by this share.
REAL_HEAD_BASS = 0.45
LOWEST_HZ, HIGHEST_HZ = 80.0, 8000.0
# A frame's vote is averaged over about 80 ms.
VOTE_FRAMES = 7
MAX_SOURCES = 7
MIN_APART_DEG = 25.0
# A further source must fit its frames this much better than the others do, and hold this share.
MIN_ADVANTAGE = 0.2
MIN_SHARE = 0.04
# A source that lasts this long counts, however long the recording is.
ENOUGH_S = 10.0
MIN_FOREGROUND_S = 0.004
# Frames under this share of the loudest frames' amplitude count for less.
FAINT = 0.3
# Below this, even a diffuse field seems to come from ahead.
DIFFUSE_HZ = 600.0
NEGLIGIBLE_DB = -40.0
LEFTOVER_AGREEMENT = 0.7
# A background is alone in a frame where the events have under this share of its energy, and it has
# over this share of its own mean. It must be so for this share of the time.
ALONE_RATIO, AUDIBLE_RATIO, MIN_TIME_ALONE = 0.05, 0.1, 0.2


@dataclass(frozen=True, eq=False)
class Directions:
    """Candidates. `points` has shape (directions, 3, bins)."""

    azimuths_deg: Floats
    points: Reals

    @classmethod
    def of_sphere(cls, frequency_hz: Floats, step_deg: float, bass: float = 0.0) -> "Directions":
        """`bass` lengthens the delay at low frequencies, by a half on a real head."""
        azimuths_deg = np.arange(-90, 90 + step_deg / 2, step_deg, dtype=np.float64)
        delay_s = -np.diff(ear_delays_s(azimuths_deg)) * (
            1 + bass / (1 + (frequency_hz / 1200) ** 4)
        )
        left, right = np.moveaxis(ear_gains(frequency_hz, azimuths_deg[:, None]), -1, 0)
        ears = np.array([left * np.exp(-2j * np.pi * frequency_hz * delay_s), right])
        return cls(azimuths_deg, on_sphere(ears).swapaxes(0, 1))

    @classmethod
    def every_kind(cls, frequency_hz: Floats) -> "Directions":
        """A spherical head, a real one, and a mixing desk's panning."""
        return _every_kind(tuple(frequency_hz.tolist()))

    def agreement(self, weighted_points: Reals) -> Reals:
        """Dot products summed over bins, with shape (frames, directions)."""
        return np.tensordot(weighted_points, self.points, axes=([0, 2], [1, 2]))


@lru_cache(maxsize=4)
def _every_kind(frequencies_hz: tuple[float, ...]) -> Directions:
    frequency_hz = np.array(frequencies_hz)
    heads = [Directions.of_sphere(frequency_hz, STEP_DEG, bass) for bass in (0.0, REAL_HEAD_BASS)]
    azimuths_deg = heads[0].azimuths_deg
    angle = np.radians(azimuths_deg + 90)[:, None] / 2 + np.zeros(len(frequency_hz))
    panned = on_sphere(np.array([np.cos(angle), np.sin(angle)], np.complex64)).swapaxes(0, 1)
    points = np.concatenate([*(head.points for head in heads), panned])
    points.flags.writeable = False
    return Directions(np.tile(azimuths_deg, 3), points)


def on_sphere(spectra: Spectra) -> Reals:
    return point_of(stokes(spectra))


def heard_bins(frequency_hz: Floats, lowest_hz: float = LOWEST_HZ) -> slice:
    return slice(
        int(np.searchsorted(frequency_hz, max(lowest_hz, LOWEST_HZ))),
        int(np.searchsorted(frequency_hz, HIGHEST_HZ, "right")),
    )


@dataclass(frozen=True, eq=False)
class Votes:
    """Each frame's `agreement` with each direction, from −1 to 1, and its `weight`, from 0 to 1."""

    directions: Directions
    agreement: Reals
    weight: Reals
    hop_s: float

    @property
    def has_events(self) -> bool:
        return bool(self.weight.sum() * self.hop_s > MIN_FOREGROUND_S)

    @property
    def azimuth_deg(self) -> Floats:
        return np.asarray(self.directions.azimuths_deg[self.agreement.argmax(axis=1)])

    def sources(self) -> list[int]:
        """The directions that hold a source, the best supported first."""
        chosen = [int((self.weight @ self.agreement).argmax())]
        while len(chosen) < MAX_SOURCES:
            gains = self.weight @ np.maximum(self.agreement - self._best(chosen)[:, None], 0)
            trial = self._settled([*chosen, int(gains.argmax())])
            if not all(self._earns_its_place(trial, at) for at in range(len(trial))):
                break
            chosen = trial
        winner = self.agreement[:, chosen].argmax(axis=1)
        return [chosen[at] for at in np.argsort(-np.bincount(winner, self.weight, len(chosen)))]

    def _best(self, chosen: list[int]) -> Reals:
        return np.asarray(self.agreement[:, chosen].max(axis=1))

    def _settled(self, chosen: list[int]) -> list[int]:
        for _ in range(3):
            winner = self.agreement[:, chosen].argmax(axis=1)
            shares = (winner == np.arange(len(chosen))[:, None]) * self.weight
            chosen = (shares @ self.agreement).argmax(axis=1).tolist()
        return chosen

    def _earns_its_place(self, chosen: list[int], at: int) -> bool:
        others, azimuths_deg = chosen[:at] + chosen[at + 1 :], self.directions.azimuths_deg
        advantage = self.agreement[:, chosen[at]] - self._best(others)
        won = self.weight * (advantage > 0)
        return bool(
            np.abs(azimuths_deg[others] - azimuths_deg[chosen[at]]).min() >= MIN_APART_DEG
            and won.sum() > MIN_SHARE * min(self.weight.sum(), ENOUGH_S / self.hop_s)
            and won @ advantage > MIN_ADVANTAGE * won.sum()
        )


def vote(part: Sound, whole: Sound, lowest_hz: float = LOWEST_HZ) -> Votes:
    """The votes of `part`, in the cells where it makes up much of `whole`. Mono is all ahead."""
    transform = Transform(part.sample_rate_hz)
    heard = heard_bins(transform.frequency_hz, lowest_hz)
    directions = Directions.every_kind(transform.frequency_hz[heard])
    n_frames = transform.n_frames(len(part.samples))
    agreement = np.zeros((n_frames, len(directions.points)), np.float32)
    total, weight = np.zeros((2, n_frames), np.float32)
    for block in transform.blocks(len(part.samples)):
        spectra, mixed = (
            transform.forward(s.samples[block.read], bins=heard) for s in (part, whole)
        )
        own, all_power = power(spectra).sum(axis=0), power(mixed).sum(axis=0)
        share = np.minimum(own / (all_power + np.float32(1e-20)), 1)
        cell_weight = share**2 * np.sqrt(own)
        points = on_sphere(np.broadcast_to(spectra, (2, *own.shape))) * cell_weight
        kept, frames = block.own_frames(transform.hop)
        agreement[frames] = directions.agreement(points)[kept]
        total[frames] = cell_weight.sum(axis=1)[kept]
        weight[frames] = (cell_weight * share).sum(axis=1)[kept]
    total = smooth(total, VOTE_FRAMES) + np.float32(1e-20)
    # A frame counts as far as its cells are free of background, unless it is very faint.
    purity = smooth(weight, VOTE_FRAMES) / total
    loudness = np.minimum(total / (FAINT * np.quantile(total, 0.99)), 1)
    agreement = smooth(agreement, VOTE_FRAMES) / total[:, None]
    return Votes(directions, agreement, purity**4 * loudness, transform.hop_s)


@dataclass(frozen=True)
class Rest:
    """What the events leave of a sound.

    It `is_leftover` if it is next to nothing, or only the sources' own quieter parts. A real
    background comes from elsewhere, or `is_heard_alone` for much of the time.
    """

    is_leftover: bool
    is_heard_alone: bool

    @classmethod
    def of(cls, sound: Sound, events: Sound, sources: list[int]) -> "Rest":
        transform, span = Transform(sound.sample_rate_hz), sounding_span(sound)
        high = heard_bins(transform.frequency_hz, DIFFUSE_HZ)
        points = Directions.every_kind(transform.frequency_hz[high]).points[sources]
        energies, agreement, total = [], 0.0, 1e-30
        for block in transform.blocks(span.stop - span.start):
            mixed, own = (
                transform.forward(each.samples[span][block.read], OVERLAP)
                for each in (sound, events)
            )
            rest = mixed - own
            energies.append([power(each).sum(axis=(0, 2), dtype=float) for each in (rest, own)])
            size = np.sqrt(power(rest[..., high]).sum(axis=0))
            size *= size > np.sqrt(power(own[..., high]).sum(axis=0))
            fits = np.einsum("itf,kif->ktf", on_sphere(mixed[..., high]) * size, points)
            agreement, total = agreement + float(fits.max(axis=0).sum()), total + float(size.sum())
        behind, ahead = np.concatenate(energies, axis=1)
        is_alone = (ahead < ALONE_RATIO * behind) & (behind > AUDIBLE_RATIO * behind.mean())
        is_negligible = behind.sum() < ahead.sum() * 10 ** (NEGLIGIBLE_DB / 10)
        is_heard_alone = bool(is_alone.mean() >= MIN_TIME_ALONE and not is_negligible)
        is_the_sources = agreement / total > LEFTOVER_AGREEMENT and not is_heard_alone
        return cls(bool(is_negligible or is_the_sources), is_heard_alone)
