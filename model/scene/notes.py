"""The notes in one burst: spectral peaks tracked over time, with harmonics joined to their root."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...stimuli.tones import Floats, Ints
from .spectra import Reals

# A frame's range stops short of the window's side lobes.
BURST_RANGE_DB, FRAME_RANGE_DB = 40.0, 28.0
MIN_FRAMES = 5
MAX_GLIDE = 0.03
MISTUNING = 0.03
MAX_HARMONIC = 30
MASKED_DB = 15.0
MIN_TONAL_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class Track:
    """One partial, on consecutive frames. `bins` are fractional."""

    frames: Ints
    bins: Floats
    power: Floats

    @property
    def centre(self) -> float:
        return float(np.average(self.bins, weights=self.power))


type Note = list[Track]


def find_notes(cells: Reals) -> list[Note]:
    """Each note's fundamental comes first. Noise, and a very short burst, have no notes."""
    notes: list[Note] = []
    for track in sorted(_tracks(cells), key=lambda track: track.centre):
        for note in notes:
            if _is_harmonic(track, note[0]):
                note.append(track)
                break
        else:
            notes.append([track])
    powers = np.array([note_power(note, len(cells)) for note in notes]).reshape(-1, len(cells))
    # A Hann window spreads a steady partial's power over 1.5 bins.
    if 1.5 * powers.sum() <= MIN_TONAL_SHARE * cells.sum():
        return []
    audible = powers.max(axis=0) * 10 ** (-MASKED_DB / 10)
    return [
        note
        for note, power in zip(notes, powers, strict=True)
        if np.count_nonzero(power > audible) >= MIN_FRAMES
    ]


def note_power(note: Note, n_frames: int) -> Floats:
    return np.asarray(sum(np.bincount(track.frames, track.power, n_frames) for track in note))


def _tracks(cells: Reals) -> list[Track]:
    level = np.log(cells.astype(float) + 1e-30)
    is_peak = level == ndimage.maximum_filter1d(level, 3, axis=1)
    is_peak &= cells > cells.max() * 10 ** (-BURST_RANGE_DB / 10)
    is_peak &= cells > cells.max(axis=1, keepdims=True) * 10 ** (-FRAME_RANGE_DB / 10)
    frames, bins = np.nonzero(is_peak[:, 2:-1])
    below, at, above = (level[frames, bins + offset] for offset in (1, 2, 3))
    shift = (above - below) / (2 * (2 * at - below - above) + 1e-12)
    bins, power = bins + 2 + shift, np.exp(at + shift * (above - below) / 4)

    # A peak continues the one before it if each is the other's nearest.
    label, starts = np.arange(len(frames)), np.searchsorted(frames, np.arange(len(cells) + 1))
    for first, middle, last in zip(starts, starts[1:], starts[2:], strict=False):
        if first < middle < last:
            distance = np.abs(bins[middle:last, None] - bins[first:middle])
            nearest, own = distance.argmin(axis=1), np.arange(last - middle)
            linked = distance.argmin(axis=0)[nearest] == own
            linked &= distance[own, nearest] < np.maximum(1, MAX_GLIDE * bins[middle:last])
            label[middle + own[linked]] = label[first + nearest[linked]]
    order = label.argsort(kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(label[order])) + 1)
    return [Track(frames[m], bins[m], power[m]) for m in members if len(m) >= MIN_FRAMES]


def _is_harmonic(track: Track, root: Track) -> bool:
    first, last = max(track.frames[0], root.frames[0]), min(track.frames[-1], root.frames[-1])
    if last - first + 1 < 0.6 * len(track.frames):
        return False
    upper, lower = (t.bins[first - t.frames[0] : last - t.frames[0] + 1] for t in (track, root))
    ratio = float(np.median(upper / lower))
    number = round(ratio)
    return 2 <= number <= MAX_HARMONIC and abs(ratio - number) < MISTUNING * number
