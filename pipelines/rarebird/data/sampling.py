"""Choose, by key, the sample of training rows on which bins are fitted and features weighed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Floats32, Ints, Words

_MOST_RARE_ROWS = 20_000
_FEWEST_COMMON_ROWS = 20_000
COMMON_PER_RARE = 4  # Past this, more rows of the common class sharpen a comparison very little.
_MOST_CELLS = 50_000_000

# A distinct row of one class: its rank in the draw, how often it occurs and with what weight, and one place where.
PICK = np.dtype([("rank", "u8"), ("n_copies", "i8"), ("weight", "f8"), ("part", "i4"), ("row", "i8")])
Picks = NDArray[Any]


def sample_sizes(n_rows: Ints, n_features: int) -> list[int]:
    """How many rows to draw of each class. All but the commonest count as rare."""
    common, n_rare_classes = n_rows.argmax(), n_rows.size - 1
    most_rows = _MOST_CELLS // n_features
    sizes = np.minimum(n_rows, _MOST_RARE_ROWS // n_rare_classes)
    sizes[common] = 0
    n_common = min(n_rows[common], max(_FEWEST_COMMON_ROWS, COMMON_PER_RARE * sizes.sum()))
    if sizes.sum() + n_common > most_rows:
        sizes = np.minimum(sizes, max(1, most_rows // 3 // n_rare_classes))
    sizes[common] = min(n_common, most_rows - sizes.sum())
    return list(map(int, sizes))


def pick_rows(ranks: Words, labels: NDArray[Any], weights: Floats32, sizes: list[int], part: int = 0) -> list[Picks]:
    """For each class, so many rows of the lowest ranks."""
    by_class = []
    for label, size in enumerate(sizes):
        rows = np.flatnonzero(labels == label)
        picks = np.empty(rows.size, PICK)
        picks["rank"], picks["weight"], picks["n_copies"] = ranks[rows], weights[rows], 1
        picks["part"], picks["row"] = part, rows
        by_class.append(_lowest_ranks(picks, size))
    return by_class


def merge_picks(a: Picks, b: Picks, size: int) -> Picks:
    """Once `a` is full, nearly all of `b` ranks too high to matter."""
    return _lowest_ranks(np.concatenate([a, b[b["rank"] <= a["rank"][-1]] if a.size == size > 0 else b]), size)


def _lowest_ranks(picks: Picks, size: int) -> Picks:
    """Merge copies, and keep the `size` distinct rows of lowest rank, in order."""
    _, first, copy_of = np.unique(picks["rank"], return_index=True, return_inverse=True)
    merged = picks[first[:size]]
    for total in ("n_copies", "weight"):
        merged[total] = np.bincount(copy_of, picks[total])[:size]
    return merged


def copies_in_sample(picks: Picks, size: int) -> Ints:
    """Repeat rows as the table does, scaled down so that the sample stays within twice its size."""
    scale = min(1.0, size / max(1, picks["n_copies"].sum()))
    return np.maximum(1, np.round(picks["n_copies"] * scale)).astype(np.int64)
