import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rarebird.errors import InputError
from rarebird.methods.learners.aode import Aode
from rarebird.methods.settings import TrainSettings
from tests.support import training_set


def naive_log_odds(codes, labels, weights, row, min_parent_rows=1):
    """AODE from its definition, in exact fractions. Code 0 is missing."""
    n_values = [len(set(column) - {0}) for column in codes.T]
    known = [i for i, code in enumerate(row) if code and code in codes[:, i]]
    has = {i: codes[:, i] == row[i] for i in known}
    parents = [p for p in known if weights[has[p]].sum() >= min_parent_rows]

    def count(rows):
        return int(weights[rows].sum())

    def score(y):
        in_class = labels == y
        m = Fraction(count(in_class), int(in_class.sum()))

        def children(given, but=None):
            return math.prod(
                (count(given & has[i]) + m / n_values[i]) / (count(given & (codes[:, i] > 0)) + m)
                for i in known
                if i != but
            )

        if not parents:
            return (count(in_class) + Fraction(1, 2)) / (int(weights.sum()) + 1) * children(in_class)
        return sum(
            (count(in_class & has[p]) + Fraction(1, 2 * n_values[p]))
            / (count(codes[:, p] > 0) + 1)
            * children(in_class & has[p], but=p)
            for p in parents
        )

    return math.log(score(1) / score(0))


@pytest.mark.parametrize(("most_weight", "min_parent_rows"), [(1, 1), (6, 1), (1, 75), (1, 10_000)])
def test_it_equals_a_naive_twin(most_weight, min_parent_rows, tmp_path, engine):
    rng = np.random.default_rng(most_weight)
    codes = rng.integers([3, 4, 5, 6, 1], size=(300, 5)).astype(np.uint8)
    labels = (rng.random(300) < 0.1 * (1 + codes[:, 1])).astype(np.uint8)
    weights = np.where(labels, rng.integers(1, most_weight + 1, 300), 1)
    data = training_set(tmp_path, codes, labels, weights=weights, n_blocks=3, is_nominal=np.ones(5, bool))
    model = Aode.fit(data, TrainSettings(aode={"min_parent_rows": min_parent_rows}), engine, 0)

    rows = np.vstack([rng.integers(7, size=(40, 5)), np.zeros((1, 5))]).astype(np.uint8)
    expected = [naive_log_odds(codes, labels, weights, row, min_parent_rows) for row in rows]
    assert_allclose(np.diff(model.score(rows)).ravel(), expected, atol=1e-5)


def test_it_does_not_underflow_on_631_features(tmp_path, engine):
    rng = np.random.default_rng(0)
    labels = (np.arange(2200) % 4 == 0).astype(np.uint8)
    codes = np.clip(rng.integers(1, 7, (2200, 631)) + labels[:, None], 1, 6).astype(np.uint8)
    model = Aode.fit(training_set(tmp_path, codes[:2000], labels[:2000]), TrainSettings(), engine, 0)
    scores = model.score(codes[2000:])
    assert (1 / 6) ** 631 == 0  # A plain product would vanish.
    assert np.isfinite(scores).all()
    assert (scores.argmax(axis=1) == labels[2000:]).all()


def test_a_model_too_large_to_hold_is_refused_before_counting(tmp_path, engine):
    codes = np.random.default_rng(0).integers(1, 9, (200, 2000)).astype(np.uint8)
    data = training_set(tmp_path, codes, (np.arange(200) % 2).astype(np.uint8))
    with pytest.raises(InputError, match=r"16,000 feature values.*select\.keep"):
        Aode.fit(data, TrainSettings(), engine, 0)
