"""One listener's point fit by PyBADS, around unbraid's own filter. Prints seconds, σ and α."""

import sys
import time

import numpy as np
from pybads import BADS
from scipy.special import expit, xlog1py, xlogy

from unbraid.analysis.fit.options import likelihood_for
from unbraid.data.trials import read
from unbraid.model.filter import run_filter
from unbraid.model.observers import GAUSSIAN
from unbraid.model.table.families import find_families

# Few, but enough to keep the noise of the log likelihood near 1, as PyBADS advises.
N_PARTICLES = 300


def main(dataset, listener):
    likelihood, rng = likelihood_for(read(dataset), GAUSSIAN), np.random.default_rng(listener)
    [part], readings = likelihood.parts, likelihood.readings
    own = (part.cells.listener == listener).to_numpy()
    asked, n_two = readings.question[part.reading[own, 0]], part.observed[own]
    n_one = part.cells.n_trials[own] - n_two
    families = find_families(readings.questions)

    def cost(point):
        sigma, alpha, lapse = np.exp(point[0]), np.exp(point[1]), expit(point[2])
        p_one = np.empty(len(readings.questions))
        for family in families:
            links = GAUSSIAN.links(family.intervals, {"sigma": sigma})
            queries = [member.query for member in family.members]
            run = run_filter(links, queries, np.array([alpha]), N_PARTICLES, rng)
            no, yes = run.log_weights[..., 0].T
            p_one[[member.question for member in family.members]] = expit(yes - no)
        p = lapse / 2 + (1 - lapse) * (1 - p_one[asked])
        return -float(np.sum(xlogy(n_two, p) + xlog1py(n_one, -p)))

    start, low, high = [4.1, -3, -3.2], [1.6, -11.5, -7], [6.9, 1.6, 0]
    options = {"uncertainty_handling": True, "display": "off", "random_seed": listener}
    bounds = map(np.array, (start, low, high, [3, -6, -5], [5, -1, -1.5]))
    begun = time.perf_counter()
    result = BADS(cost, *bounds, options=options).optimize()
    print(time.perf_counter() - begun, *np.exp(result["x"][:2]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
