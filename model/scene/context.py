"""A convolutional network that weighs each cell's cues together with those around it.

It is a U-Net (Ronneberger et al. 2015) over frames and bands: the map is halved four times and
built up again, so that a cell is judged by its syllable and by the whole block. Near the end it
follows pitches through time, and tells each cell whether it lies on one of their harmonics.

Maps have shape (frames, bands, features). The training script replaces the methods from
`_by_frames` on with PyTorch's, so the ones before use only what arrays and tensors share.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from .convolution import convolved
from .cues import harmonic_combs
from .spectra import Reals, few_frames

N_HALVINGS = 4
# From this many halvings on, each cell also hears its whole band and its whole frame.
POOLED_FROM = 2
# The lowest of `cues.PITCHES_HZ`, up to 450 Hz. The harmonics of higher ones stand well apart.
N_PITCHES = 144


@dataclass(frozen=True, eq=False)
class ContextNetwork:
    """Each layer has a row for each input, and a last row of biases.

    The first and last layers are named by `kind`, since mono and stereo are first trained as one.
    """

    layers: Mapping[str, Reals]

    def log_odds(self, kind: str, cell: Reals, frame: Reals, band: Reals, bin_hz: float) -> Reals:
        """Of each beam's mask, and then of each noise estimate's weight, from `Cues.stacked`."""
        n_frames, n_bands, _ = cell.shape
        by_band, by_frame = self._dense(f"{kind}.band", band), self._dense(f"{kind}.frame", frame)

        def entering(cell: Reals, by_frame: Reals) -> tuple[Reals, Reals]:
            own = self._dense(f"{kind}.cell", cell)
            own += by_band
            own += by_frame[:, None]
            return own, self._dense("in", self._rectified(own))

        def leaving(own: Reals, values: Reals) -> tuple[Reals]:
            # The U-Net is too narrow to carry all of a cell's own cues, so they join again here.
            values = self._rectified(values)
            own = self._rectified(own + self._dense("rejoin", values))
            return (self._dense(f"{kind}.masks", values) + self._dense(f"{kind}.own", own),)

        (own, values), size = self._by_frames(entering, cell, by_frame), 2**N_HALVINGS
        values = self._padded(values, -n_frames % size, -n_bands % size)
        values = self._in_context(values, 0)
        values = values + self._dense("harmonics", self._on_harmonics(values, bin_hz))
        return self._by_frames(leaving, own, self._refined("out", values)[:n_frames, :n_bands])[0]

    def _in_context(self, values: Reals, depth: int) -> Reals:
        values = self._refined(f"{depth}.before", values)
        if depth >= POOLED_FROM:
            found = self._rectified(self._dense(f"{depth}.pooled", values))
            values = values + self._dense(f"{depth}.band", found.mean(0))
            values = values + self._dense(f"{depth}.frame", found.mean(1))[:, None]
            values = self._refined(f"{depth}.between", values)
        if depth < N_HALVINGS:
            rows, columns = values.shape[0] // 2, values.shape[1] // 2
            squares = self._rectified(values).reshape(rows, 2, columns, -1).swapaxes(1, 2)
            coarse = self._dense(f"{depth}.down", squares.reshape(rows, columns, -1))
            coarse = self._rectified(self._in_context(coarse, depth + 1))
            squares = self._dense(f"{depth}.up", coarse).reshape(rows, columns, 2, -1)
            values = values + squares.swapaxes(1, 2).reshape(values.shape)
        return self._refined(f"{depth}.after", values)

    def _on_harmonics(self, values: Reals, bin_hz: float) -> Reals:
        """For each of a few pitch tracks, how near each cell is to one of its harmonics."""
        n_frames, n_bands, _ = values.shape
        combs, sieves = self._combs(n_bands, bin_hz)
        by_band = self._dense("pitch.in", self._rectified(values)).swapaxes(0, 1)
        salience = (sieves @ by_band.reshape(n_bands, -1)).reshape(N_PITCHES, n_frames, -1)
        tracks = self._refined("pitch.second", self._convolved("pitch.first", salience))
        scores = self._dense("pitch.out", self._rectified(tracks)).reshape(N_PITCHES, -1)
        return (combs.T @ self._chosen(scores)).reshape(n_bands, n_frames, -1).swapaxes(0, 1)

    def _by_frames(self, step: Callable[..., Sequence[Reals]], *maps: Reals) -> Sequence[Reals]:
        return by_frames(step, *maps)

    def _dense(self, name: str, values: Reals) -> Reals:
        layer = self.layers[name]
        weighed = values.reshape(-1, values.shape[-1]) @ layer[:-1]
        weighed = weighed.reshape(*values.shape[:-1], -1)
        # NumPy is slow to repeat so short a row by itself.
        weighed += np.tile(layer[-1], (*weighed.shape[1:-1], 1))
        return weighed

    def _convolved(self, name: str, values: Reals) -> Reals:
        return convolved(values, self.layers[name])

    def _refined(self, name: str, values: Reals) -> Reals:
        return convolved(values, self.layers[name], is_residual=True)

    def _combs(self, n_bands: int, bin_hz: float) -> tuple[Reals, Reals]:
        combs, sieves = (each[:N_PITCHES] for each in harmonic_combs(bin_hz))
        margins = (0, 0), (0, n_bands - combs.shape[1])
        return np.pad(combs, margins), np.pad(sieves / np.linalg.norm(sieves[0]), margins)

    def _chosen(self, scores: Reals) -> Reals:
        """Shares of the pitches. They add up to less than 1 where no score is well above 0."""
        return np.asarray(softmax(np.pad(scores, ((0, 1), (0, 0))), axis=0)[:-1])

    def _rectified(self, values: Reals) -> Reals:
        zeros = np.zeros_like(values[0])  # twice as quick as a plain 0
        return np.asarray(np.maximum(values, zeros))

    def _padded(self, values: Reals, n_frames: int, n_bands: int) -> Reals:
        return np.pad(values, ((0, n_frames), (0, n_bands), (0, 0)))


def by_frames(step: Callable[..., Sequence[Reals]], *maps: Reals) -> Sequence[Reals]:
    """The results of a `step` that treats each frame alone."""
    results: list[Reals] = []
    for frames in few_frames(len(maps[0])):
        parts = step(*(each[frames] for each in maps))
        results = results or [np.empty((len(maps[0]), *x.shape[1:]), x.dtype) for x in parts]
        for result, part in zip(results, parts, strict=True):
            result[frames] = part
    return results
