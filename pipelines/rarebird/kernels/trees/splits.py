"""The search for a node's best split, from a histogram of its rows by code.

A *tally* packs three sums into one integer, so that a histogram costs one addition a cell:
the weight of negatives, the weight of positives and the number of rows. With more than two
classes, each node first partitions its classes into those two groups.
"""

from collections.abc import Callable

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Bools, Floats, Floats32, Ints, Words
from rarebird.kernels.jit import inline_kernel, kernel, signed
from rarebird.kernels.trees.rules import threshold_rule

_FIELD = 21
MAX_TREE_WEIGHT = (1 << _FIELD) - 1
_FEW_CATEGORIES = 8
MIN_GAIN = 1e-6  # In nats per unit of weight.
Tallied = tuple[Ints, Ints, int, int]  # A feature's codes in a node, ascending; their tallies, number and total.


@inline_kernel
def tally_of(label: int, weight: int) -> int:
    return (1 << 2 * _FIELD) + (weight << _FIELD * label)


@inline_kernel
def pack(negative: int, positive: int, n_rows: int) -> int:
    return negative + (positive << _FIELD) + (n_rows << 2 * _FIELD)


@inline_kernel
def unpack(tally: int) -> tuple[int, int, int]:
    """Return the negatives' weight, the positives' weight and the number of rows."""
    return tally & MAX_TREE_WEIGHT, (tally >> _FIELD) & MAX_TREE_WEIGHT, tally >> 2 * _FIELD


def entropy_table(max_weight: int) -> Floats:
    """n · log n for every weight that a node can have."""
    weights = np.arange(max_weight + 1, dtype=np.float64)
    return weights * np.log(np.maximum(weights, 1))


@inline_kernel
def entropy(tally: int, table: Floats) -> float:
    """The class entropy of the tallied rows, times their weight."""
    negative, positive, _ = unpack(tally)
    return table[np.uint64(negative + positive)] - table[np.uint64(negative)] - table[np.uint64(positive)]


@inline_kernel
def _best_cut(
    tallies: Ints, start: int, stop: int, left: int, total: int, min_leaf: int, table: Floats
) -> tuple[float, int]:
    """Move tallies[start:stop] to the left side one by one, which holds `left` to begin with.

    Returns the lowest entropy of the two sides and the last index moved, or (inf, -1).
    """
    lowest, cut = np.inf, -1
    for i in range(start, stop):
        left += tallies[np.uint64(i)]
        right = total - left
        remaining = entropy(left, table) + entropy(right, table)
        if remaining < lowest and min(unpack(left)[2], unpack(right)[2]) >= min_leaf:
            lowest, cut = remaining, i
    return lowest, cut


@inline_kernel
def split_numbers(tallied: Tallied, min_leaf: int, table: Floats) -> tuple[float, int]:
    """Return the best threshold's entropy and rule."""
    codes, tallies, n, total = tallied
    has_missing = codes[0] == MISSING
    lowest, cut = _best_cut(tallies, 0, n - 1, 0, total, min_leaf, table)
    missing_goes_right = False
    if has_missing:
        other, other_cut = _best_cut(tallies, 1, n - 1, 0, total, min_leaf, table)
        if other < lowest:
            lowest, cut, missing_goes_right = other, other_cut, True
    if cut < 0:
        return np.inf, 0
    if codes[cut] == MISSING:
        return lowest, threshold_rule(MISSING, False)
    # Codes that the node has not seen join the nearer side.
    return lowest, threshold_rule((codes[cut] + codes[cut + 1] - 1) // 2, missing_goes_right)


@inline_kernel
def split_at_random(
    tallied: Tallied, positions: Floats32, feature: int, min_leaf: int, table: Floats, random: np.uint64
) -> tuple[float, int]:
    """As `split_numbers`, for a threshold drawn evenly between the lowest and highest value present."""
    codes, tallies, n, total = tallied
    first = 1 if codes[0] == MISSING else 0
    if n - first < 2:
        return split_numbers(tallied, min_leaf, table)
    low, high = codes[first], codes[n - 1]
    share = np.float64(random >> np.uint64(11)) / 2.0**53
    point = positions[feature, low] + share * (positions[feature, high] - positions[feature, low])
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if positions[feature, middle] <= point else (low, middle)
    missing_goes_right = first == 1 and random & np.uint64(1) == 1
    left = 0
    for i in range(missing_goes_right, n):
        left += tallies[i] * (codes[i] <= low)
    if min(unpack(left)[2], unpack(total - left)[2]) < min_leaf:
        return np.inf, 0
    return entropy(left, table) + entropy(total - left, table), threshold_rule(low, missing_goes_right)


def category_target_rates(n_classes: int, is_nominal: Bools, count: Callable[[], Ints]) -> Floats:
    """(n_features, 256): each code's share of positives, with one positive's worth of average rows added.

    count: gives the (n_features, 2, 256) rows. More than two classes have no one order, and get (0, 256).
    """
    if n_classes != 2 or not is_nominal.any():
        return np.empty((0, N_CODES))
    counts = count()
    rows_per_positive = counts.sum(axis=(1, 2)) / np.maximum(1, counts[:, 1].sum(axis=1))
    return (counts[:, 1] + 1) / (counts.sum(axis=1) + np.maximum(1, rows_per_positive[:, None]))


@kernel
def order_categories(tallied: Tallied, category_rates: Floats, feature: int, shares: Floats) -> None:
    """Sort categories by their share of positives; the best subset is then a prefix (Breiman).

    Sorted anew in every node, many categories would always fit its noise, so those go by their overall rates.
    """
    codes, tallies, n, total = tallied
    all_negative, all_positive, n_rows = unpack(total)
    for i in range(n):
        code, tally = codes[i], tallies[i]
        negative, positive, _ = unpack(tally)
        if n > _FEW_CATEGORIES and category_rates.size:
            share = category_rates[feature, code]
        else:
            # One average row is added, so that the rarest categories do not crowd the two ends.
            share = (positive * n_rows + all_positive) / ((negative + positive) * n_rows + all_negative + all_positive)
        place = i
        while place > 0 and shares[place - 1] > share:
            shares[place], codes[place] = shares[place - 1], codes[place - 1]
            tallies[place] = tallies[place - 1]
            place -= 1
        shares[place], codes[place], tallies[place] = share, code, tally


@kernel
def _write_category_rule(codes: Ints, tallies: Ints, n: int, cut: int, rule: Words) -> None:
    """Send codes[cut + 1:n] right. Codes that the node has not seen follow most of its rows."""
    left, right = signed(tallies[: cut + 1].sum()), signed(tallies[cut + 1 : n].sum())
    right_is_larger = unpack(right)[2] > unpack(left)[2]
    rule[:] = 0
    for code in codes[: cut + 1] if right_is_larger else codes[cut + 1 : n]:
        rule[code >> 6] |= np.uint64(1) << np.uint64(code & 63)
    if right_is_larger:
        for word in range(N_CODES // 64):
            rule[word] = ~rule[word]


@inline_kernel
def split_categories(tallied: Tallied, min_leaf: int, table: Floats, to_beat: float, rule: Words) -> float:
    """The entropy that the best cut of ordered categories leaves. `rule` is written if that is below `to_beat`."""
    codes, tallies, n, total = tallied
    remaining, cut = _best_cut(tallies, 0, n - 1, 0, total, min_leaf, table)
    if remaining < to_beat:
        _write_category_rule(codes, tallies, n, cut, rule)
    return remaining
