"""Grow one randomised tree, depth first, on a weighted sample of a block's rows."""

from typing import NamedTuple

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats, Floats32, Ints, Words
from rarebird.kernels.hashing import mix
from rarebird.kernels.jit import kernel, signed
from rarebird.kernels.trees import sparse_columns, splits
from rarebird.kernels.trees.rows import SMALL_NODE, Rows, drain_histogram, fill_histograms, partition
from rarebird.kernels.trees.rules import LEAF_RULE, N_SHARED_RULES, NODE, Tree, threshold_rule
from rarebird.kernels.trees.sparse_columns import SparseColumns, is_shorter, spell_out
from rarebird.kernels.trees.splits import MIN_GAIN, entropy, split_at_random, split_categories, tally_of, unpack

NO_LIMIT = -1


class TreeRows(NamedTuple):
    """The rows that trees draw from."""

    codes: Codes  # (n_rows, n_features)
    sparse: SparseColumns
    labels: Codes
    n_classes: int


class TreeFeatures(NamedTuple):
    """What is known of each feature."""

    n_codes: Ints
    is_nominal: Bools
    category_rates: Floats  # See `category_target_rates`.
    positions: Floats32  # See `kernels.neighbours.scaling`.


class Growth(NamedTuple):
    """How a node is split, and when it is not."""

    n_tries: int  # Features drawn for each node.
    max_depth: int
    min_leaf: int
    cuts_at_random: bool = False


@kernel
def draw_rows(weights: Ints, n_draws: int, seed: np.uint64) -> Ints:
    """Draw rows with replacement, in proportion to their weights; return how often each came up."""
    # Running sums of exponential gaps are sorted uniform draws, so one sweep places them all.
    points = np.empty(n_draws + 1)
    position, stream = 0.0, mix(seed)
    for i in range(n_draws + 1):
        position -= np.log((np.float64(mix(stream + np.uint64(i)) >> np.uint64(11)) + 0.5) / 2.0**53)
        points[i] = position
    scale = position / weights.sum()
    times = np.zeros(weights.size, np.int64)
    drawn, passed = 0, 0
    for row in range(weights.size):
        passed += weights[row]
        while drawn < n_draws and points[drawn] < passed * scale:
            times[row] += 1
            drawn += 1
    return times


@kernel
def _partition_classes(labels: Codes, weights: Ints, rows: Rows, tallies: Ints, seed: np.uint64) -> int:
    """Tally the rows anew, their classes put into two groups at random. Returns the total."""
    random, total = mix(seed), 0
    # Two of the classes present are set against each other, so that neither group is empty.
    first = second = labels[rows[random % np.uint64(rows.size)]]
    for row in rows:
        if labels[row] != first:
            second = labels[row]
            break
    for i in range(rows.size):
        label = labels[rows[i]]
        group = 0 if label == first else 1 if label == second else signed(mix(random + np.uint64(label)) & np.uint64(1))
        tallies[i] = tally_of(group, weights[rows[i]])
        total += tallies[i]
    return total


@kernel
def _fill_sparsely(
    codes: Codes,
    sparse: SparseColumns,
    rows: Rows,
    tallies: Ints,
    features: Rows,
    by_row: Ints,
    histograms: Ints,
    seen: Words,
) -> None:
    """As `fill_histograms`, for a node that is not small. by_row: zeros, and left so."""
    is_listed = np.array([is_shorter(sparse, feature, rows.size) for feature in features])
    dense = np.flatnonzero(~is_listed)
    if dense.size:
        fill_histograms(codes, rows, tallies, features[dense], histograms, seen)
    if dense.size == features.size:
        return
    for i in range(dense.size - 1, -1, -1):
        if dense[i] != i:
            histograms[dense[i]], histograms[i] = histograms[i], 0
    total = 0
    for i in range(rows.size):
        by_row[rows[i]] = tallies[i]
        total += tallies[i]
    for slot in np.flatnonzero(is_listed):
        sparse_columns.fill_from_exceptions(sparse, features[slot], by_row, total, histograms[slot])
    for row in rows:
        by_row[row] = 0


@kernel
def _put_varied_first(codes: Codes, usual: Codes, rows: Rows, min_leaf: int, features: Rows) -> int:
    """Those that differ from their usual code in enough of the rows to fill a leaf. Returns their number."""
    n_exceptions, n_varied = sparse_columns.count_exceptions(codes, usual, rows), 0
    for i in range(features.size):
        if n_exceptions[features[i]] >= min_leaf:
            features[i], features[n_varied] = features[n_varied], features[i]
            n_varied += 1
    return n_varied


