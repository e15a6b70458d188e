import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rarebird.kernels.binning import count_codes
from rarebird.kernels.counting import NO_VALUE, add_pair_counts, pack_values


@pytest.mark.parametrize("n_rows", [0, 1, 64, 513, 3000])
@pytest.mark.parametrize(("first", "stop"), [(0, 21), (5, 14), (20, 21)])
def test_pair_counts_equal_a_matrix_product(n_rows, first, stop):
    rng = np.random.default_rng(n_rows)
    codes = rng.integers(4, size=(n_rows + 9, 7), dtype=np.uint8)
    rows = rng.permutation(len(codes))[:n_rows]
    value_of = np.full((7, 256), NO_VALUE, np.int32)
    value_of[:, 1:4] = np.arange(21).reshape(7, 3)
    one_hot = (codes[rows][:, :, None] == np.arange(1, 4)).reshape(n_rows, 21).astype(np.int64)

    counts = np.zeros((stop - first, stop), np.int64)
    add_pair_counts(pack_values(codes, rows, value_of, 21), first, 3, counts)

    assert_array_equal(counts, 3 * np.tril(one_hot.T @ one_hot)[first:stop, :stop])


def test_pair_counts_are_whole_across_cache_panels():
    codes = np.random.default_rng(0).integers(3, size=(200_000, 9), dtype=np.uint8)
    value_of = np.full((9, 256), NO_VALUE, np.int32)
    value_of[:, :3] = np.arange(27).reshape(9, 3)
    one_hot = (codes[:, :, None] == np.arange(3)).reshape(-1, 27).astype(np.float64)
    counts = np.zeros((27, 27), np.int64)
    add_pair_counts(pack_values(codes, np.arange(len(codes)), value_of, 27), 0, 1, counts)
    assert_array_equal(counts, np.tril(one_hot.T @ one_hot))


def test_code_counts_equal_bincount():
    rng = np.random.default_rng(0)
    codes, labels = rng.integers(256, size=(900, 3), dtype=np.uint8), rng.integers(2, size=900, dtype=np.uint8)
    expected = [[np.bincount(column[labels == y], minlength=256) for y in (0, 1)] for column in codes.T]
    assert_array_equal(count_codes(codes, labels, 2), expected)
