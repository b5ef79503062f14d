import numpy as np
import pytest
from listeners import unconstrained

import unbraid as ub
from unbraid.analysis.fit.options import likelihood_for
from unbraid.analysis.inference.predictive import predict_answers
from unbraid.analysis.recover.cohorts import simulated_data
from unbraid.data.study import parse_study
from unbraid.data.study.builtin import builtin_text
from unbraid.model.listener import ModelListener
from unbraid.model.observers import GAUSSIAN
from unbraid.model.population.plans import Cohort

SHORT = builtin_text("build-up").replace("n_cycles = 30", "n_cycles = 10")


def test_the_likelihood_matches_listeners_simulated_in_continuous_time():
    values = {"sigma": 45, "alpha": 0.05, "lapse": 0.05, "hold_s": 0.8, "lag_s": 0.9}
    study = parse_study(SHORT.replace("repeats = 10", "repeats = 2500"))
    cohort = Cohort.of({"a": ModelListener(GAUSSIAN, values, tolerance=0.002)})
    likelihood = likelihood_for(simulated_data(study, cohort, np.random.default_rng(0)), GAUSSIAN)
    point = unconstrained(likelihood, values)

    [cells], [part] = likelihood.at(point), likelihood.parts
    # A simulated listener's first press depends on when they first judge, so skip the start.
    many = (cells.n > 200) & (part.cells.time_s > 2.1).to_numpy()
    n, p = cells.n[many], cells.p[many]
    z = (part.observed[many] - n * p) / np.sqrt(n * p * (1 - p))
    assert np.mean(z**2) == pytest.approx(1, abs=0.35)
    curves = predict_answers(likelihood, [(point, {})], np.random.default_rng(0)).table()
    np.testing.assert_allclose(curves.predicted, curves.observed, atol=0.035)


def test_a_build_up_dataset_is_fitted(tmp_path):
    simulation = ub.simulate(parse_study(SHORT), participants=6)
    result = ub.fit(simulation.data)
    result.save(tmp_path)
    recovered = result.parameters.merge(simulation.truth)
    assert result.converged and len(recovered) == 30
    assert "180 trials" in (tmp_path / "report.html").read_text()
    # Each parameter is judged alone, and wide intervals are not enough.
    covered = recovered.value.between(recovered.lower, recovered.upper)
    assert (covered.groupby(recovered.parameter).sum() >= 4).all()
    errors = np.abs(np.log(recovered["median"] / recovered.value)).groupby(recovered.parameter)
    assert errors.mean().sigma < 0.2 and errors.mean().hold_s < 0.2
    assert ub.load(tmp_path).data.phases.equals(result.data.phases)
