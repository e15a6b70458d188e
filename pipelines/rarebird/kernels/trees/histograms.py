"""Grow a tree a level at a time: add each block to the open nodes' histograms, then split those nodes."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Ints, Words
from rarebird.kernels.hashing import mix
from rarebird.kernels.jit import inline_kernel, kernel, signed
from rarebird.kernels.trees import splits
from rarebird.kernels.trees.rows import Rows, drain_histogram, fill_histograms, partition
from rarebird.kernels.trees.rules import LEAF_RULE, threshold_rule
from rarebird.kernels.trees.splits import MAX_TREE_WEIGHT, MIN_GAIN, entropy, pack, tally_of, unpack

Histograms = NDArray[np.uint32]  # (n_nodes, n_tries, 256, 3): the fields of a tally, apart.
NO_SPLIT = -1
_POISSON = np.cumsum([2.0**32 / math.e / math.factorial(n) for n in range(8)]).astype(np.uint32)


@kernel
def bootstrap(ids: Words, weights: Ints, seed: np.uint64) -> Ints:
    """Multiply each weight by a Poisson draw that depends on the row's id alone, not on its block."""
    drawn, salt = np.empty_like(weights), mix(seed)
    for row in range(ids.size):
        draw, times = np.uint32(mix(ids[row] ^ salt) >> np.uint64(32)), 0
        for step in range(_POISSON.size):
            times += draw > _POISSON[step]
        drawn[row] = weights[row] * times
    return drawn


@kernel
def draw_features(seeds: Words, attempts: Ints, n_features: int, n_tries: int) -> Rows:
    """For each node, the next n_tries of its own shuffle of the features."""
    drawn = np.empty((seeds.size, n_tries), np.uint32)
    for node in range(seeds.size):
        features, stop = np.arange(n_features), min(n_features, (attempts[node] + 1) * n_tries)
        for i in range(stop):
            j = i + signed(mix(seeds[node] + np.uint64(i)) % np.uint64(n_features - i))
            features[i], features[j] = features[j], features[i]
        drawn[node] = np.sort(features[stop - n_tries : stop])
    return drawn


@kernel
def add_rows(
    codes: Codes,
    weights: Ints,
    nodes: NDArray[Any],
    rules: Words,
    opened: Ints,
    features: Rows,
    class_groups: Codes,
    histograms: Histograms,
    totals: Ints,
) -> None:
    """Send rows of one class down the tree, and add those that reach the `opened` nodes.

    features, class_groups (this class's), histograms and totals (of the weights) go by place in `opened`.
    """
    place_of, is_wanted = np.full(len(nodes), -1), np.zeros(len(nodes), np.bool_)
    place_of[opened] = np.arange(opened.size)
    for index in range(len(nodes) - 1, -1, -1):
        left = nodes[index].left
        is_leaf = nodes[index].rule == LEAF_RULE
        is_wanted[index] = place_of[index] >= 0 if is_leaf else is_wanted[left] | is_wanted[left + 1]
    rows, values, n_rows, heaviest = np.empty(weights.size, np.uint32), np.empty(weights.size, np.int64), 0, 1
    for row in range(weights.size):
        rows[n_rows], values[n_rows] = row, min(weights[row], MAX_TREE_WEIGHT)
        heaviest, n_rows = max(heaviest, values[n_rows]), n_rows + (weights[row] > 0)
    step, n_tries = MAX_TREE_WEIGHT // heaviest, features.shape[1]  # So many rows cannot overflow a tally.
    packed, seen = np.zeros((n_tries, N_CODES), np.int64), np.zeros((n_tries, 4), np.uint64)
    met, met_tallies = np.empty(N_CODES + 1, np.int64), np.empty(N_CODES + 1, np.int64)
    spare = np.empty((n_rows, 2), np.int64)

    pending = [(0, 0, n_rows)]
    while pending:
        index, start, stop = pending.pop()
        node, place = nodes[index], place_of[index]
        if start == stop or not is_wanted[index]:
            continue
        if place < 0:
            n_left, _ = partition(codes, node.feature, rules, node.rule, rows[start:stop], values[start:stop], spare)
            middle = start + n_left
            pending += [(signed(node.left) + 1, middle, stop), (signed(node.left), start, middle)]
            continue
        totals[place] += values[start:stop].sum()
        for first in range(start, stop if n_tries else start, step):
            some, tallies = rows[first : min(stop, first + step)], values[first : min(stop, first + step)]
            for i in range(tallies.size):
                tallies[i] = tally_of(0, tallies[i])
            fill_histograms(codes, some, tallies, features[place], packed, seen)
            for slot in range(n_tries):
                for i in range(drain_histogram(packed, seen, slot, some.size, N_CODES, met, met_tallies)):
                    weight, _, n_met = unpack(met_tallies[i])
                    histograms[place, slot, met[i], class_groups[place]] += weight
                    histograms[place, slot, met[i], 2] += n_met


