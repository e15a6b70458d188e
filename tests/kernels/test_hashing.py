import numpy as np
import pytest

from rarebird.kernels.hashing import estimate_distinct, hash_numbers, mix, sketch_hashes


def test_mix_gives_the_published_first_output_of_splitmix64():
    assert mix(np.uint64(0)) == 0xE220A8397B1DCDAF


def test_zeros_hash_alike_and_unlike_missing():
    zero, negative_zero, missing = hash_numbers(np.array([0.0, -0.0, np.nan]))
    assert zero == negative_zero != missing == 0


@pytest.mark.parametrize("n_distinct", [0, 1, 5, 300, 5000, 400_000])
def test_sketches_of_overlapping_halves_estimate_the_whole(n_distinct):
    hashes = hash_numbers(np.arange(n_distinct, dtype=float))
    merged = np.maximum(sketch_hashes(hashes[: n_distinct * 2 // 3]), sketch_hashes(hashes[n_distinct // 3 :]))
    assert estimate_distinct(merged) == pytest.approx(n_distinct, rel=0.07)
