import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, xlogy
from scipy.stats import chisquare
from sklearn.metrics import roc_auc_score

from rarebird.kernels.binning import count_codes
from rarebird.kernels.trees.growing import Growth, TreeFeatures, TreeRows, draw_rows, grow_tree
from rarebird.kernels.trees.rules import LEAF_RULE, shared_rules
from rarebird.kernels.trees.sparse_columns import find_sparse_columns
from rarebird.kernels.trees.splits import category_target_rates, entropy_table
from rarebird.learners.trees.forest import Forest


def grow(codes, labels, weights, is_nominal, *, max_depth=-1, min_leaf=1, n_tries=None, seed=0, sparse=None):
    n_classes, n_codes = int(labels.max()) + 1, codes.max(axis=0).astype(np.int64) + 1
    rows = TreeRows(codes, sparse or find_sparse_columns(codes), labels, n_classes)
    rates = category_target_rates(n_classes, np.array(is_nominal), lambda: count_codes(codes, labels, n_classes))
    features = TreeFeatures(n_codes, np.array(is_nominal), rates, np.empty((0, 256), np.float32))
    growth, tables = (
        Growth(n_tries or codes.shape[1], max_depth, min_leaf),
        (shared_rules(), entropy_table(weights.sum())),
    )
    nodes, rules, leaves = grow_tree(rows, weights, features, growth, tables, np.uint64(seed))
    return nodes, rules, leaves / leaves.sum(axis=1, keepdims=True)


def right_codes(forest, node):
    return np.unpackbits(forest.rules[node["rule"]].view(np.uint8), bitorder="little").astype(bool)


def naive_entropy(labels, weights):
    shares = np.bincount(labels, weights, 2)
    return -xlogy(shares, shares / max(1, shares.sum())).sum()


def naive_best_entropy(codes, labels, weights, min_leaf):
    """Try every threshold, with missing values on either side."""
    lowest = np.inf
    for column, cut, missing_right in itertools.product(codes.T, np.unique(codes), (False, True)):
        right = np.where(column == 0, missing_right, column > cut)
        if min(right.sum(), (~right).sum()) >= min_leaf:
            sides = (naive_entropy(labels[side], weights[side]) for side in (right, ~right))
            lowest = min(lowest, sum(sides))
    return lowest


@pytest.mark.parametrize(("seed", "min_leaf", "highest"), [(0, 1, 6), (1, 5, 6), (2, 12, 255)])
def test_every_node_takes_the_best_split_and_every_leaf_its_share(seed, min_leaf, highest):
    rng = np.random.default_rng(seed)
    codes = rng.integers(highest + 1, size=(250, 3), dtype=np.uint8)
    codes[rng.random(codes.shape) < 0.1] = 0
    labels = (rng.random(250) < 0.1 + 0.6 * codes[:, 0] / highest).astype(np.uint8)
    weights = rng.integers(1, 5, 250)
    forest = Forest.of([grow(codes, labels, weights, [False] * 3, min_leaf=min_leaf)])

    pending = [(0, np.arange(250))]
    while pending:
        index, rows = pending.pop()
        node = forest.nodes[index]
        best = naive_best_entropy(codes[rows], labels[rows], weights[rows], min_leaf)
        if node["rule"] == LEAF_RULE:
            assert forest.leaves[node["left"], 1] == pytest.approx(np.average(labels[rows], weights=weights[rows]))
            assert best > naive_entropy(labels[rows], weights[rows]) - 1e-3
            continue
        right = right_codes(forest, node)[codes[rows, node["feature"]]]
        sides = (rows[~right], rows[right])
        assert sum(naive_entropy(labels[side], weights[side]) for side in sides) == pytest.approx(best)
        pending += [(node["left"] + i, side) for i, side in enumerate(sides)]
    assert len(forest.nodes) > 10


def test_one_split_finds_a_scattered_set_of_categories_and_missing():
    codes = np.random.default_rng(0).integers(200, size=(4000, 1), dtype=np.uint8)
    labels = (codes[:, 0] % 7 == 0).astype(np.uint8)
    forest = Forest.of([grow(codes, labels, np.ones(4000, np.int64), [True], max_depth=1)])
    assert_allclose(forest.shares(codes)[:, 1], labels)
    assert forest.score(np.array([[230]], np.uint8)).argmax() == 0  # An unseen category follows most rows.


def test_columns_of_many_meaningless_categories_do_not_drown_one_that_matters():
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(1, 200, size=(40_000, 8), dtype=np.uint8), rng.normal(0, 1, 200)
    labels = (rng.random(40_000) < expit(effects[codes[:, 0]] - 3)).astype(np.uint8)
    trees = [
        grow(
            codes[::2].copy(), labels[::2].copy(), rng.poisson(1, 20_000), [True] * 8, min_leaf=50, n_tries=3, seed=seed
        )
        for seed in range(20)
    ]
    reached = roc_auc_score(labels[1::2], Forest.of(trees).shares(codes[1::2])[:, 1])
    assert reached > roc_auc_score(labels[1::2], effects[codes[1::2, 0]]) - 0.1


