"""Split rows by key, so that equal rows stay together and row order does not matter.

The top bits of its key put a row in a bucket. Whole buckets are dealt to the sides from their
class counts alone, which take the same memory for any table.
"""

from enum import IntEnum

import numpy as np

from rarebird.arrays import Codes, Ints, Words
from rarebird.methods.classes import N_CLASSES

_BUCKET_BITS = 18
N_BUCKETS = 1 << _BUCKET_BITS
_UNDEALT = 255


class Side(IntEnum):
    """In key order. The test side comes first, so it stays much the same as a table grows."""

    TEST = 0
    VALIDATION = 1
    TRAIN = 2
    UNUSED = 3


def bucket_of(keys: Words) -> Ints:
    return (keys >> np.uint64(64 - _BUCKET_BITS)).astype(np.int64)


def home_block(keys: Words, n_blocks: int) -> Ints:
    """From the key's low bits, which say nothing about its side."""
    return ((keys & np.uint64(0xFFFFFFFF)).astype(np.int64) * n_blocks) >> 32


def count_buckets(keys: Words, labels: Ints) -> Ints:
    """Returns (N_CLASSES, N_BUCKETS), leaving out rows with no label."""
    cells = (labels * N_BUCKETS + bucket_of(keys))[labels >= 0]
    return np.bincount(cells, minlength=N_CLASSES * N_BUCKETS).reshape(N_CLASSES, N_BUCKETS)


def deal_buckets(counts: Ints, test_share: float, validation_share: float) -> Codes:
    """Give each bucket a side, cutting each class by count along the keys, rarest class first.

    validation_share is of the rows that the test side leaves.
    """
    shares = np.array([test_share, (1 - test_share) * validation_share, (1 - test_share) * (1 - validation_share)])
    sides = np.full(N_BUCKETS, _UNDEALT, np.uint8)
    for label in np.argsort(counts.sum(axis=1), kind="stable"):
        own = counts[label]
        if not own.any():
            continue
        # One row repeated so often that it would swamp a held-out side is only trained on.
        swamps = (own > shares[shares > 0].min() * own.sum() / 2) & (own > 10 * np.median(own[own > 0]))
        sides[swamps & (sides == _UNDEALT)] = Side.TRAIN
        own = np.where(swamps, 0, own)
        held = np.array([own[sides == side].sum() for side in range(shares.size)])
        buckets = np.flatnonzero((own > 0) & (sides == _UNDEALT))
        wanted = np.maximum(shares * own.sum() - held, 0)
        sides[buckets] = _cut(own[buckets], wanted, (held == 0) & (shares > 0))
    return np.where(sides == _UNDEALT, np.uint8(Side.TRAIN), sides)


def _cut(sizes: Ints, wanted: np.ndarray, needs_one: np.ndarray) -> Ints:
    """Cut a row of buckets into a run per side, in proportion to `wanted`."""
    if not sizes.size:
        return sizes
    ends = np.searchsorted(np.cumsum(sizes) - sizes / 2, np.cumsum(wanted) / wanted.sum() * sizes.sum())
    lengths = np.diff(ends, prepend=0)
    for side in np.flatnonzero(needs_one & (lengths == 0)):
        if lengths.max() > 1:
            lengths[lengths.argmax()] -= 1
            lengths[side] += 1
    return np.repeat(np.arange(wanted.size), lengths)
