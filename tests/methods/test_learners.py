"""The contract that every registered learner keeps."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

from rarebird.engine import ThreadEngine
from rarebird.methods import registry
from rarebird.methods.learners.forest import Forest
from rarebird.methods.settings import TrainSettings
from rarebird.model.folder import load_learner, save_learner
from rarebird.storage.location import Location
from tests.support import training_set

every_learner = pytest.mark.parametrize("name", registry.LEARNERS)
IS_NOMINAL = np.array([False, True, False, False])


def make_rows(n_rows, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers([60, 6, 60, 2], size=(n_rows, 4)).astype(np.uint8)
    logit = codes[:, 0] / 10 + 2 * np.isin(codes[:, 1], [2, 5]) - 7
    return codes, (rng.random(n_rows) < 1 / (1 + np.exp(-logit))).astype(np.uint8)


def log_odds(learner, codes):
    return np.diff(learner.score(codes)).ravel()


def fit(name, data, n_cores=2, **settings):
    with ThreadEngine(n_cores) as engine:
        settings = TrainSettings.model_validate({"forest": {"trees": 30}} | settings)
        return registry.load(registry.LEARNERS, name).fit(data, settings, engine, 0)


@pytest.fixture
def data(tmp_path):
    return training_set(tmp_path, *make_rows(4000, 0), n_blocks=3, is_nominal=IS_NOMINAL)


@every_learner
def test_it_learns(name, data):
    codes, labels = make_rows(3000, 1)
    assert roc_auc_score(labels, log_odds(fit(name, data), codes)) > 0.82


@every_learner
def test_it_is_the_same_on_any_number_of_cores_and_after_saving(name, data, tmp_path):
    save_learner(fit(name, data, n_cores=1), Location.of(tmp_path / "saved"))
    loaded, again = load_learner(name, Location.of(tmp_path / "saved")), fit(name, data, n_cores=5)
    for key, array in again.arrays().items():
        assert array.tobytes() == loaded.arrays()[key].tobytes()


@every_learner
def test_any_codes_score_finitely_and_the_same_alone_as_in_a_batch(name, data):
    learner = fit(name, data)
    codes = np.random.default_rng(0).integers(256, size=(200, 4), dtype=np.uint8)
    codes[0] = 0
    scores = learner.score(codes)
    assert np.isfinite(scores).all()
    assert_array_equal(scores, [learner.score(row[None])[0] for row in codes])
    assert learner.score(codes[:0]).shape == (0, 2)


@every_learner
def test_it_honours_weights(name, tmp_path):
    codes, labels = make_rows(2000, 0)
    lies = labels ^ 1
    weights = np.concatenate([np.where(labels, 9, 1), np.zeros(2000, np.int64)])
    weighted = fit(name, training_set(tmp_path / "a", np.vstack([codes, codes]), np.r_[labels, lies], weights=weights))
    plain = fit(name, training_set(tmp_path / "b", codes, labels))
    fresh, truth = make_rows(2000, 1)
    assert roc_auc_score(truth, log_odds(weighted, fresh)) > 0.75
    assert log_odds(weighted, fresh).mean() > log_odds(plain, fresh).mean() + 0.2


@every_learner
def test_it_copes_with_blocks_that_hold_one_class_or_nothing(name, tmp_path):
    codes, labels = make_rows(2000, 0)
    homes = np.where(labels, 0, 1 + np.arange(2000) % 5)
    learner = fit(name, training_set(tmp_path, codes, labels, n_blocks=8, homes=homes))
    assert roc_auc_score(labels, log_odds(learner, codes)) > 0.8


def test_every_block_feeds_a_tree_and_every_tree_sees_both_classes(tmp_path):
    codes, labels = make_rows(2000, 0)
    data = training_set(tmp_path, codes, labels, n_blocks=7, homes=np.where(labels, 0, np.arange(2000) % 7))
    forest: Forest = fit("forest", data, forest={"trees": 3, "rows_per_tree": 100, "min_leaf": 100})
    assert forest.leaves.shape == (7, 2)
    assert forest.leaves.all()


@every_learner
def test_it_tells_many_classes_apart_though_one_has_a_single_row(name, tmp_path):
    def rows(seed):
        codes = make_rows(4000, seed)[0]
        return codes, (codes[:, 0] // 20 + 3 * (codes[:, 2] > 40)).astype(np.uint8)

    codes, labels = rows(0)
    labels[0] = 6
    learner = fit(name, training_set(tmp_path, codes, labels, n_blocks=3, is_nominal=IS_NOMINAL))
    fresh, truth = rows(1)
    assert learner.score(fresh).shape == (4000, 7)
    assert (learner.score(fresh).argmax(axis=1) == truth).mean() > 0.85
