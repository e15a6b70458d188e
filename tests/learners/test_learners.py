"""The contract that every registered learner keeps."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from rarebird.config.methods import LEARNERS
from rarebird.config.training import TrainSettings
from rarebird.engine import ThreadEngine
from rarebird.engine.base import even_ranges
from rarebird.io.location import Location
from rarebird.learners.trees.forest import Forest
from tests.support import training_set

IS_NOMINAL = np.array([False, True, False, False])
QUICK = {
    "forest": {"trees": 30},
    "extra_trees": {"trees": 30},
    "boost": {"rounds": 40, "max_depth": 3, "rate": 0.1},
    "gmm": {"iterations": 2},
    "mlp": {"iterations": 20},
    **{name: {"iterations": 8} for name in ("logistic", "svm", "kernel_svm")},
}
VARIANTS = {name: (name, {}) for name in LEARNERS} | {
    "global forest": ("forest", {"mode": "global"}),
    "unbalanced extra_trees": ("extra_trees", {"balanced": False}),
}


def make_rows(n_rows, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers([60, 6, 60, 2], size=(n_rows, 4)).astype(np.uint8)
    logit = codes[:, 0] / 10 + 2 * np.isin(codes[:, 1], [2, 5]) - 7
    return codes, (rng.random(n_rows) < 1 / (1 + np.exp(-logit))).astype(np.uint8)


def log_odds(learner, codes):
    return np.diff(learner.score(codes)).ravel()


@pytest.fixture(scope="module", params=VARIANTS)
def variant(request):
    return VARIANTS[request.param]


@pytest.fixture(scope="module")
def fit(variant, spark):
    name, each = variant

    def fit_on(data, n_cores=2):
        settings = LEARNERS.load(name).Settings(**QUICK.get(name, {}) | each)
        return LEARNERS.load(name).fit(data, settings, ThreadEngine(n_cores, spark), 0)

    return fit_on


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Some blocks hold one class, and some nothing."""
    codes, labels = make_rows(4000, 0)
    partitions = np.where(labels, np.arange(4000) % 2, 1 + np.arange(4000) % 2)
    return training_set(
        tmp_path_factory.mktemp("data"), codes, labels, n_blocks=4, partitions=partitions, is_nominal=IS_NOMINAL
    )


@pytest.fixture(scope="module")
def learner(fit, data):
    return fit(data)


def test_it_learns(learner):
    codes, labels = make_rows(3000, 1)
    assert roc_auc_score(labels, log_odds(learner, codes)) > 0.8


def test_it_is_the_same_on_any_number_of_cores_and_after_saving(variant, learner, fit, data, tmp_path):
    fit(data, n_cores=5).save(Location.of(tmp_path))
    loaded, codes = LEARNERS.load(variant[0]).load(Location.of(tmp_path)), make_rows(100, 1)[0]
    assert_allclose(softmax(loaded.score(codes), axis=1), softmax(learner.score(codes), axis=1), atol=1e-3)
    if not learner.needs_spark(learner.Settings()):
        for key, array in learner.arrays().items():
            assert array.tobytes() == loaded.arrays()[key].tobytes()


def test_any_codes_score_finitely_and_the_same_alone_as_in_a_batch(learner):
    codes = np.random.default_rng(0).integers(256, size=(200, 4), dtype=np.uint8)
    codes[0] = 0
    scores = learner.score(codes)
    assert np.isfinite(scores).all()
    assert_array_equal(scores, [learner.score(row[None])[0] for row in codes])
    assert learner.score(codes[:0]).shape == (0, 2)


def test_its_scores_without_a_column_are_those_of_the_changed_rows(learner):
    codes, typical, columns = make_rows(50, 1)[0], np.array([30, 2, 0, 1], np.uint8), np.array([0, 1, 0, 2])
    changed = [learner.score(np.where(columns == column, typical, codes)) for column in range(3)]
    assert_allclose(learner.scores_without_each(codes, typical, columns), np.stack(changed, axis=1), atol=1e-6)


def test_within_a_class_a_heavier_row_counts_for_more(fit, tmp_path):
    """Unweighted, the feature says nothing. Each class weighs as much as before, so balancing cannot hide it."""
    rng = np.random.default_rng(0)
    codes, labels = rng.integers(1, [60, 6, 60, 3], size=(4000, 4)).astype(np.uint8), rng.integers(2, size=4000)
    weights = np.where((codes[:, 0] > 30) == labels, 9, 1)
    weighted = fit(training_set(tmp_path, codes, labels.astype(np.uint8), weights=weights, is_nominal=IS_NOMINAL))
    fresh = rng.integers(1, [60, 6, 60, 3], size=(1000, 4)).astype(np.uint8)
    assert roc_auc_score(fresh[:, 0] > 30, log_odds(weighted, fresh)) > 0.7


def test_it_leaves_out_rows_of_no_weight_and_follows_the_classes_weights(variant, learner, fit, tmp_path):
    codes, labels = make_rows(4000, 0)
    weights = np.concatenate([np.where(labels, 9, 1), np.zeros(4000, np.int64)])
    with_lies = (np.vstack([codes, codes]), np.r_[labels, labels ^ 1])
    weighted = fit(training_set(tmp_path, *with_lies, weights=weights, is_nominal=IS_NOMINAL))
    fresh, truth = make_rows(2000, 1)
    assert roc_auc_score(truth, log_odds(weighted, fresh)) > 0.75
    more_flagged = (log_odds(weighted, fresh) > 0).mean() - (log_odds(learner, fresh) > 0).mean()
    is_balanced = getattr(learner.Settings(**variant[1]), "balanced", False)  # It draws the classes evenly.
    assert abs(more_flagged) < 0.05 if is_balanced else more_flagged > 0.02


def test_it_tells_many_classes_apart_though_one_has_a_single_row(fit, tmp_path):
    def rows(seed):
        codes = make_rows(3000, seed)[0]
        return codes, np.where(codes[:, 1] > 2, 0, 1 + (codes[:, 2] > 37)).astype(np.uint8)

    codes, labels = rows(0)
    labels[0] = 3
    scores, truth = (
        fit(training_set(tmp_path, codes, labels, n_blocks=3, is_nominal=IS_NOMINAL)).score(rows(1)[0]),
        rows(1)[1],
    )
    assert scores.shape == (3000, 4)
    assert (scores.argmax(axis=1) == truth).mean() > 0.85


def test_no_learner_needs_a_library_or_java_to_score():
    program = (
        "import sys; from rarebird.config.methods import LEARNERS; list(map(LEARNERS.load, LEARNERS));"
        "assert not {'pyspark', 'py4j', 'xgboost'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("n_trees", [3, 7])
def test_every_block_feeds_a_tree_and_every_tree_sees_both_classes(n_trees, tmp_path, engine):
    labels = (np.arange(7000) < 300).astype(np.uint8)
    partitions = np.where(labels, 0, np.arange(7000) % 7)
    data = training_set(tmp_path, (1 + partitions[:, None]).astype(np.uint8), labels, n_blocks=7, partitions=partitions)
    gathered = [data.gather(partition, [90, 10]) for partition in even_ranges(7, n_trees)]
    assert sorted(code for codes, each, _ in gathered for code in np.unique(codes[each == 0])) == list(range(1, 8))
    assert all(len(codes) < 1400 for codes, _, _ in gathered)
    forest = Forest.fit(
        data, TrainSettings(forest={"trees": n_trees, "rows_per_tree": 100, "min_leaf": 100}).forest, engine, 0
    )
    assert forest.leaves.shape == (n_trees, 2)
    assert forest.leaves.all()
