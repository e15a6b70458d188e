import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from rarebird.engine import ThreadEngine
from rarebird.methods import registry
from rarebird.methods.selectors.base import Sample
from rarebird.methods.selectors.defw import weigh_features
from rarebird.methods.selectors.neighbour_fitness import NeighbourFitness
from rarebird.methods.settings import SelectSettings


def sample_of(columns, logit, rng):
    labels = (rng.random(logit.size) < 1 / (1 + np.exp(-logit))).astype(np.uint8)
    table = pa.table({f"f{i}": column for i, column in enumerate(columns)})
    return Sample(table, labels, rng.permutation(logit.size).astype(np.uint64))


@pytest.mark.parametrize("name", registry.SELECTORS)
def test_it_finds_lone_and_paired_features_on_any_number_of_cores(name):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((200, 9000))
    sample = sample_of(x, x[3] + 0.5 * x[150] + 0.7 * np.sign(x[20] * x[199]) - 2, rng)
    weigh, settings = registry.load(registry.SELECTORS, name), SelectSettings(keep=4, generations=50)
    with ThreadEngine(1) as one, ThreadEngine(3) as three:
        weighting, again = weigh(sample, settings, one, 0), weigh(sample, settings, three, 0)
    assert set(weighting.order[:4]) == {3, 150, 20, 199}
    assert sorted(weighting.order) == list(range(200))
    assert 0 <= weighting.weights.min() < weighting.weights.max() <= 1
    assert_array_equal(weighting.weights, again.weights)


def test_evolution_prefers_a_weak_new_feature_to_copies_of_a_strong_one(engine):
    rng = np.random.default_rng(0)
    strong, weak = rng.standard_normal((2, 6000))
    sample = sample_of([weak, *[strong] * 6], 1.2 * strong + 0.6 * weak - 1.5, rng)
    assert 0 in weigh_features(sample, SelectSettings(), engine, 0).order[:4]  # Ranked alone it is last.


def test_many_categories_of_noise_do_not_look_like_evidence(engine):
    rng = np.random.default_rng(0)
    weak = rng.standard_normal(4000)
    noise = [rng.integers(250, size=4000).astype(str) for _ in range(5)]
    assert weigh_features(sample_of([*noise, weak], 0.4 * weak - 2, rng), SelectSettings(), engine, 0).order[0] == 5


def test_the_published_fitness_finds_a_plain_signal(engine):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((6, 4000))
    settings = SelectSettings(fitness="1nn", generations=30)
    assert set(weigh_features(sample_of(x, 6 * (x[1] + x[4]) - 4, rng), settings, engine, 0).order[:2]) == {1, 4}


def test_copies_do_not_make_the_published_fitness_perfect():
    rng = np.random.default_rng(0)
    rows, labels = np.tile(rng.random((500, 5), np.float32), (4, 1)), np.tile(rng.integers(2, size=500), 4)
    assert NeighbourFitness.of(rows, labels, rng)(np.ones(5)) < 0.4
