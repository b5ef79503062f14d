import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from unbraid.analysis.inference.mixing import diagnostics


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("n_draws", [10, 11, 13, 64, 501])
def test_the_diagnostics_are_arvizs_for_good_and_bad_chains(n_draws):
    rng = np.random.default_rng(n_draws)
    noise = rng.standard_normal((8, 4, n_draws))
    chains = [lfilter([1], [1, -memory], noise) for memory in (-0.9, -0.4, 0, 0.5, 0.95, 1)]
    apart, ties = noise + 0.3 * np.arange(4)[:, None], noise.round()
    one_stuck, with_a_gap = noise.copy(), noise[:1].copy()
    one_stuck[:, 0], with_a_gap[0, 1, 3] = 0.2, np.nan
    odd = [apart, ties, one_stuck, with_a_gap, 0 * noise[:1], noise * [[1], [1], [1], [5]]]
    draws = np.moveaxis(np.concatenate([*chains, *odd, np.exp(5 * noise)]), 0, 2)

    axes = {"chain_axis": 0, "draw_axis": 1}
    expected = (
        array_stats.rhat(draws, **axes),
        array_stats.ess(draws, method="bulk", **axes),
        array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes),
    )
    np.testing.assert_allclose(diagnostics(draws), expected, rtol=1e-9)
