"""One listener's point fit by PyBADS, around unbraid's own filter. Prints seconds, σ and α."""

import sys
import time

import numpy as np
from pybads import BADS
from scipy.special import expit, xlog1py, xlogy

from unbraid.analysis.inference.arrangement import pool
from unbraid.data.trials.responses import read_responses
from unbraid.model.filter import run_filter
from unbraid.model.observers import GAUSSIAN
from unbraid.model.table.families import find_families

# Few, but enough to keep the noise of the log likelihood near 1, as PyBADS advises.
N_PARTICLES = 300


def main(dataset, listener):
    cells, rng = pool(read_responses(dataset)), np.random.default_rng(listener)
    own = cells.frame[cells.frame.listener == listener]
    asked, n_two, n_one = own.asks.str[0].to_numpy(), own.n_yes, own.n_trials - own.n_yes
    families = find_families(cells.questions)

    def cost(point):
        sigma, alpha, lapse = np.exp(point[0]), np.exp(point[1]), expit(point[2])
        p_one = np.empty(len(cells.questions))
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