@pytest.mark.parametrize("min_leaf", [1, 8])
def test_a_sparse_tree_stops_only_where_no_feature_can_split(min_leaf):
    rng = np.random.default_rng(min_leaf)
    codes = np.where(rng.random((400, 40)) < 0.04, rng.integers(4, size=(400, 40)), 1).astype(np.uint8)
    labels, weights = rng.integers(2, size=400, dtype=np.uint8), np.ones(400, np.int64)
    nodes, rules, leaves = grow(codes, labels, weights, [False] * 40, min_leaf=min_leaf, n_tries=2)
    numbered = Forest.of([(nodes, rules, np.eye(len(leaves), dtype=np.float32))])
    for is_in in numbered.shares(codes).T == 1:
        best = naive_best_entropy(codes[is_in], labels[is_in], weights[is_in], min_leaf)
        assert best > naive_entropy(labels[is_in], weights[is_in]) - 1e-3


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_lists_of_a_sparse_column_s_exceptions_change_no_tree(n_classes, seed):
    rng = np.random.default_rng(seed)
    filled, usual = rng.choice([0, 0.002, 0.03, 0.08, 0.6], 30), rng.integers(5, size=30)
    codes = np.where(rng.random((3000, 30)) < filled, rng.integers(20, size=(3000, 30)), usual).astype(np.uint8)
    sparse = find_sparse_columns(codes)
    assert sparse.rows.size == (codes != usual)[:, filled < 0.1].sum()
    rows = (codes, rng.integers(n_classes, size=3000, dtype=np.uint8), rng.poisson(1, 3000), rng.random(30) < 0.3)
    unlisted = sparse._replace(starts=0 * sparse.starts, rows=sparse.rows[:0])
    listed, plain = (grow(*rows, n_tries=6, seed=seed, sparse=each) for each in (sparse, unlisted))
    assert [array.tobytes() for array in listed] == [array.tobytes() for array in plain]


def test_a_missing_value_never_met_in_training_follows_most_rows():
    codes = np.repeat(np.array([[1], [2]], np.uint8), [10, 90], axis=0)
    forest = Forest.of([grow(codes, (codes[:, 0] == 1).astype(np.uint8), np.ones(100, np.int64), [False])])
    assert forest.score(np.array([[0]], np.uint8)).argmax() == 0


def test_constant_features_do_not_stop_a_tree():
    codes = np.ones((100, 50), np.uint8)
    codes[:10, 37] = 2
    nodes, *_ = grow(codes, codes[:, 37] - 1, np.ones(100, np.int64), [False] * 50, n_tries=1)
    assert nodes["feature"][0] == 37


def test_walking_a_forest_equals_walking_each_tree_row_by_row():
    rng = np.random.default_rng(0)
    codes = rng.integers(9, size=(4200, 4), dtype=np.uint8)
    labels = rng.integers(3, size=4200, dtype=np.uint8)
    kinds = [True, False, True, False]
    trees = [grow(codes, labels, rng.poisson(0.1, 4200), kinds, n_tries=2, seed=seed) for seed in range(3)]

    def walk(tree, row):
        node = tree.nodes[0]
        while node["rule"] != LEAF_RULE:
            node = tree.nodes[node["left"] + right_codes(tree, node)[row[node["feature"]]]]
        return tree.leaves[node["left"]]

    alone, forest = [Forest.of([tree]) for tree in trees], Forest.of(trees)
    expected = [np.mean([walk(tree, row) for tree in alone], axis=0) for row in codes[-300:]]
    assert_allclose(forest.shares(codes)[-300:], expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_full_tree_fits_many_classes_exactly(seed):
    rng = np.random.default_rng(seed)
    codes = np.column_stack([rng.permutation(250) + 1, rng.integers(1, 9, 250)]).astype(np.uint8)
    labels = rng.integers(7, size=250, dtype=np.uint8)
    forest = Forest.of([grow(codes, labels, rng.integers(1, 4, 250), [False, True], seed=seed)])
    assert_allclose(forest.shares(codes), np.eye(7)[labels])


def test_rows_are_drawn_in_proportion_to_their_weights():
    weights = np.array([0, 1, 5, 0, 2, 12, 0])
    times = draw_rows(weights, 50_000, np.uint64(1))
    assert times.sum() == 50_000
    assert not times[weights == 0].any()
    assert chisquare(times[weights > 0], weights[weights > 0] * 2500).pvalue > 0.01


@pytest.mark.parametrize("max_depth", [1, 5, 30])
@pytest.mark.parametrize("has_categories", [False, True])
def test_a_row_gets_the_same_leaves_in_any_batch_and_as_its_rules_say(max_depth, has_categories):
    rng = np.random.default_rng(max_depth)
    codes = rng.integers([256, 9, 70, 3], size=(5000, 4)).astype(np.uint8)
    labels, is_nominal = (rng.random(5000) < 0.3).astype(np.uint8), [False, has_categories, has_categories, False]
    forest = Forest.of(
        [
            grow(codes, labels, np.ones(5000, np.int64), is_nominal, max_depth=max_depth, n_tries=1, seed=seed)
            for seed in range(12)
        ]
    )
    fresh = np.vstack([codes, rng.integers(256, size=(500, 4), dtype=np.uint8)])
    assert (forest.shares(fresh) == np.vstack([forest.shares(few) for few in np.split(fresh, 100)])).all()
    for row in fresh[-30:]:
        ends = []
        for root in forest.roots:
            node = forest.nodes[root]
            while node["rule"] != LEAF_RULE:
                node = forest.nodes[node["left"] + right_codes(forest, node)[row[node["feature"]]]]
            ends.append(forest.leaves[node["left"]])
        assert_allclose(forest.shares(row[None])[0], np.mean(ends, axis=0), rtol=1e-6)
