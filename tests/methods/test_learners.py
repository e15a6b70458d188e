"""The contract that every registered learner keeps."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from rarebird.engine import ThreadEngine
from rarebird.methods import registry
from rarebird.methods.learners.forest import Forest
from rarebird.methods.settings import TrainSettings
from rarebird.model.folder import load_learner, save_learner
from rarebird.storage.location import Location
from tests.support import training_set

IS_NOMINAL = np.array([False, True, False, False])
QUICK = {
    "forest": {"trees": 30},
    "extra_trees": {"trees": 30, "balanced": False},
    "boost": {"rounds": 40, "max_depth": 3, "rate": 0.1},
    "gmm": {"iterations": 2},
    "mlp": {"iterations": 20},
    **{name: {"iterations": 8} for name in ("logistic", "svm", "kernel_svm")},
}
VARIANTS = {name: (name, {}) for name in registry.LEARNERS} | {"global forest": ("forest", {"mode": "global"})}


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
    name, own = variant

    def fit_on(data, n_cores=2):
        settings = TrainSettings(**{name: QUICK.get(name, {}) | own})
        return registry.load(registry.LEARNERS, name).fit(data, settings, ThreadEngine(n_cores, spark), 0)

    return fit_on


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Some blocks hold one class, and some nothing."""
    codes, labels = make_rows(4000, 0)
    homes = np.where(labels, np.arange(4000) % 2, 1 + np.arange(4000) % 2)
    return training_set(tmp_path_factory.mktemp("data"), codes, labels, n_blocks=4, homes=homes, is_nominal=IS_NOMINAL)


@pytest.fixture(scope="module")
def learner(fit, data):
    return fit(data)


def test_it_learns(learner):
    codes, labels = make_rows(3000, 1)
    assert roc_auc_score(labels, log_odds(learner, codes)) > 0.8


def test_it_is_the_same_on_any_number_of_cores_and_after_saving(variant, learner, fit, data, tmp_path):
    save_learner(fit(data, n_cores=5), Location.of(tmp_path))
    loaded, codes = load_learner(variant[0], Location.of(tmp_path)), make_rows(100, 1)[0]
    assert_allclose(softmax(loaded.score(codes), axis=1), softmax(learner.score(codes), axis=1), atol=1e-3)
    if variant[0] not in registry.FROM_MLLIB:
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


def test_it_honours_weights(learner, fit, tmp_path):
    codes, labels = make_rows(4000, 0)
    weights = np.concatenate([np.where(labels, 9, 1), np.zeros(4000, np.int64)])
    with_lies = (np.vstack([codes, codes]), np.r_[labels, labels ^ 1])
    weighted = fit(training_set(tmp_path, *with_lies, weights=weights, is_nominal=IS_NOMINAL))
    fresh, truth = make_rows(2000, 1)
    assert roc_auc_score(truth, log_odds(weighted, fresh)) > 0.75
    assert (log_odds(weighted, fresh) > 0).mean() > (log_odds(learner, fresh) > 0).mean() + 0.02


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
        "import sys; from rarebird.methods.registry import *; [load(LEARNERS, name) for name in LEARNERS];"
        "assert not {'pyspark', 'py4j', 'xgboost'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("n_trees", [3, 7])
def test_every_block_feeds_a_tree_and_every_tree_sees_both_classes(n_trees, tmp_path, engine):
    labels = (np.arange(7000) < 300).astype(np.uint8)
    homes = np.where(labels, 0, np.arange(7000) % 7)
    data = training_set(tmp_path, (1 + homes[:, None]).astype(np.uint8), labels, n_blocks=7, homes=homes)
    gathered = [data.gather(home, [90, 10]) for home in data.homes(n_trees)]
    assert sorted(code for codes, own, _ in gathered for code in np.unique(codes[own == 0])) == list(range(1, 8))
    assert all(len(codes) < 1400 for codes, _, _ in gathered)
    forest = Forest.fit(
        data, TrainSettings(forest={"trees": n_trees, "rows_per_tree": 100, "min_leaf": 100}), engine, 0
    )
    assert forest.leaves.shape == (n_trees, 2)
    assert forest.leaves.all()
