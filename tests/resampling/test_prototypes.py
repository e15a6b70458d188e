"""The contracts of generators and reducers, and their fast fitnesses beside naive ones."""

import numpy as np
import pytest
from imblearn.under_sampling import EditedNearestNeighbours
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from rarebird.config.methods import GENERATORS, REDUCERS
from rarebird.kernels.neighbours.scaling import snapped
from rarebird.resampling.prototypes.base import Block, Points, PrototypeSettings
from rarebird.resampling.prototypes.editing import agrees_with_neighbours
from rarebird.resampling.prototypes.fusion import typicalities
from rarebird.resampling.prototypes.sflsde import PositionFitness, SubsetFitness

POSITIONS = np.tile(np.clip((np.arange(256) - 1) / 128, 0, 1).astype(np.float32), (3, 1))
QUICK = {"evaluations": 1000, "generations": 20}
every_generator = pytest.mark.parametrize("name", GENERATORS)


def clusters(n_rows, seed, noise=0.05):
    """Three classes of two clusters each, with some wrong labels."""
    rng = np.random.default_rng(seed)
    centres = np.array([[1, 1, 1], [3, 1, 1], [1, 3, 1], [3, 3, 3], [1, 3, 3], [3, 1, 3]]) / 4
    chosen = rng.integers(6, size=n_rows)
    points = snapped(rng.normal(centres[chosen], 0.08).astype(np.float32), POSITIONS)
    return Points(
        points, np.where(rng.random(n_rows) < noise, rng.integers(3, size=n_rows), chosen % 3).astype(np.uint8)
    )


def naive_accuracy(prototypes, rows, weights=None):
    found = cdist(rows.points, prototypes.points, "sqeuclidean").argmin(axis=1)
    return np.average(prototypes.labels[found] == rows.labels, weights=weights)


def generate(name, rows, **settings):
    settings = PrototypeSettings(**QUICK | settings)
    return GENERATORS.load(name)(Block.of(rows, POSITIONS, settings), settings, np.random.default_rng(0))


@every_generator
@pytest.mark.parametrize("windows", [1, 3])
def test_a_generator_keeps_few_rows_that_classify_new_ones_and_repeats(name, windows):
    rows = clusters(1500, 0)
    prototypes, curve = generate(name, rows, windows=windows)
    assert len(prototypes) < 0.25 * len(rows)
    assert naive_accuracy(prototypes, clusters(2000, 1, noise=0)) > (0.8 if name == "fcnn" else 0.95)  # It keeps noise.
    assert 0 <= prototypes.points.min() <= prototypes.points.max() <= 1
    assert curve is None or curve[-1] >= curve[0] - 0.03
    assert_array_equal(prototypes.points, generate(name, rows, windows=windows).prototypes.points)


@pytest.mark.parametrize("name", ["lvq3", "ssma-sflsde", "ipade"])
def test_a_generator_that_moves_prototypes_ends_better_than_it_began(name):
    points = snapped(np.random.default_rng(0).random((600, 3), np.float32), POSITIONS)
    rows = Points(points, (points.sum(axis=1) > 1.5).astype(np.uint8))
    prototypes, curve = generate(name, rows, generations=500)
    assert cdist(prototypes.points, rows.points).min(axis=1).max() > 0
    assert naive_accuracy(prototypes, rows) > curve[0] + 0.005


AWKWARD = {
    "one row": clusters(1, 0),
    "three rows": clusters(3, 0),
    "one class": Points(clusters(30, 0).points, np.full(30, 2, np.uint8)),
    "all copies": Points(np.zeros((30, 3), np.float32), np.arange(30, dtype=np.uint8) % 2),
}


@every_generator
@pytest.mark.parametrize("rows", AWKWARD.values(), ids=AWKWARD)
def test_a_generator_copes_with_an_awkward_block(name, rows):
    assert set() < set(generate(name, rows, windows=2, balanced=True).prototypes.labels) <= set(rows.labels)


@pytest.mark.parametrize("name", REDUCERS)
@pytest.mark.parametrize("rows", AWKWARD.values(), ids=AWKWARD)
def test_a_reducer_copes_with_an_awkward_union(name, rows):
    assert set(REDUCERS.load(name)(rows).labels) <= set(rows.labels)


@pytest.mark.parametrize(("name", "most_kept"), [("filtering", 0.98), ("fusion", 0.15)])
def test_a_reducer_shrinks_the_union_and_removes_its_noise(name, most_kept):
    union, fresh = clusters(1500, 0, noise=0.1), clusters(2000, 1, noise=0)
    reduced = REDUCERS.load(name)(union)
    assert len(reduced) < most_kept * len(union)
    assert naive_accuracy(reduced, fresh) > naive_accuracy(union, fresh) + 0.02


def test_editing_agrees_with_imbalanced_learn():
    rng = np.random.default_rng(0)
    points = rng.random((600, 3), np.float32)
    rows = Points(points, (points[:, 0] > rng.random(600)).astype(np.uint8))
    reference = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode")
    reference.fit_resample(rows.points, rows.labels)
    assert_array_equal(np.flatnonzero(agrees_with_neighbours(rows)), np.sort(reference.sample_indices_))


def test_typicality_equals_its_definition():
    rows = clusters(200, 0)
    similarities, is_alike = 1 - cdist(rows.points, rows.points) / 3**0.5, rows.labels[:, None] == rows.labels
    to_own = similarities.mean(axis=1, where=is_alike & ~np.eye(200, dtype=bool))
    assert_allclose(typicalities(rows), to_own / similarities.mean(axis=1, where=~is_alike), rtol=1e-5)


def test_the_fitness_of_positions_equals_a_naive_twin_as_it_is_updated():
    rng, rows = np.random.default_rng(0), clusters(400, 0, noise=0.5)
    block, start = Block.of(rows, POSITIONS, PrototypeSettings(balanced=True)), rows[:30]
    fitness = PositionFitness(block, start)
    for moved_share in rng.random(60) ** 3:
        trial = np.where(rng.random((30, 1)) < moved_share, rng.random((30, 3), np.float32), start.points)
        assert fitness(trial) == pytest.approx(
            naive_accuracy(Points(snapped(trial, POSITIONS), start.labels), rows, block.weights)
        )


def test_the_fitness_of_subsets_equals_a_naive_twin_on_a_window():
    rng, rows = np.random.default_rng(0), clusters(400, 0, noise=0.5)
    fitness, start = SubsetFitness(Block.of(rows, POSITIONS, PrototypeSettings(windows=3)), 1), rng.random(400) < 0.1
    distances = cdist(rows.points, rows.points, "sqeuclidean") + np.diag(np.full(400, np.inf))
    for flipped_share in rng.random(60) ** 4:
        subset = start ^ (rng.random(400) < flipped_share)
        is_right = rows.labels[np.where(subset, distances, np.inf).argmin(axis=1)] == rows.labels
        assert fitness(subset) == pytest.approx(is_right[1::3].mean() + 1 - subset.mean())
