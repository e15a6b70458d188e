import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from rarebird.kernels.evolution.chc import as_flags
from rarebird.kernels.neighbours.scaling import as_points, nearest_codes
from rarebird.kernels.neighbours.search import (
    NO_NEIGHBOUR,
    as_tiles,
    nearest,
    nearest_others,
    squared_distances,
    within_reach,
)
from rarebird.kernels.neighbours.thinning import thin_out
from rarebird.kernels.neighbours.updates import Baseline, nearest_after_change

SHAPES = pytest.mark.parametrize(("n_rows", "n_references"), [(0, 3), (1, 0), (1, 1), (64, 2), (65, 7), (200, 131)])


def grid_points(n_rows, rng, n_features=3):
    """Sums of these squares are exact, and many are equal."""
    return (rng.integers(5, size=(n_rows, n_features)) / 4).astype(np.float32)


def naive_nearest(distances, k):
    padded = np.pad(distances, ((0, 0), (0, k)), constant_values=np.inf)
    order = np.argsort(padded, axis=1, kind="stable")[:, :k]
    least = np.take_along_axis(padded, order, axis=1)
    return np.where(np.isinf(least), NO_NEIGHBOUR, order), least


@SHAPES
@pytest.mark.parametrize("k", [1, 2, 9])
@pytest.mark.parametrize("skip_copies", [False, True])
def test_the_search_equals_sorting_all_distances(n_rows, n_references, k, skip_copies):
    rng = np.random.default_rng(0)
    rows, references = grid_points(n_rows, rng), grid_points(n_references, rng)
    distances = cdist(rows, references, "sqeuclidean")
    assert_array_equal(squared_distances(rows, references).T, distances)
    expected = naive_nearest(np.where(skip_copies & (distances == 0), np.inf, distances), k)
    assert_array_equal(nearest(rows, references, k, skip_copies), expected)


def test_copies_are_exactly_0_apart_however_wide():
    rows = np.random.default_rng(0).random((70, 2001), np.float32)
    assert not squared_distances(rows, rows).diagonal().any()


@SHAPES
def test_within_reach_equals_its_definition(n_rows, n_references):
    rng = np.random.default_rng(0)
    rows, references = grid_points(n_rows, rng), grid_points(n_references, rng)
    reaches, distances = grid_points(n_rows, rng)[:, 0].copy(), cdist(references, rows, "sqeuclidean")
    assert_array_equal(
        as_flags(within_reach(rows, reaches, references), n_rows), (distances > 0) & (distances < reaches)
    )


def without_self(rows, is_present):
    distances = cdist(rows, rows, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    return np.where(is_present, distances, np.inf)


def test_a_row_is_not_its_own_neighbour_but_its_copy_is():
    rows = grid_points(300, np.random.default_rng(0))
    selves = np.where(np.arange(300) < 200, np.arange(300), -1)
    assert_array_equal(
        nearest_others(rows, rows[:200], selves, 3), naive_nearest(without_self(rows, selves >= 0), 3)[0]
    )


@pytest.mark.parametrize("shares", [(0, 0, 0), (0, 0, 0.3), (0.02, 0.9, 0), (0.3, 0.9, 0.02), (0.5, 0.1, 0.1)])
def test_updating_neighbours_equals_searching_anew(shares):
    rng = np.random.default_rng(0)
    rows, (was_present, stays, comes) = grid_points(300, rng), rng.random((3, 300)) < np.array(shares)[:, None]
    tiles, is_kept, is_new = as_tiles(rows), was_present & stays, ~was_present & comes
    found = nearest_after_change(
        rows, tiles, np.arange(300), Baseline.of(tiles, rows, was_present), rows, is_kept, is_new
    )
    assert_array_equal(found, naive_nearest(without_self(rows, is_kept | is_new), 1)[0].ravel())


def weight_right(rows, labels, weights, is_present, k):
    votes = labels[naive_nearest(without_self(rows, is_present), k)[0]].tolist()
    return weights[labels == [max(selves, key=selves.count) for selves in votes]].sum()


def thinning_task(seed):
    rng = np.random.default_rng(seed)
    rows = grid_points(150, rng, 4)
    labels = (rows[:, 0] * 2 + rng.random(150) * 0.7).astype(np.uint8)
    return rows, labels, rng.integers(1, 4, 150).astype(float), rng.permutation(150)


@pytest.mark.parametrize(("k", "least_gain"), [(1, 0), (1, 1), (1, -50), (3, 0), (3, -2)])
def test_thinning_in_order_equals_rescoring_everything_at_each_step(k, least_gain):
    rows, labels, weights, order = thinning_task(k)
    expected = np.ones(150, bool)
    for tried in order:
        without = expected & (np.arange(150) != tried)
        gain = weight_right(rows, labels, weights, without, k) - weight_right(rows, labels, weights, expected, k)
        if gain >= least_gain and expected.sum() > k + 2:
            expected = without
    is_kept, _ = thin_out(
        rows, labels, weights, np.arange(150), rows, labels, order, k, float(least_gain), np.uint64(0)
    )
    assert_array_equal(is_kept, expected)


def test_thinning_at_random_stops_only_when_nothing_can_go():
    rows, labels, weights, order = thinning_task(0)
    is_kept, _ = thin_out(rows, labels, weights, np.arange(150), rows, labels, order, 1, 0.0, np.uint64(7))
    reached = weight_right(rows, labels, weights, is_kept, 1)
    assert reached >= weight_right(rows, labels, weights, np.ones(150, bool), 1)
    assert 3 < is_kept.sum() < 50
    for tried in np.flatnonzero(is_kept):
        assert weight_right(rows, labels, weights, is_kept & (np.arange(150) != tried), 1) < reached


@pytest.mark.parametrize("n_values", [1, 2, 100, 255])
def test_a_point_snaps_to_the_nearest_real_value(n_values):
    rng = np.random.default_rng(0)
    values = np.sort(rng.random(n_values, np.float32))
    positions = np.pad(values, (1, 255 - n_values), "edge")[None]
    positions[0, 0] = np.median(values)
    points = np.r_[values, rng.uniform(-0.1, 1.1, 500)].astype(np.float32)[:, None]
    codes = nearest_codes(points, positions)
    assert_array_equal(codes.ravel(), 1 + np.abs(points - values).argmin(axis=1))
    assert_array_equal(as_points(codes, positions)[:n_values, 0], values)
