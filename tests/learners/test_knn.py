import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import norm

from rarebird.config.training import TrainSettings
from rarebird.errors import InputError
from rarebird.kernels.neighbours.scaling import as_points
from rarebird.learners import knn
from tests.support import training_set


@pytest.mark.parametrize("vote", ["plain", "gaussian_sum", "gaussian_product"])
@pytest.mark.parametrize("by_tree", [False, True])
def test_each_vote_equals_a_naive_twin(vote, by_tree, tmp_path, engine, monkeypatch):
    if by_tree:
        monkeypatch.setattr(knn, "_FEWEST_TREE_ROWS", 0)
        monkeypatch.setattr(knn, "_ROWS_PER_ORTHANT", 0)
    rng = np.random.default_rng(0)
    codes, fresh = np.split(rng.integers(1, 255, (350, 5), np.uint8), [300])
    labels, weights = rng.integers(3, size=300, dtype=np.uint8), rng.integers(1, 4, 300)
    data = training_set(tmp_path, codes, labels, weights=weights, n_blocks=2)
    learner = knn.Knn.fit(data, TrainSettings(knn={"neighbours": 7, "vote": vote, "bandwidth": 2}).knn, engine, 0)

    points, rows = as_points(codes, data.positions), as_points(fresh, data.positions)
    neighbours = cdist(rows, points).argsort(axis=1)[:, :7]
    kernels = norm.pdf((rows[:, None] - points[neighbours]) / (2 * points.std(axis=0) * 300 ** (-1 / 9)))
    by_vote = {"plain": 1, "gaussian_sum": kernels.sum(axis=2), "gaussian_product": kernels.prod(axis=2)}
    votes = ((by_vote[vote] * weights[neighbours])[..., None] * np.eye(3)[labels[neighbours]]).sum(axis=1)
    assert_allclose(np.exp(learner.score(fresh)) - 0.5 / 7, votes / votes.sum(axis=1, keepdims=True), atol=1e-5)
    assert ("_tree" in vars(learner)) == by_tree


def test_a_table_too_large_to_keep_is_refused(tmp_path, engine, monkeypatch):
    monkeypatch.setattr(knn, "_MOST_CELLS", 99)
    data = training_set(tmp_path, np.ones((50, 2), np.uint8), np.arange(50, dtype=np.uint8) % 2)
    with pytest.raises(InputError, match=r"50 rows of 2 features.*rus, eus or prototypes"):
        knn.Knn.fit(data, knn.Knn.Settings(), engine, 0)


def test_the_tree_breaks_ties_as_the_full_search_does(tmp_path, engine, monkeypatch):
    rng = np.random.default_rng(0)
    codes, labels = rng.integers(1, 6, (2000, 3), np.uint8), (rng.random(2000) < 0.1).astype(np.uint8)
    learner = knn.Knn.fit(training_set(tmp_path, codes, labels), TrainSettings(knn={"neighbours": 9}).knn, engine, 0)
    in_full = learner.score(codes)
    monkeypatch.setattr(knn, "_FEWEST_TREE_ROWS", 0)
    monkeypatch.setattr(knn, "_ROWS_PER_ORTHANT", 0)
    assert_allclose(learner.score(codes), in_full)
