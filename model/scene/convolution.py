"""Convolution of a map of shape (frames, bands, features) over three frames and three bands.

Along frames it is Winograd's F(4, 3) (Lavin and Gray 2016): six frames are mixed, each mixture is
weighed once, and the results are unmixed into four frames. That halves the multiplications.
"""

import numpy as np

from ...compiled import kernel
from .spectra import Reals

MIXING = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
    np.float32,
)
# From the weights of the earlier, present and later frame to those of each mixture.
WEIGHING = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
UNMIXING = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]], np.float32
)
N_FRAMES, N_MIXTURES = UNMIXING.shape


def convolved(values: Reals, layer: Reals, is_residual: bool = False) -> Reals:
    """With zeros beyond the edges. `layer` has a row for each input, and a last row of biases.

    A residual layer convolves the rectified values, and adds the result to the plain ones.
    """
    (n_frames, n_bands, _), n_out = values.shape, layer.shape[1]
    weights = (WEIGHING @ layer[:-1].reshape(3, -1)).reshape(N_MIXTURES, -1, n_out)
    rows = np.ascontiguousarray(values, layer.dtype).reshape(n_frames, -1)
    result = np.empty((n_frames, n_bands * n_out), layer.dtype)
    _convolve(rows, weights.astype(layer.dtype), np.tile(layer[-1], n_bands), is_residual, result)
    return result.reshape(n_frames, n_bands, n_out)


@kernel
def _convolve(rows: Reals, weights: Reals, biases: Reals, is_residual: bool, result: Reals) -> None:
    """A row is a frame's bands end to end. A triple is a band with the one on each side."""
    n_in, n_out = weights.shape[1] // 3, weights.shape[2]
    n_bands, least = rows.shape[1] // n_in, np.float32(0 if is_residual else -np.inf)
    frames = np.empty((N_MIXTURES, rows.shape[1]), rows.dtype)
    padded = np.zeros((n_bands + 2) * n_in, rows.dtype)
    triples = np.empty((n_bands, 3 * n_in), rows.dtype)
    weighed = np.empty((N_MIXTURES, n_bands * n_out), rows.dtype)
    for start in range(0, len(rows), N_FRAMES):
        for at, frame in enumerate(frames):
            if 0 <= start - 1 + at < len(rows):
                row = rows[start - 1 + at]
                for cell in range(len(row)):
                    frame[cell] = max(row[cell], least)
            else:
                frame[:] = 0
        for at in range(N_MIXTURES):
            _combine(MIXING[at], frames, padded[n_in:])
            for band in range(n_bands):
                triple, around = triples[band], padded[band * n_in :]
                for feature in range(3 * n_in):
                    triple[feature] = around[feature]
            np.dot(triples, weights[at], weighed[at].reshape(n_bands, n_out))
        for at in range(start, min(start + N_FRAMES, len(rows))):
            out, row = result[at], rows[at]
            _combine(UNMIXING[at - start], weighed, out)
            for cell in range(len(out)):
                out[cell] += biases[cell] + row[cell] if is_residual else biases[cell]


@kernel
def _combine(weights: Reals, six_rows: Reals, out: Reals) -> None:
    """The weighted sum is written out, so that the compiler vectorises it."""
    a, b, c, d, e, f = weights
    for at in range(six_rows.shape[1]):
        first = a * six_rows[0, at] + b * six_rows[1, at] + c * six_rows[2, at]
        out[at] = first + d * six_rows[3, at] + e * six_rows[4, at] + f * six_rows[5, at]
