from functools import partial, reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarebird.data.splitting.buckets import Split, assign_buckets, bucket_of, count_buckets
from rarebird.data.training_sample import copies_in_sample, merge_picks, pick_rows, sample_sizes


def split(keys, labels, test=0.2):
    splits = assign_buckets(count_buckets(bucket_of(keys), labels, 2), test, 0.2)[bucket_of(keys)]
    return np.array([np.bincount(labels[splits == side], minlength=2) for side in range(3)])


def random_keys(n, seed=0):
    return np.random.default_rng(seed).integers(2**64, size=n, dtype=np.uint64)


@given(st.integers(3, 60), st.integers(20, 5000), st.integers(0, 99))
def test_each_class_is_cut_by_count_and_reaches_every_split(n_positives, n_negatives, seed):
    counts = split(random_keys(n_positives + n_negatives, seed), np.repeat([1, 0], [n_positives, n_negatives]))
    assert counts.all()
    assert counts == pytest.approx(np.outer([0.2, 0.16, 0.64], [n_negatives, n_positives]), abs=2)


def test_ten_positives_among_millions_reach_every_split():
    counts = split(random_keys(2_000_000), (np.arange(2_000_000) < 10).astype(np.int64))
    assert counts[:, 1].tolist() == [2, 2, 6]
    assert counts[:, 0] / 2e6 == pytest.approx([0.2, 0.16, 0.64], abs=1e-3)


def test_no_test_share_means_no_test_rows():
    assert not split(random_keys(500), np.arange(500) % 2, test=0)[Split.TEST].any()


def test_a_row_that_is_most_of_the_table_does_not_swamp_a_held_out_split():
    keys = np.r_[random_keys(2000), np.full(50_000, 2**61, np.uint64)]
    counts = split(keys, (np.arange(keys.size) < 100).astype(np.int64))
    assert counts[:2, 0] == pytest.approx([380, 304], abs=2)


def test_the_sample_is_the_same_however_the_rows_are_parted():
    keys = np.random.default_rng(0).choice(random_keys(300), 2000)
    weights, labels = np.ones(2000, np.float32), np.zeros(2000)
    [whole] = pick_rows(keys, labels, weights, [50])
    parts = [pick_rows(keys[rows], labels[rows], weights[rows], [50])[0] for rows in np.array_split(np.arange(2000), 7)]
    merged = reduce(partial(merge_picks, size=50), parts[::-1])
    assert merged[["rank", "n_copies"]].tolist() == whole[["rank", "n_copies"]].tolist()
    assert 50 <= copies_in_sample(merged, 50).sum() <= 100


@pytest.mark.parametrize("n_features", [3, 631, 20_000])
@pytest.mark.parametrize("n_rows", [(10**9, 10**7), (10**7, 12), (40, 10**6), (30, 30)])
def test_the_sample_is_bounded_and_holds_both_classes(n_rows, n_features):
    sizes = np.array(sample_sizes(np.array(n_rows), n_features))
    assert (sizes >= np.minimum(n_rows, 800)).all()
    assert (sizes <= n_rows).all()
    assert sizes.sum() * n_features <= 50_000_000


@pytest.mark.parametrize("seed", range(6))
def test_a_swamping_row_is_trained_on_even_if_a_rare_row_is_equal_to_it(seed):
    rng = np.random.default_rng(seed)
    keys = rng.integers(2**64, size=10_000, dtype=np.uint64)
    keys[:5000], labels = keys[0], np.repeat([0, 1, 0], [4998, 102, 4900])
    splits = assign_buckets(count_buckets(bucket_of(keys), labels, 2), 0.2, 0.2)[bucket_of(keys)]
    assert splits[0] == Split.TRAIN
    assert (splits == Split.TEST).sum() == pytest.approx(1000, abs=5)
