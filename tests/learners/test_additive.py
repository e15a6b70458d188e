import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier

from rarebird.config.training import TrainSettings
from rarebird.kernels.additive import tally_slopes
from rarebird.learners.additive import Additive
from rarebird.learners.trees.forest import ExtraTrees, Forest
from tests.support import training_set


def test_slopes_equal_their_definition():
    rng = np.random.default_rng(0)
    codes, logits, weights = rng.integers(9, size=500, dtype=np.uint8), rng.normal(size=500), rng.random(500)
    labels, p = rng.random(500) < 0.3, expit(logits)
    expected = [np.bincount(codes, weights * each, 256) for each in (labels - p, p * (1 - p))]
    assert_allclose(tally_slopes(codes, np.exp(logits), labels, weights).T, expected, atol=1e-9)


def test_it_recovers_a_line_a_bend_a_category_and_a_pair_and_flattens_noise(tmp_path, engine):
    rng = np.random.default_rng(0)
    codes = rng.integers(1, [41, 41, 5, 41, 41, 41], size=(120_000, 6)).astype(np.uint8)
    x = (codes - 20.5) / 20
    truth = x[:, 0] + 1.5 * abs(x[:, 1]) + (codes[:, 2] == 3) + 0.6 * np.sign(x[:, 3] * x[:, 4]) - 5
    labels = (rng.random(truth.size) < expit(truth)).astype(np.uint8)
    data = training_set(tmp_path, codes, labels, n_blocks=3, is_nominal=np.arange(6) == 2)
    model = Additive.fit(data, Additive.Settings(), engine, 0)
    assert [3, 4] in model.pairs.tolist()
    assert abs(model.score(codes)[:, 1] - truth).mean() < 0.12
    assert np.ptp(model.singles[1, 5, 1:41]) < 0.15


def test_extra_trees_give_scikit_learn_s_shares(tmp_path, engine):
    rng = np.random.default_rng(0)
    codes, fresh = rng.integers(1, 200, size=(2, 400, 3), dtype=np.uint8)
    labels = (rng.random(400) < expit((codes[:, 0] - 120.0) / 20)).astype(np.uint8)
    each = {"trees": 1000, "balanced": False, "min_leaf": 1, "features_per_split": 1}
    ours = ExtraTrees.fit(training_set(tmp_path, codes, labels), TrainSettings(extra_trees=each).extra_trees, engine, 0)
    theirs = ExtraTreesClassifier(1000, max_features=1, bootstrap=True, random_state=0).fit(codes, labels)
    assert abs(ours.shares(fresh) - theirs.predict_proba(fresh)).mean() < 0.02


def test_a_balanced_tree_draws_as_many_rows_of_each_class(tmp_path, engine):
    data = training_set(tmp_path, np.ones((1000, 1), np.uint8), (np.arange(1000) < 20).astype(np.uint8))
    assert (
        Forest.fit(data, TrainSettings(forest={"balanced": True, "trees": 3}).forest, engine, 0).leaves == 0.5
    ).all()
