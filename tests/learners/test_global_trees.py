import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare, poisson
from sklearn.tree import DecisionTreeClassifier

from rarebird.config.training import TrainSettings
from rarebird.engine import ThreadEngine
from rarebird.kernels.trees.growing import Growth
from rarebird.kernels.trees.histograms import bootstrap
from rarebird.learners.trees import level_growth
from rarebird.learners.trees.forest import DecisionTree, Forest, TreeBuilder
from tests.support import training_set

IS_NOMINAL = np.array([False, True, False, False, True])


def make_rows(n_classes=2, lowest=0):
    rng = np.random.default_rng(0)
    codes = rng.integers(lowest, [200, 9, 30, 3, 100], size=(3000, 5), dtype=np.uint8)
    signal = codes[:, 0] / 200 + codes[:, 1] % 3 / 2 + (codes[:, 2] == 0) + rng.normal(0, 0.4, 3000)
    return codes, np.digitize(signal, np.linspace(0.5, 1.5, n_classes)[1:]).astype(np.uint8), rng.integers(0, 40, 3000)


def fit(learner, data, n_cores=2, **settings):
    with ThreadEngine(n_cores) as engine:
        return learner.fit(data, TrainSettings(**settings).of(*settings), engine, 0)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("n_trees", [1, 12])
def test_the_forest_is_the_same_for_any_blocks_cores_and_size_of_pass(n_classes, n_trees, tmp_path, monkeypatch):
    codes, labels, weights = make_rows(n_classes)
    forests = []
    for n_blocks, n_cores, most_histograms in ((1, 1, 40_000), (7, 3, 40_000), (2, 2, 100)):
        monkeypatch.setattr(level_growth, "_MOST_HISTOGRAMS", most_histograms)
        data = training_set(
            tmp_path / str(n_blocks), codes, labels, weights=weights, n_blocks=n_blocks, is_nominal=IS_NOMINAL
        )
        forest = fit(Forest, data, n_cores, forest={"mode": "global", "trees": n_trees})
        forests.append([array.tobytes() for array in forest.arrays().values()])
    assert forests[0] == forests[1] == forests[2]
    assert len(forest.nodes) > 200 * n_trees


@pytest.mark.parametrize("scale", [1, 20_000], ids=["light", "too heavy for a tally"])
def test_a_tree_grown_by_levels_equals_one_grown_depth_first(scale, tmp_path):
    codes, labels, weights = make_rows()
    data = training_set(tmp_path, codes, labels, weights=weights * scale, n_blocks=4, is_nominal=IS_NOMINAL)
    by_levels = fit(DecisionTree, data, tree={"max_depth": 4, "min_leaf": 30 if scale == 1 else 1})
    builder = TreeBuilder(data, codes, labels, weights, weights.sum())
    nodes, rules, leaves = builder.grow(weights, Growth(5, 4, 30 if scale == 1 else 1), np.uint64(0))
    depth_first = Forest.of([(nodes, rules, leaves / leaves.sum(axis=1, keepdims=True))])
    fresh = np.random.default_rng(1).integers(200, size=(500, 5), dtype=np.uint8) if scale == 1 else codes[weights > 0]
    assert np.isclose(by_levels.shares(fresh), depth_first.shares(fresh)).mean() > (0.9999 if scale == 1 else 0.98)


def test_a_tree_on_numbers_equals_scikit_learn_s(tmp_path):
    codes, labels, weights = make_rows(lowest=1)
    tree = fit(
        DecisionTree, training_set(tmp_path, codes, labels, weights=weights + 1), tree={"max_depth": 5, "min_leaf": 20}
    )
    reference = DecisionTreeClassifier(criterion="entropy", max_depth=5, min_samples_leaf=20).fit(
        codes, labels, weights + 1
    )
    assert_allclose(tree.shares(codes), reference.predict_proba(codes), atol=1e-6)


def test_a_full_tree_fits_many_classes_and_constant_features_do_not_stop_a_forest(tmp_path):
    codes = np.ones((250, 30), np.uint8)
    codes[:, 17] = np.arange(1, 251)
    labels = np.random.default_rng(0).integers(6, size=250, dtype=np.uint8)
    data = training_set(tmp_path, codes, labels)
    assert_array_equal(
        fit(DecisionTree, data, tree={"min_leaf": 1, "max_depth": None}).shares(codes), np.eye(6)[labels]
    )
    forest = fit(Forest, data, forest={"mode": "global", "trees": 5, "features_per_split": 4, "max_depth": 1})
    assert (forest.nodes["feature"][forest.roots] == 17).all()


def test_the_bootstrap_is_poisson():
    times = bootstrap(np.arange(100_000, dtype=np.uint64), np.full(100_000, 3), np.uint64(0)) // 3
    assert (
        chisquare(np.bincount(np.minimum(times, 5)), 1e5 * np.append(poisson.pmf(range(5), 1), poisson.sf(4, 1))).pvalue
        > 0.01
    )
