"""Choose, by key, the sample of training rows on which bins are fitted and features weighed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Ints, Words
from rarebird.kernels.hashing import rehash

_MOST_RARE_ROWS = 20_000
_FEWEST_COMMON_ROWS = 20_000
_COMMON_PER_RARE = 4  # Past this, more rows of the common class sharpen a comparison very little.
_MOST_CELLS = 50_000_000

# A distinct row of one class: its rank in the draw, how often it occurs, and one place where.
PICK = np.dtype([("rank", "u8"), ("n_copies", "i8"), ("part", "i4"), ("row", "i8")])
Picks = NDArray[Any]


def sample_sizes(n_rows: Ints, n_features: int) -> list[int]:
    """How many rows to draw of each class."""
    n_rare = min(int(n_rows.min()), _MOST_RARE_ROWS)
    sizes = np.minimum(n_rows, max(_FEWEST_COMMON_ROWS, _COMMON_PER_RARE * n_rare))
    sizes[n_rows.argmin()] = n_rare
    most_rows = _MOST_CELLS // n_features
    n_rare = min(n_rare, most_rows // 3)
    if sizes.sum() > most_rows:
        sizes = np.minimum(sizes, most_rows - n_rare)
        sizes[n_rows.argmin()] = n_rare
    return list(map(int, sizes))


def pick_rows(keys: Words, rows: Ints, part: int, size: int) -> Picks:
    picks = np.empty(rows.size, PICK)
    picks["rank"], picks["n_copies"] = rehash(keys[rows], np.uint64(0)), 1
    picks["part"], picks["row"] = part, rows
    return lowest_ranks(picks, size)


def lowest_ranks(picks: Picks, size: int) -> Picks:
    """Merge copies, and keep the `size` distinct rows of lowest rank, in order."""
    _, first, copy_of = np.unique(picks["rank"], return_index=True, return_inverse=True)
    merged = picks[first[:size]]
    merged["n_copies"] = np.bincount(copy_of, picks["n_copies"])[:size]
    return merged


def copies_in_sample(picks: Picks, size: int) -> Ints:
    """Repeat rows as the table does, scaled down so that the sample stays within twice its size."""
    scale = min(1.0, size / max(1, picks["n_copies"].sum()))
    copies: Ints = np.maximum(1, np.round(picks["n_copies"] * scale)).astype(np.int64)
    return copies
