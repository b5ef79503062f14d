"""The streaming model in the `particles` library. It needs NumPy 1, so it runs on its own.

Reads cases and particle counts as JSON, and prints each run's estimates and CPU time.
"""

import json
import sys
import time

import numpy as np
import particles

MAX_SOURCES = 9
WINDOW = 4


class Restaurant(particles.FeynmanKac):
    """Each tone's source is drawn from its exact conditional, for all particles at once.

    A particle is a row: each source's latest tone, each source's count, the last four choices,
    and the log of the latest step's total weight.
    """

    def __init__(self, case):
        super().__init__(len(case["onset_s"]))
        onset_s, pitch_st = np.array(case["onset_s"]), np.array(case["pitch_st"])
        gap_s = np.maximum(onset_s[:, None] - onset_s, 1e-9)
        self.link = np.exp(-0.5 * ((pitch_st[:, None] - pitch_st) / gap_s / case["sigma"]) ** 2)
        self.alpha = case["alpha"]

    def M0(self, N):
        state = np.zeros((N, 2 * MAX_SOURCES + WINDOW + 1), np.float32)
        state[:, MAX_SOURCES] = 1
        return state

    def M(self, t, xp):
        state, rows = xp.copy(), np.arange(len(xp))
        latest, counts = state[:, :MAX_SOURCES], state[:, MAX_SOURCES : 2 * MAX_SOURCES]
        weights = counts * self.link[t, latest.astype(int)]
        weights[rows, np.minimum((counts > 0).sum(axis=1), MAX_SOURCES - 1)] += self.alpha
        cumulative = weights.cumsum(axis=1)
        drawn = np.random.rand(len(xp)) * cumulative[:, -1]  # noqa: NPY002
        source = (cumulative < drawn[:, None]).sum(axis=1)
        latest[rows, source] = t
        counts[rows, source] += 1
        state[:, 2 * MAX_SOURCES + t % WINDOW] = source
        state[:, -1] = np.log(cumulative[:, -1])
        return state

    def logG(self, t, xp, x):
        return x[:, -1].astype(float)


def estimate(case, n_particles):
    smc = particles.SMC(fk=Restaurant(case), N=n_particles, collect="off")
    smc.run()
    together = np.zeros(n_particles, bool)
    for group in case["groups"]:
        sources = smc.X[:, 2 * MAX_SOURCES + np.array(group) % WINDOW]
        together |= (sources == sources[:, :1]).all(axis=1)
    return float(smc.W @ together)


if __name__ == "__main__":
    cases, sizes = json.load(sys.stdin)
    np.random.seed(0)  # noqa: NPY002
    [estimate(case, 100) for case in cases]  # the library compiles its resampler on first use
    runs = []
    for n_particles in sizes:
        start = time.process_time()
        runs.append(([estimate(case, n_particles) for case in cases], time.process_time() - start))
    print(json.dumps(runs))