@inline_kernel
def _scale_for(total: int) -> int:
    """What to divide a histogram's cells by, rounding up, for their total to fit a tally."""
    return 1 if total <= MAX_TREE_WEIGHT else total // (MAX_TREE_WEIGHT - 2 * N_CODES) + 1


@kernel
def choose_splits(
    histograms: Histograms, features: Rows, is_nominal: Bools, category_rates: Floats, min_leaf: int, table: Floats
) -> tuple[Ints, Ints, Words, Ints]:
    """Returns, per node: the feature or NO_SPLIT; the shared rule, or for categories a new one; and
    (2, 3) the tallies of its two children.

    table: up to the heaviest node's weight, or MAX_TREE_WEIGHT. A heavier node is scaled down to that.
    """
    n_nodes = len(histograms)
    chosen = np.full(n_nodes, NO_SPLIT)
    shared, category_rules = np.zeros(n_nodes, np.int64), np.zeros((n_nodes, 4), np.uint64)
    children = np.zeros((n_nodes, 2, 3), np.int64)
    met, tallies, shares = np.empty(N_CODES, np.int64), np.empty(N_CODES, np.int64), np.empty(N_CODES)
    for node in range(n_nodes):
        weight = signed(histograms[node, 0, :, :2].sum())
        scale, row_scale = _scale_for(weight), _scale_for(signed(histograms[node, 0, :, 2].sum()))
        most_gain, best_slot, has_missing = MIN_GAIN * weight / scale, 0, False
        for slot in range(features.shape[1]):
            cells, n, total = histograms[node, slot], 0, 0
            for code in range(N_CODES):
                if cells[code, 2]:
                    negative, positive, n_rows = signed(cells[code, 0]), signed(cells[code, 1]), signed(cells[code, 2])
                    if scale > 1:
                        negative, positive = -(-negative // scale), -(-positive // scale)
                        n_rows = -(-n_rows // row_scale)
                    met[n], tallies[n] = code, pack(negative, positive, n_rows)
                    total, n = total + tallies[n], n + 1
            whole, least_rows, feature = entropy(total, table), -(-min_leaf // row_scale), features[node, slot]
            tallied = (met, tallies, n, total)
            if is_nominal[feature]:
                splits.order_categories(tallied, category_rates, feature, shares)
                remaining = splits.split_categories(tallied, least_rows, table, whole - most_gain, category_rules[node])
                rule = 0
            else:
                remaining, rule = splits.split_numbers(tallied, least_rows, table)
            if remaining < whole - most_gain:
                most_gain, best_slot, chosen[node], shared[node] = whole - remaining, slot, feature, rule
                has_missing = cells[MISSING, 2] > 0
        for code in range(N_CODES):
            if chosen[node] != NO_SPLIT and is_nominal[chosen[node]]:
                child = signed(category_rules[node, code >> 6] >> np.uint64(code & 63) & np.uint64(1))
            else:
                child = signed(shared[node] >= N_CODES if code == MISSING else code > shared[node] % N_CODES)
            for field in range(3):
                children[node, child, field] += histograms[node, best_slot, code, field]
        if not has_missing:
            shared[node] = threshold_rule(shared[node], children[node, 0, 2] < children[node, 1, 2])
    return chosen, shared, category_rules, children