@kernel
def grow_tree(
    data: TreeRows, weights: Ints, about: TreeFeatures, growth: Growth, tables: tuple[Words, Floats], seed: np.uint64
) -> Tree:
    """Split by information gain. Returns the nodes, the new rules, and each leaf's weight of each class.

    tables: `shared_rules` and `entropy_table`, which take longer to make than a small tree.
    weights: (n_rows,), their sum positive, at most MAX_TREE_WEIGHT and within the entropy table.
    """
    codes, sparse, labels, n_classes = data
    n_codes, is_nominal, category_rates, positions = about
    n_tries, max_depth, min_leaf, cuts_at_random = growth
    shared_rules, table = tables
    rows = np.flatnonzero(weights).astype(np.uint32)
    tallies = np.empty(rows.size, np.int64)
    for i in range(rows.size):
        tallies[i] = tally_of(signed(labels[rows[i]] > 0), weights[rows[i]])
    max_leaves = max(1, rows.size // min_leaf)
    nodes = np.empty(2 * max_leaves, NODE)
    rules = np.empty((N_SHARED_RULES + max_leaves, 4), np.uint64)
    rules[:N_SHARED_RULES] = shared_rules
    leaves = np.zeros((max_leaves, n_classes), np.float32)
    n_nodes, n_rules, n_leaves = 1, N_SHARED_RULES, 0

    features = np.arange(codes.shape[1]).astype(np.uint32)
    histograms, seen = np.zeros((n_tries, N_CODES), np.int64), np.zeros((n_tries, 4), np.uint64)
    met, met_tallies = np.empty(N_CODES + 1, np.int64), np.empty(N_CODES + 1, np.int64)
    shares, spare = np.empty(N_CODES), np.empty((rows.size, 2), np.int64)
    n_scratch_rows = len(codes) if sparse.rows.size else 0
    by_row, column = np.zeros(n_scratch_rows, np.int64), np.empty((n_scratch_rows, 1), np.uint8)
    random = mix(seed)

    pending = [(0, 0, rows.size, signed(tallies.sum()), 0)]
    while pending:
        index, start, stop, total, depth = pending.pop()
        node_rows, node_tallies = rows[start:stop], tallies[start:stop]
        if n_classes > 2:
            random = mix(random)
            total = _partition_classes(labels, weights, node_rows, node_tallies, random)
        negative, positive, n_rows = unpack(total)
        may_split = negative > 0 and positive > 0 and depth != max_depth and n_rows >= 2 * min_leaf

        lowest = entropy(total, table) - MIN_GAIN * (negative + positive)
        best_feature, best_rule, best_has_missing, n_drawn, n_open = -1, 0, False, 0, features.size
        # Where the drawn features offer no split, as in sparse tables, more are drawn.
        while may_split and best_feature < 0 and n_drawn < n_open:
            if n_drawn == n_tries:
                n_open = n_drawn + _put_varied_first(codes, sparse.usual, node_rows, min_leaf, features[n_drawn:])
            first, n_drawn = n_drawn, min(n_drawn + n_tries, n_open)
            for i in range(first, n_drawn):
                random = mix(random)
                j = i + signed((random >> np.uint64(32)) * np.uint64(n_open - i) >> np.uint64(32))
                features[i], features[j] = features[j], features[i]
            if sparse.rows.size and n_rows >= SMALL_NODE:
                drawn = features[first:n_drawn]
                _fill_sparsely(codes, sparse, node_rows, node_tallies, drawn, by_row, histograms, seen)
            else:
                fill_histograms(codes, node_rows, node_tallies, features[first:n_drawn], histograms, seen)
            for slot in range(n_drawn - first):
                feature = signed(features[first + slot])
                n = drain_histogram(histograms, seen, slot, n_rows, n_codes[feature], met, met_tallies)
                tallied = (met, met_tallies, n, total)
                if is_nominal[feature]:
                    splits.order_categories(tallied, category_rates, feature, shares)
                    remaining, rule = split_categories(tallied, min_leaf, table, lowest, rules[n_rules]), n_rules
                elif cuts_at_random:
                    random = mix(random)
                    remaining, rule = split_at_random(tallied, positions, feature, min_leaf, table, random)
                else:
                    remaining, rule = splits.split_numbers(tallied, min_leaf, table)
                if remaining < lowest:
                    lowest, best_feature, best_rule = remaining, feature, rule
                    best_has_missing = met[0] == MISSING
        node = nodes[index]
        if best_feature < 0:
            node.feature, node.rule, node.left = 0, LEAF_RULE, n_leaves
            if n_classes == 2:
                leaves[n_leaves, 0], leaves[n_leaves, 1] = negative, positive
            else:
                for row in node_rows:
                    leaves[n_leaves, labels[row]] += weights[row]
            n_leaves += 1
            continue

        if is_shorter(sparse, best_feature, n_rows):
            spell_out(sparse, best_feature, column)
            n_left, left = partition(column, 0, rules, best_rule, node_rows, node_tallies, spare)
        else:
            n_left, left = partition(codes, best_feature, rules, best_rule, node_rows, node_tallies, spare)
        if is_nominal[best_feature]:
            n_rules += 1
        elif not best_has_missing:
            # With no missing value to learn from, later ones follow most of the rows.
            best_rule = threshold_rule(best_rule, 2 * n_left < n_rows)
        node.feature, node.rule, node.left = best_feature, best_rule, n_nodes
        pending.append((n_nodes + 1, start + n_left, stop, total - left, depth + 1))
        pending.append((n_nodes, start, start + n_left, left, depth + 1))
        n_nodes += 2
    return nodes[:n_nodes].copy(), rules[N_SHARED_RULES:n_rules].copy(), leaves[:n_leaves].copy()
