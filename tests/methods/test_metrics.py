import itertools

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from scipy.special import softmax
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from rarebird.methods.calibration import Calibration
from rarebird.methods.decision import Threshold, WeightedChoice, fit_decision
from rarebird.methods.metrics import ScoreCounts, best_threshold
from rarebird.methods.scored_rows import ScoredRows


def as_they_are(scores):
    return scores


def scored(scores, labels):
    return ScoredRows.of(np.column_stack([np.zeros(len(scores)), scores]), labels)


def measure(rows, threshold):
    return Threshold(as_they_are, threshold).measure(rows)


def at_best_threshold(rows, goal="tpr_x_tnr"):
    return measure(rows, best_threshold(ScoreCounts.of(rows.scores, rows.counts, 1), goal))[goal]


def scores_and_labels(seed, decimals):
    rng = np.random.default_rng(seed)
    labels = (rng.random(2000) < 0.05).astype(np.int64)
    return (1 / (1 + np.exp(3 - rng.normal(labels)))).round(decimals), labels


@pytest.mark.parametrize("decimals", [1, 2, 12])
@pytest.mark.parametrize("threshold", [0.0, 0.1, 2.0])
def test_metrics_equal_scikit_learn(decimals, threshold):
    scores, labels = scores_and_labels(decimals, decimals)
    halves = [scored(scores[i::2], labels[i::2]) for i in (0, 1)]
    measured, flags = measure(ScoredRows.merged(halves), threshold), scores >= threshold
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
    measured = measure(scored(np.full(100, 0.3), labels), 0.5)
    assert (measured["average_precision"], measured["roc_auc"]) == pytest.approx((0.07, 0.5))


@pytest.mark.parametrize("scale", [1, 1e-30])
def test_the_threshold_is_the_best_of_all_distinct_scores_however_tiny(scale):
    scores, labels = scores_and_labels(0, 12)
    fpr, tpr, _ = reference.roc_curve(labels, scores, drop_intermediate=False)
    assert at_best_threshold(scored(scores * scale, labels)) == pytest.approx((tpr * (1 - fpr)).max())


def test_the_threshold_parts_adjacent_floats():
    assert at_best_threshold(scored([0.5, np.nextafter(0.5, 1)], np.array([0, 1]))) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_the_most_accurate_threshold_may_flag_nothing(sign):
    scores, labels = scores_and_labels(0, 3)
    scores = scores if sign == 1 else 1 - scores
    best = max(((scores >= cut) == labels).mean() for cut in [*scores, 2])
    assert at_best_threshold(scored(scores, labels), "accuracy") == pytest.approx(best)


def test_calibration_agrees_with_logistic_regression():
    rng = np.random.default_rng(0)
    scores = rng.normal(20, 30, 50_000)
    labels = (rng.random(50_000) < 1 / (1 + np.exp(5 - 0.05 * scores))).astype(np.int64)
    fitted = Calibration.fit(scored(scores, labels))
    line = LogisticRegression(C=1e9, tol=1e-8).fit(scores[:, None], labels)
    assert (fitted.slope, fitted.intercepts[1]) == pytest.approx((line.coef_[0, 0], line.intercept_[0]), rel=0.01)


@pytest.mark.parametrize("scores", [[0.0, 1, 2, 3], [3.0, 2, 1, 0], [1.0, 1, 1, 1]])
def test_calibration_never_reverses_or_saturates(scores):
    fitted = Calibration.fit(scored(np.array(scores), np.array([0, 0, 0, 1])))
    assert 0 < fitted(np.array([[0, 0.0]]))[0, 1] < fitted(np.array([[0, 3.0]]))[0, 1] < 1


def many_classes(seed, n_rows=20_000):
    """True probabilities, and labels drawn from them. The last class never occurs."""
    rng = np.random.default_rng(seed)
    probabilities = softmax(1.5 * rng.standard_normal((n_rows, 5)) + [3, 2, 0, -2, -40], axis=1)
    return probabilities, (probabilities.cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1)


def test_calibration_undoes_a_wrong_temperature_and_wrong_priors():
    probabilities, labels = many_classes(0)
    scores = 7 * np.log(np.maximum(probabilities, 1e-6)) + [0, 5, 20, 30, 10]
    assert np.abs(Calibration.fit(ScoredRows.of(scores, labels))(scores) - probabilities).mean() < 0.003


def test_metrics_of_many_classes_equal_scikit_learn():
    (probabilities, labels), weights = many_classes(0), [1, 2, 5, 20, 1]
    measured = WeightedChoice(as_they_are, weights).measure(ScoredRows.of(probabilities, labels))
    predicted, truth = (probabilities * weights).argmax(axis=1), np.eye(4)[labels]
    assert measured["confusion"] == reference.confusion_matrix(labels, predicted, labels=range(5)).tolist()
    assert measured["classes"][4] is None
    assert [own["precision"] for own in measured["classes"][:4]] == pytest.approx(
        reference.precision_score(labels, predicted, average=None)
    )
    expected = {
        "accuracy": reference.accuracy_score(labels, predicted),
        "g_mean": geometric_mean_score(labels, predicted),
        "tpr": reference.balanced_accuracy_score(labels, predicted),
        "f1": reference.f1_score(labels, predicted, average="macro"),
        "roc_auc": reference.roc_auc_score(truth, probabilities[:, :4]),
        "average_precision": reference.average_precision_score(truth, probabilities[:, :4]),
    }
    assert {key: measured[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("goal", ["g_mean", "accuracy"])
def test_no_change_to_one_class_s_weight_does_better(goal):
    probabilities, labels = many_classes(1, 4000)
    rows = ScoredRows.of(np.log(probabilities), labels)
    tuned = fit_decision(rows, goal)
    for label, factor in itertools.product(range(4), np.geomspace(0.1, 10, 12)):
        weights = np.where(np.arange(5) == label, factor, 1) * tuned.weights
        assert WeightedChoice(tuned.calibration, weights).measure(rows)[goal] <= tuned.measure(rows)[goal] + 0.001
