"""Split rows so that their order does not matter, from counts that take the same memory for any table.

Each row falls in a bucket: by the top bits of its key or its group's, or by its time. Whole
buckets are then assigned to the splits.
"""

from enum import IntEnum

import numpy as np

from rarebird.arrays import Bools, Codes, Floats, Ints, Words

_BUCKET_BITS = 18
N_BUCKETS = 1 << _BUCKET_BITS
NO_BUCKET = -1
_UNASSIGNED = 255


class Split(IntEnum):
    """In key order. The test split comes first, so it stays much the same as a table grows."""

    TEST = 0
    VALIDATION = 1
    TRAIN = 2
    UNUSED = 3


def bucket_of(keys: Words) -> Ints:
    return (keys >> np.uint64(64 - _BUCKET_BITS)).astype(np.int64)


def bucket_of_time(times: Floats, start: float, width: float) -> Ints:
    buckets = np.clip(np.floor((times - start) / width), 0, N_BUCKETS - 1)
    return np.where(np.isfinite(times), buckets, NO_BUCKET).astype(np.int64)


def partition_of(keys: Words, n_blocks: int) -> Ints:
    """From the key's low bits, which say nothing about its split."""
    return ((keys & np.uint64(0xFFFFFFFF)).astype(np.int64) * n_blocks) >> 32


def count_buckets(buckets: Ints, labels: Ints, n_classes: int) -> Ints:
    """Returns (n_classes, N_BUCKETS), leaving out rows with no label or no bucket."""
    cells = (labels * N_BUCKETS + buckets)[(labels >= 0) & (buckets >= 0)]
    return np.bincount(cells, minlength=n_classes * N_BUCKETS).reshape(n_classes, N_BUCKETS)


def assign_buckets(counts: Ints, test_share: float, validation_share: float) -> Codes:
    """Give each bucket a split. validation_share is of the rows that the test split leaves."""
    rest = 1 - test_share
    return _assign(counts, np.array([test_share, rest * validation_share, rest * (1 - validation_share)]))


def _in_fold(counts: Ints, fold: int, n_folds: int) -> Bools:
    is_held = _assign(counts, np.append(np.full(n_folds, 1 / n_folds), 0)) == fold
    # Training needs every class, so a tiny one is not held out whole.
    return is_held & ~counts[~(counts * ~is_held).any(axis=1)].any(axis=0)


def assign_fold(counts: Ints, fold: int, n_folds: int, validation_share: float) -> Codes:
    """The splits when one of n_folds stratified folds is the test split."""
    is_tested = _in_fold(counts, fold, n_folds)
    return np.where(is_tested, np.uint8(Split.TEST), assign_buckets(counts * ~is_tested, 0, validation_share))


def assign_stably(counts: Ints, test_share: float, validation_share: float) -> Codes:
    """The test split is a fixed range of keys, so that a row stays there however the table changes."""
    is_tested = (np.arange(N_BUCKETS) < test_share * N_BUCKETS) & ~_swamping(counts, test_share)
    return np.where(is_tested, np.uint8(Split.TEST), assign_buckets(counts * ~is_tested, 0, validation_share))


def hold_out_fold(counts: Ints, splits: Codes, fold: int, n_folds: int) -> Codes:
    """Make one of n_folds stratified folds of the training split the validation split."""
    is_held = (splits == Split.TRAIN) & _in_fold(counts * (splits == Split.TRAIN), fold, n_folds)
    return np.where(is_held, np.uint8(Split.VALIDATION), splits)


def _swamping(counts: Ints, share: float) -> Bools:
    """The buckets so full that they would swamp a held-out share of any class. They are only trained on."""
    is_swamping = np.zeros(N_BUCKETS, bool)
    for of_class in counts[counts.any(axis=1)]:
        is_swamping |= (of_class > share * of_class.sum() / 2) & (of_class > 10 * np.median(of_class[of_class > 0]))
    return is_swamping


def _assign(counts: Ints, shares: Floats) -> Codes:
    """Cut each class by count along the buckets, rarest class first. The last share is trained on."""
    assigned, trained_on = np.full(N_BUCKETS, _UNASSIGNED, np.uint8), np.uint8(shares.size - 1)
    assigned[_swamping(counts, shares[shares > 0].min())] = trained_on
    counts = counts * (assigned == _UNASSIGNED)
    for of_class in counts[np.argsort(counts.sum(axis=1), kind="stable")]:
        held = np.bincount(assigned, of_class, _UNASSIGNED + 1)[: shares.size]
        buckets = np.flatnonzero((of_class > 0) & (assigned == _UNASSIGNED))
        wanted = np.maximum(shares * of_class.sum() - held, 0)
        assigned[buckets] = _cut(of_class[buckets], wanted, (held == 0) & (shares > 0))
    return np.where(assigned == _UNASSIGNED, trained_on, assigned)


def _cut(sizes: Ints, wanted: Floats, needs_one: Bools) -> Ints:
    """Cut a row of buckets into a range for each share, in proportion to `wanted`."""
    if not sizes.size:
        return sizes
    ends = np.searchsorted(np.cumsum(sizes) - sizes / 2, np.cumsum(wanted) / wanted.sum() * sizes.sum())
    lengths = np.diff(ends, prepend=0)
    for share in np.flatnonzero(needs_one & (lengths == 0)):
        if lengths.max() > 1:
            lengths[lengths.argmax()] -= 1
            lengths[share] += 1
    return np.repeat(np.arange(wanted.size), lengths)


def cut_in_time(counts: Ints, test: tuple[float, float], validation_share: float, n_gap_buckets: int) -> Codes:
    """Train, then validate, then test. `test`: where that split starts and ends, as shares of the rows."""
    sizes = counts.sum(axis=0)
    passed = (np.cumsum(sizes) - sizes / 2) / max(1, int(sizes.sum()))
    splits = np.full(N_BUCKETS, Split.UNUSED, np.uint8)
    tested = np.flatnonzero((passed >= test[0]) & (passed < test[1]) & (sizes > 0))
    splits[tested] = Split.TEST
    earlier = np.flatnonzero(sizes[: max(0, tested[0] - n_gap_buckets) if tested.size else None])
    if earlier.size and not validation_share:
        splits[: earlier[-1] + 1] = Split.TRAIN
    elif earlier.size:
        validated = earlier[passed[earlier] >= passed[earlier[-1]] * (1 - validation_share)]
        splits[validated] = Split.VALIDATION
        splits[: max(0, validated[0] - n_gap_buckets)] = Split.TRAIN
    return splits


def hold_out_period(counts: Ints, splits: Codes, fold: int, n_folds: int, n_gap_buckets: int) -> Codes:
    """Validate on one of n_folds periods of the later half of the training rows, and train on what came before it."""
    shares = (1 + np.array([fold, fold + 1]) / n_folds) / 2
    forward = cut_in_time(counts * (splits == Split.TRAIN), (shares[0], shares[1]), 0, n_gap_buckets)
    if not (forward == Split.TEST).any():
        return splits
    forward[forward == Split.TEST] = Split.VALIDATION
    return np.where(splits == Split.TRAIN, forward, splits)
