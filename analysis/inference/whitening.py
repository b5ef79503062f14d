"""People's deviations from standard scores, and the gradient of that step.

If a person's likelihood were normal, their deviations given the group would have the precision
P = prior precision + information, and the mean P⁻¹·pull. With P = R·Rᵀ, this maps scores z to

    deviations = R⁻ᵀ (R⁻¹·pull + z).

The matrices are tiny and many, so loops are far quicker than calls to LAPACK.
"""

import numpy as np

from ...compiled import inlined, kernel
from ...stimuli.tones import Floats


@kernel
def deviations_from(
    scores: Floats, precision: Floats, information: Floats, pull: Floats
) -> tuple[Floats, Floats, Floats]:
    """The deviations, each person's log Jacobian, and their R⁻¹, which the gradient reuses."""
    n_people, n = scores.shape
    deviations, log_jacobians = np.zeros((n_people, n)), np.zeros(n_people)
    inverses, root = np.zeros((n_people, n, n)), np.zeros((n, n))
    for person in range(n_people):
        inverse, determinant = inverses[person], 1.0
        for i in range(n):
            for j in range(i + 1):
                rest = precision[i, j] + information[person, i, j]
                for k in range(j):
                    rest -= root[i, k] * root[j, k]
                # A precision that has overflowed gives NaN, which the sampler rejects.
                root[i, j] = (
                    rest * inverse[j, j] if j < i else np.sqrt(rest) if rest > 0 else np.nan
                )
            inverse[i, i] = 1 / root[i, i]
            determinant *= inverse[i, i]
            for j in range(i):
                for k in range(j, i):
                    inverse[i, j] -= root[i, k] * inverse[k, j] * inverse[i, i]
        log_jacobians[person] = np.log(determinant)
        for i in range(n):
            shifted = scores[person, i] + _row_times(inverse, i, pull[person])
            for j in range(i + 1):
                deviations[person, j] += inverse[i, j] * shifted
    return deviations, log_jacobians, inverses


@kernel
def gradients(
    scores: Floats, pull: Floats, inverses: Floats, of_deviations: Floats, of_log_jacobians: Floats
) -> tuple[Floats, Floats, Floats]:
    """Carry the gradients of the first two results back to the scores, precision and pull."""
    n_people, n = scores.shape
    of_scores, of_pull = np.empty((n_people, n)), np.zeros((n_people, n))
    of_precision, means, half = np.zeros((n, n)), np.empty(n), np.empty(n)
    for person in range(n_people):
        inverse, own = inverses[person], of_scores[person]
        for i in range(n):
            own[i] = _row_times(inverse, i, of_deviations[person])
            means[i] = _row_times(inverse, i, pull[person])
            for j in range(i + 1):
                of_pull[person, j] += inverse[i, j] * own[i]
        # The gradient of P is R⁻ᵀ·M·R⁻¹ for a lower-triangular M, taken here a row at a time.
        for i in range(n):
            half[:] = 0.0
            for j in range(i + 1):
                entry = -(means[i] + scores[person, i]) * own[j] - own[i] * means[j]
                if j == i:
                    entry = (entry - of_log_jacobians[person]) / 2
                for k in range(j + 1):
                    half[k] += entry * inverse[j, k]
            for j in range(i + 1):
                for k in range(i + 1):
                    of_precision[j, k] += inverse[i, j] * half[k]
    return of_scores, (of_precision + of_precision.T) / 2, of_pull


@inlined
def _row_times(lower: Floats, row: int, vector: Floats) -> float:
    total = 0.0
    for column in range(row + 1):
        total += lower[row, column] * vector[column]
    return total
