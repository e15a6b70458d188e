import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from rarebird.methods.calibration import Calibration
from rarebird.methods.metrics import ScoreCounts, best_threshold, measure


def scores_and_labels(seed, decimals):
    rng = np.random.default_rng(seed)
    labels = (rng.random(2000) < 0.05).astype(np.int64)
    return (1 / (1 + np.exp(3 - rng.normal(labels)))).round(decimals), labels


@pytest.mark.parametrize("decimals", [1, 2, 12])
@pytest.mark.parametrize("threshold", [0.0, 0.1, 2.0])
def test_metrics_equal_scikit_learn(decimals, threshold):
    scores, labels = scores_and_labels(decimals, decimals)
    halves = [ScoreCounts.of(scores[i::2], labels[i::2]) for i in (0, 1)]
    measured, flags = measure(ScoreCounts.merged(halves), threshold), scores >= threshold
    tpr, tnr = reference.recall_score(labels, flags), reference.recall_score(labels, flags, pos_label=0)
    tn, fp, fn, tp = reference.confusion_matrix(labels, flags).ravel()
    assert measured.pop("confusion") == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    assert measured == pytest.approx(
        {
            "rows": 2000,
            "positives": labels.sum(),
            "tpr": tpr,
            "tnr": tnr,
            "tpr_x_tnr": tpr * tnr,
            "g_mean": (tpr * tnr) ** 0.5,
            "precision": reference.precision_score(labels, flags, zero_division=0),
            "f1": reference.f1_score(labels, flags),
            "accuracy": reference.accuracy_score(labels, flags),
            "average_precision": reference.average_precision_score(labels, scores),
            "roc_auc": reference.roc_auc_score(labels, scores),
            "mean_probability": scores.mean(),
        }
    )


@pytest.mark.parametrize("order", [1, -1])
def test_a_constant_score_gives_the_positive_rate_in_any_order(order):
    labels = (np.arange(100) < 7).astype(np.int64)[::order]
    measured = measure(ScoreCounts.of(np.full(100, 0.3), labels), 0.5)
    assert (measured["average_precision"], measured["roc_auc"]) == pytest.approx((0.07, 0.5))


@pytest.mark.parametrize("scale", [1, 1e-30])
def test_the_threshold_is_the_best_of_all_distinct_scores_however_tiny(scale):
    scores, labels = scores_and_labels(0, 12)
    scored = ScoreCounts.of(scores * scale, labels)
    fpr, tpr, _ = reference.roc_curve(labels, scores, drop_intermediate=False)
    assert measure(scored, best_threshold(scored))["tpr_x_tnr"] == pytest.approx((tpr * (1 - fpr)).max())


def test_the_threshold_parts_adjacent_floats():
    scored = ScoreCounts.of(np.array([0.5, np.nextafter(0.5, 1)]), np.array([0, 1]))
    assert measure(scored, best_threshold(scored))["tpr_x_tnr"] == 1


def test_calibration_agrees_with_logistic_regression():
    rng = np.random.default_rng(0)
    scores = rng.normal(20, 30, 50_000)
    labels = (rng.random(50_000) < 1 / (1 + np.exp(5 - 0.05 * scores))).astype(np.int64)
    fitted = Calibration.fit(ScoreCounts.of(scores, labels))
    line = LogisticRegression(C=1e9, tol=1e-8).fit(scores[:, None], labels)
    assert (fitted.slope, fitted.intercept) == pytest.approx((line.coef_[0, 0], line.intercept_[0]), rel=0.01)


@pytest.mark.parametrize("scores", [[0.0, 1, 2, 3], [3.0, 2, 1, 0], [1.0, 1, 1, 1]])
def test_calibration_never_reverses_or_saturates(scores):
    fitted = Calibration.fit(ScoreCounts.of(np.array(scores), np.array([0, 0, 0, 1])))
    assert 0 < fitted(np.array(0.0)) < fitted(np.array(3.0)) < 1
