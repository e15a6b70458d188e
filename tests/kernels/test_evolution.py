import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rarebird.kernels.evolution.chc import (
    Variation,
    as_flags,
    breed,
    cross,
    evolve_bits,
    random_bitsets,
    scatter,
    sizes_of,
    unite,
)
from rarebird.kernels.evolution.differential import evolve
from rarebird.kernels.evolution.population import Population

SEED = np.uint64(1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_differential_evolution_finds_an_optimum_and_zeroes_genes_below_the_floor(rng):
    target = np.array([[0.05, 0.5], [0.9, 1.4], [0.3, 0.7]])
    best, curve = evolve([lambda genes: -((genes - target) ** 2).sum()], rng.uniform(0.3, 1, (20, 3, 2)), 200, 0.2, rng)
    assert_allclose(best, [[0, 0.5], [0.9, 1], [0.3, 0.7]], atol=0.01)
    assert (np.diff(curve) >= 0).all()


def test_members_are_compared_on_one_window_so_an_easy_one_favours_none(rng):
    windows = [lambda genes, bonus=bonus: bonus - abs(genes - 0.3).sum() for bonus in (100, 0, 0)]
    assert_allclose(evolve(windows, rng.random((10, 4, 1)), 300, 0, rng).best, 0.3, atol=0.01)


def test_a_member_is_scored_once_on_each_window():
    calls = []
    population = Population(np.arange(3.0)[:, None], [lambda member, w=w: calls.append(w) or member[0] for w in (0, 1)])
    for step in range(6):
        population.turn_to(step)
    population.replace(0, np.array([9.0]), 9)
    assert population.best() == 9
    assert calls == [0, 0, 0, 1, 1, 1, 0]


def test_uniting_equals_a_matrix_product(rng):
    sets, choices = random_bitsets(150, 70, 0.02, rng), random_bitsets(9, 150, 0.2, rng)
    assert_array_equal(as_flags(unite(sets, choices), 70), as_flags(choices, 150) @ as_flags(sets, 70))


def test_scattering_keeps_its_chances_and_no_bit_past_the_end(rng):
    [origin] = random_bitsets(1, 1000, 0.5, rng)
    members, had = scatter(origin, 200, 1000, 0.3, 0.1, SEED), as_flags(origin, 1000)
    flags = as_flags(members, 1000)
    assert (flags[:, had].mean(), flags[:, ~had].mean()) == pytest.approx((0.7, 0.1), abs=0.01)
    assert_array_equal(sizes_of(members), flags.sum(axis=1))
    assert sizes_of(random_bitsets(1, 1000, 1.0, rng)) == 1000


@pytest.mark.parametrize("handed_over", [1.0, 0.25])
def test_crossover_touches_exactly_half_of_the_differing_bits(handed_over, rng):
    children = random_bitsets(2, 20_001, 0.5, rng)
    a, b = as_flags(children, 20_001)
    cross(*children, handed_over, SEED)
    c, d = as_flags(children, 20_001)
    is_touched = (a != c) | (b != d)
    assert is_touched.sum() == (a != b).sum() // 2
    assert (a != b)[is_touched].all()
    assert not ((a & c) | (b & d))[is_touched].any()
    assert (c | d)[is_touched].mean() == pytest.approx(handed_over, abs=0.02)


def test_only_unlike_parents_mate():
    members = np.array([[0], [0b111111111]], np.uint64)
    children, threshold = breed(members, 1000, 1.0, SEED)
    assert (len(children), threshold) == (2, 3)
    children, threshold = breed(members[[1, 1]], 1000, 1.0, SEED)
    assert (len(children), threshold) == (0, -1)


def test_chc_finds_a_hidden_mask_restarts_and_keeps_its_budget(rng):
    target, sizes = random_bitsets(1, 100, 0.3, rng), []

    def fitness(members, generation):
        sizes.append(len(members))
        return -sizes_of(members ^ target).astype(float)

    best, curve = evolve_bits(fitness, random_bitsets(40, 100, 0.5, rng), 100, 5000, Variation(), rng)
    assert_array_equal(best, target[0])
    assert (np.diff(curve) >= 0).all()
    assert 39 in sizes
    assert 5000 <= sum(sizes[1:]) < 5040
