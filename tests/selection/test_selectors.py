import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from rarebird.config.methods import SELECTORS
from rarebird.config.training import SelectSettings
from rarebird.engine import ThreadEngine
from rarebird.features.sample import Sample
from rarebird.selection.evolution import defw
from rarebird.selection.neighbour_fitness import NeighbourFitness


def sample_of(columns, logit, rng):
    labels = (rng.random(logit.size) < 1 / (1 + np.exp(-logit))).astype(np.uint8)
    table = pa.table({f"f{i}": column for i, column in enumerate(columns)})
    return Sample.of(table, labels, rng.permutation(logit.size).astype(np.uint64))


@pytest.mark.parametrize("name", SELECTORS)
def test_it_finds_lone_and_paired_features_on_any_number_of_cores(name):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((200, 9000))
    sample = sample_of(x, x[3] + 0.5 * x[150] + 0.7 * np.sign(x[20] * x[199]) - 2, rng)
    weigh, settings = SELECTORS.load(name), SelectSettings(keep=4, generations=50)
    with ThreadEngine(1) as one, ThreadEngine(3) as three:
        weighting, again = weigh(sample, None, settings, one, 0), weigh(sample, None, settings, three, 0)
    assert set(weighting.order[:4]) == {3, 150, 20, 199}
    assert sorted(weighting.order) == list(range(200))
    assert 0 <= weighting.weights.min() < weighting.weights.max() <= 1
    assert_array_equal(weighting.weights, again.weights)


def test_evolution_prefers_a_weak_new_feature_to_copies_of_a_strong_one(engine):
    rng = np.random.default_rng(0)
    strong, weak = rng.standard_normal((2, 6000))
    sample = sample_of([weak, *[strong] * 6], 1.2 * strong + 0.6 * weak - 1.5, rng)
    assert 0 in defw(sample, None, SelectSettings(), engine, 0).order[:2]  # Ranked alone it is last.


@pytest.mark.parametrize(("name", "budget"), [("defw", "generations"), ("chc", "evaluations")])
def test_the_search_improves_on_using_all_evidence_and_its_result_sets_the_weights(name, budget, engine):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((60, 1500))
    sample, weigh = sample_of(x, x[0] + 0.5 * x[1] - 1.5, rng), SELECTORS.load(name)
    searched, unsearched = (weigh(sample, None, SelectSettings(**changes), engine, 0) for changes in ({}, {budget: 1}))
    curve = searched.convergence.mean
    assert curve[-1] > curve[0] + 0.002
    assert curve[-1] > unsearched.convergence.mean[-1] + 0.002
    assert not np.allclose(searched.weights, unsearched.weights, atol=0.01)


def test_many_categories_of_noise_do_not_look_like_evidence(engine):
    rng = np.random.default_rng(0)
    weak = rng.standard_normal(4000)
    noise = [rng.integers(250, size=4000).astype(str) for _ in range(5)]
    assert defw(sample_of([*noise, weak], 0.4 * weak - 2, rng), None, SelectSettings(), engine, 0).order[0] == 5


@pytest.mark.parametrize("name", ["defw", "chc"])
def test_the_published_fitness_finds_a_plain_signal(name, engine):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((6, 6000))
    weigh, settings = (
        SELECTORS.load(name),
        SelectSettings(fitness="1nn", generations=30, evaluations=200),
    )
    weighting = weigh(sample_of(x, 6 * (x[1] + x[4]) - 4, rng), None, settings, engine, 0)
    assert set(weighting.order[:2]) == {1, 4}
    assert weighting.convergence.searches == 6
    assert sorted(weighting.convergence.mean) == weighting.convergence.mean


@pytest.mark.parametrize("name", SELECTORS)
def test_it_finds_features_that_each_set_apart_one_of_many_classes(name, engine):
    rng = np.random.default_rng(0)
    x, labels = rng.standard_normal((30, 6000)), rng.choice(4, 6000, p=[0.8, 0.1, 0.05, 0.05]).astype(np.uint8)
    x[[5, 15, 25]] += labels == np.array([[1], [2], [3]])
    labels[0] = 4
    sample = Sample.of(pa.table(list(x), list(map(str, range(30)))), labels, np.arange(6000, dtype=np.uint64))
    weighting = SELECTORS.load(name)(sample, None, SelectSettings(generations=30), engine, 0)
    assert set(weighting.order[:3]) == {5, 15, 25}


@pytest.mark.parametrize("is_mask", [False, True])
def test_the_published_fitness_equals_a_naive_twin_and_copies_do_not_flatter_it(is_mask):
    rng = np.random.default_rng(0)
    rows, labels = np.tile(rng.random((150, 9), np.float32), (4, 1)), np.tile(rng.integers(3, size=150), 4)
    weights = rng.random(9).round(0 if is_mask else 2)
    rule = NeighbourFitness.of(rows, labels, 0.3, rng)
    checked = rule.checked.transpose(0, 2, 1).reshape(-1, 9)[: rule.truth.size]
    distances = cdist(checked, rows, "sqeuclidean", w=weights)
    predicted = labels[np.where(distances > 0, distances, np.inf).argmin(axis=1)].reshape(3, -1)
    assert_allclose(rule.recalls(weights), (predicted == np.arange(3)[:, None]).mean(axis=1))
    assert rule.recalls(weights).mean() < 0.5
    assert not rule.recalls(np.zeros(9)).any()


def test_tied_votes_are_not_broken_by_column_order(engine):
    rng = np.random.default_rng(0)
    x, vote = rng.standard_normal((30, 1000)), SELECTORS.load("chc")
    weighting = vote(sample_of(x, 5 * (x[28] + x[29]), rng), None, SelectSettings(fitness="1nn"), engine, 0)
    assert weighting.weights.sum() > 2
    assert set(weighting.order[:2]) == {28, 29}
