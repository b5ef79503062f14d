from dataclasses import replace

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unbraid.model.filter import Query
from unbraid.model.observers import GAUSSIAN, OBSERVERS
from unbraid.model.table.look_ahead import estimate_ahead
from unbraid.stimuli.paradigms import Galloping

ALPHAS = np.array([1e-4, 0.05, 3])


@st.composite
def tones_and_groups(draw):
    n_tones = draw(st.integers(1, 7))

    def values(strategy):
        return draw(st.lists(strategy, min_size=n_tones, max_size=n_tones))

    onset_s = np.cumsum(values(st.sampled_from([0.0, 0.05, 0.1, 0.17, 0.6])))
    group = st.sets(st.integers(0, n_tones - 1), min_size=1).map(lambda each: tuple(sorted(each)))
    groups = tuple(draw(st.lists(group, min_size=1, max_size=3)))
    return np.column_stack([onset_s, values(st.integers(-12, 12))]), groups


def ahead(links, groups):
    queries, rng = [Query(len(links), groups)], np.random.default_rng(0)
    return estimate_ahead(links, queries, ALPHAS, rng, 0.0005).p[0]


@given(tones_and_groups(), st.floats(10, 300))
def test_any_question_matches_enumeration(asked, sigma):
    tones, groups = asked
    found = ahead(GAUSSIAN.links(tones, {"sigma": sigma}), groups)
    for alpha, p in zip(ALPHAS, found, strict=True):
        truth = oracle.posterior(tones[:, 0], [tones[:, 1]], [sigma], alpha)
        expected = sum(p for each, p in truth.items() if oracle.together(each, groups))
        assert p == pytest.approx(expected, abs=0.002)


@given(tones_and_groups(), st.floats(10, 300), st.floats(0.06, 3))
def test_fading_counts_match_enumeration(asked, sigma, memory_s):
    tones, groups = asked
    onset_s, pitch_st = tones.T
    totals = np.zeros((2, len(ALPHAS)))
    for partition in oracle.partitions(len(tones)):
        weight = np.ones(len(ALPHAS))
        for tone, source in enumerate(partition):
            earlier = [other for other in range(tone) if partition[other] == source]
            if not earlier:
                weight *= ALPHAS
            elif (gap_s := onset_s[tone] - onset_s[earlier[-1]]) < 1e-9:
                weight *= 0
            else:
                count = np.exp((onset_s[earlier] - onset_s[tone]) / memory_s).sum()
                speed = abs(pitch_st[tone] - pitch_st[earlier[-1]]) / gap_s
                weight *= count * np.exp(-speed / sigma)
        totals[int(oracle.together(partition, groups))] += weight
    links = OBSERVERS["fading"].links(tones, {"sigma": sigma, "memory_s": memory_s})
    np.testing.assert_allclose(ahead(links, groups), totals[1] / totals.sum(axis=0), atol=0.003)


def test_one_pitch_follows_the_plain_restaurant_at_every_length():
    tones = np.column_stack([np.arange(300) * 0.1, np.zeros(300)])
    queries = [Query(n, ((n - 3, n - 2, n - 1),)) for n in (3, 30, 129, 131, 300)]
    links = GAUSSIAN.links(tones, {"sigma": 50})
    found = estimate_ahead(links, queries, ALPHAS, np.random.default_rng(0), 0.003)
    expected = np.tile(2 / ((1 + ALPHAS) * (2 + ALPHAS)), (len(queries), 1))
    np.testing.assert_allclose(found.p, expected, atol=0.01)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("fading", {"sigma": 25, "memory_s": 0.2}),
        ("fading", {"sigma": 100, "memory_s": 0.2}),
        ("gaussian", {"sigma": 10}),
    ],
)
def test_steady_answers_are_carried_forward_without_hearing_the_rest(name, values):
    tones = Galloping(df_st=6, soa_s=0.125, n_cycles=150).as_pattern().tones()
    links = OBSERVERS[name].links(np.column_stack([tones.onset_s, tones.pitch_st]), values)
    queries = [Query(n, ((n - 3, n - 2, n - 1),)) for n in range(3, 451, 3)]
    n_heard, alphas, rng = [], np.array([1e-4, 0.1]), np.random.default_rng(0)

    def link(change_st, gap_s):
        n_heard.append(gap_s.shape[1])
        return links.link(change_st, gap_s)

    carried = estimate_ahead(replace(links, link=link), queries, alphas, rng, 0.003, is_series=True)
    assert max(n_heard) < 200
    whole = estimate_ahead(links, queries[-1:], alphas, rng, 0.003)
    np.testing.assert_allclose(carried.p[-1], whole.p[0], atol=0.012)
