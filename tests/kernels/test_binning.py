import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rarebird.kernels.binning import bin_numbers, bin_rows, group_by_mass, transposed
from rarebird.kernels.summary import summarise_numbers


@given(st.lists(st.floats()), st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=254, unique=True))
def test_bins_equal_searchsorted(numbers, edges):
    numbers, edges = np.array(numbers + edges, float), np.sort(np.array(edges, float))
    assert_array_equal(
        bin_numbers(numbers, edges)[0], np.where(np.isnan(numbers), 0, np.searchsorted(edges, numbers) + 1)
    )


def test_the_highest_bin_is_code_255():
    assert_array_equal(bin_numbers(np.array([253.0, 254.0, np.inf]), np.arange(254.0))[0], [254, 255, 255])


@given(st.lists(st.floats(0.001, 100), min_size=1), st.integers(1, 20))
def test_groups_are_runs_and_all_are_used(mass, n_groups):
    groups = group_by_mass(np.array(mass), n_groups)
    assert set(np.diff(groups)) <= {0, 1}
    assert groups[-1] + 1 == min(n_groups, len(mass))


def test_a_heavy_item_takes_one_group_and_the_rest_share_evenly():
    assert_array_equal(group_by_mass(np.array([100.0] + [1] * 6), 4), [0, 1, 1, 2, 2, 3, 3])


@given(st.lists(st.floats()))
def test_summary_equals_numpy(numbers):
    numbers = np.array(numbers, float)
    finite = numbers[np.isfinite(numbers)]
    assert summarise_numbers(numbers) == (
        (~np.isnan(numbers)).sum(),
        np.isinf(numbers).sum(),
        (finite % 1 != 0).sum(),
        finite.min(initial=np.inf),
        finite.max(initial=-np.inf),
    )


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_an_array_is_binned_as_a_sorted_search_would_for_any_number_of_edges(kind):
    rng, sizes = np.random.default_rng(0), [0, 1, 2, 3, 4, 31, 32, 128, 254]
    rows = rng.choice([*range(-300, 300), np.nan, np.inf, -np.inf], (2500, len(sizes))).astype(kind)
    edges = [np.sort(rng.choice(500, size, replace=False)) - 250.0 for size in sizes]
    expected = np.column_stack([np.searchsorted(each, column) + 1 for each, column in zip(edges, rows.T, strict=True)])
    assert (bin_rows(rows, np.concatenate(edges), np.cumsum([0, *sizes])) == expected * ~np.isnan(rows)).all()


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (70, 1500), (1100, 65)])
def test_transposing_in_strips_equals_numpy_s(shape):
    table = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert_array_equal(transposed(table), table.T)
