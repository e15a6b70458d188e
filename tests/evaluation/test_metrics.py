import itertools

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from scipy.special import softmax
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from rarebird.config.training import DecideSettings
from rarebird.evaluation.blend import Blend
from rarebird.evaluation.clusters import of_units
from rarebird.evaluation.decision import Threshold, WeightedChoice, best_threshold, fit_decision
from rarebird.evaluation.intervals import Uncertainty
from rarebird.evaluation.metrics import ScoreCounts, f_beta, operating_points, reliability


def scored(scores, labels):
    return np.column_stack([np.zeros(len(scores)), scores]), np.eye(2)[labels]


def measure(rows, threshold):
    return Threshold(threshold=threshold).measure(*rows).model_dump()


def tuned(rows, **goal):
    return measure(rows, best_threshold(ScoreCounts.of(*rows, 1), DecideSettings(**goal)))


def calibrated(seed, n_rows):
    rng = np.random.default_rng(seed)
    probabilities = 1 / (1 + np.exp(4 - 1.5 * rng.standard_normal(n_rows)))
    return probabilities, (rng.random(n_rows) < probabilities).astype(np.int64)


def scores_and_labels(seed, decimals):
    rng = np.random.default_rng(seed)
    labels = (rng.random(2000) < 0.05).astype(np.int64)
    return (1 / (1 + np.exp(3 - rng.normal(labels)))).round(decimals), labels


@pytest.mark.parametrize("decimals", [1, 2, 12])
@pytest.mark.parametrize("threshold", [0.0, 0.1, 2.0])
def test_metrics_equal_scikit_learn(decimals, threshold):
    scores, labels = scores_and_labels(decimals, decimals)
    measured, flags = measure(scored(scores, labels), threshold), scores >= threshold
    tpr, tnr = reference.recall_score(labels, flags), reference.recall_score(labels, flags, pos_label=0)
    tn, fp, fn, tp = reference.confusion_matrix(labels, flags).ravel()
    assert measured.pop("confusion") == {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    assert measured == pytest.approx(
        {
            "rows": 2000,
            "positives": labels.sum(),
            "alerts": flags.sum(),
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
def test_a_floor_is_tried_at_every_distinct_score_however_tiny(scale):
    scores, labels = scores_and_labels(0, 12)
    fpr, tpr, _ = reference.roc_curve(labels, scores, drop_intermediate=False)
    precision, recall, _ = reference.precision_recall_curve(labels, scores)
    rows = scored(scores * scale, labels)
    assert tuned(rows, goal="min_recall", recall=0.8)["tnr"] == pytest.approx(1 - fpr[tpr >= 0.8].min())
    assert tuned(rows, goal="max_fpr", fpr=0.03)["tpr"] == pytest.approx(tpr[fpr <= 0.03].max())
    assert tuned(rows, goal="min_precision", precision=0.2)["tpr"] == pytest.approx(recall[precision >= 0.2].max())
    assert tuned(rows, goal="alerts", alerts=37)["alerts"] == 37
    assert tuned(rows, goal="alerts", alerts=5, per_rows=100)["alerts"] == 100


def test_the_threshold_parts_adjacent_floats():
    assert tuned(scored([0.5, np.nextafter(0.5, 1)], np.array([0, 1])))["tpr_x_tnr"] == 1


def test_the_most_accurate_threshold_may_flag_nothing():
    scores, labels = calibrated(0, 2000)
    assert tuned(scored(np.minimum(scores, 0.1), labels), goal="accuracy")["alerts"] == 0


def test_with_many_positives_each_goal_gets_the_threshold_that_theory_gives():
    probabilities, labels = calibrated(0, 400_000)
    rows = scored(probabilities, labels)
    fpr, tpr, _ = reference.roc_curve(labels, probabilities)
    precision, recall, _ = reference.precision_recall_curve(labels, probabilities)
    best_f2 = (5 * precision * recall / (4 * precision + recall + 1e-12)).max()
    assert tuned(rows)["tpr_x_tnr"] == pytest.approx((tpr * (1 - fpr)).max(), abs=1e-3)
    assert fit_decision(*rows, DecideSettings(goal="f_beta", beta=2)).threshold == pytest.approx(best_f2 / 5, rel=0.15)
    cheapest = fit_decision(*rows, DecideSettings(goal="cost", miss_cost=9), rows[1] * [1, 9])
    assert cheapest.threshold == pytest.approx(0.1, rel=0.15)


def test_a_threshold_from_a_dozen_positives_serves_new_rows_better_than_their_best_cut():
    fresh, gains = scored(*calibrated(999, 50_000)), []
    for seed in range(60):
        probabilities, labels = calibrated(seed, 300)
        fpr, tpr, cuts = reference.roc_curve(labels, probabilities)
        ours = fit_decision(*scored(probabilities, labels), DecideSettings()).threshold
        gains.append(measure(fresh, ours)["tpr_x_tnr"] - measure(fresh, cuts[np.argmax(tpr * (1 - fpr))])["tpr_x_tnr"])
    assert np.mean(gains) > 0.005


def intervals(probabilities, counts, threshold):
    return Uncertainty.of(
        probabilities, counts, 1, threshold, of_units(np.arange(len(counts), dtype=np.uint64))
    ).intervals


def test_intervals_cover_the_true_scores_about_as_often_as_they_claim():
    truth, covered = measure(scored(*calibrated(999, 400_000)), 0.05), []
    for seed in range(100):
        found = intervals(*scored(*calibrated(seed, 2000)), 0.05)
        covered.append([low <= truth[key] <= high for key, (low, high) in found.items()])
    assert np.mean(covered, axis=0).min() >= 0.92
    assert np.mean(covered) < 0.995


def test_no_error_in_ten_positives_is_not_certainty_and_weights_add_no_evidence():
    rows, counts = scored(np.arange(100) / 100, (np.arange(100) >= 90).astype(int))
    plain = intervals(rows, counts, 0.895)
    assert plain["tpr"] == pytest.approx([0.78, 1], abs=0.04)
    assert intervals(rows, 50 * counts, 0.895)["tpr"] == pytest.approx(plain["tpr"])


def test_operating_points_and_reliability_count_the_rows():
    probabilities, labels = calibrated(0, 100_000)
    counts = ScoreCounts.of(*scored(probabilities, labels), 1)
    points, (predicted, observed) = operating_points(counts, 0.123), reliability(counts)
    assert 0.123 in points.threshold
    assert points.tp == [labels[probabilities >= cut].sum() for cut in points.threshold]
    assert points.fp[-1] == (labels == 0).sum()
    assert observed == pytest.approx(predicted, rel=0.15)


@pytest.mark.parametrize("beta", [0.5, 1, 3])
def test_f_beta_equals_scikit_learn_s(beta):
    probabilities, labels = calibrated(0, 2000)
    _, fp, fn, tp = reference.confusion_matrix(labels, probabilities > 0.1).ravel()
    assert f_beta(tp, fp, fn, beta) == pytest.approx(reference.fbeta_score(labels, probabilities > 0.1, beta=beta))


@pytest.mark.parametrize("n_rows", [50_000, 300_000])
def test_calibration_agrees_with_logistic_regression(n_rows):
    rng = np.random.default_rng(0)
    scores = rng.normal(20, 30, n_rows)
    labels = (rng.random(n_rows) < 1 / (1 + np.exp(5 - 0.05 * scores))).astype(np.int64)
    fitted = Blend.alone("a", *scored(scores, labels))
    line = LogisticRegression(C=1e9, tol=1e-8).fit(scores[:, None], labels)
    assert (fitted.slopes["a"], fitted.intercepts[1]) == pytest.approx((line.coef_[0, 0], line.intercept_[0]), rel=0.01)


@pytest.mark.parametrize("scores", [[0.0, 1, 2, 3], [3.0, 2, 1, 0], [1.0, 1, 1, 1]])
def test_calibration_never_reverses_or_saturates(scores):
    fitted = Blend.alone("a", *scored(np.array(scores), np.array([0, 0, 0, 1])))
    low, high = fitted({"a": np.array([[0, 0.0], [0, 3.0]])})[:, 1]
    assert 0 < low < high < 1


def test_a_blend_adds_independent_evidence_and_drops_noise():
    rng = np.random.default_rng(0)
    a, b, noise = rng.standard_normal((3, 60_000))
    labels = (rng.random(a.size) < 1 / (1 + np.exp(4 - a - 0.5 * b))).astype(np.int64)
    scores = {name: scored(each, labels)[0] for name, each in {"a": 10 * a, "b": b, "noise": noise}.items()}
    counts = np.eye(2)[labels]
    blend = Blend.of({name: Blend.alone(name, each, counts) for name, each in scores.items()}, scores, counts)
    assert blend.slopes == pytest.approx({"a": 0.1, "b": 0.5}, rel=0.1)


def many_classes(seed, n_rows=20_000):
    """True probabilities, and labels drawn from them. The last class never occurs."""
    rng = np.random.default_rng(seed)
    probabilities = softmax(1.5 * rng.standard_normal((n_rows, 5)) + [3, 2, 0, -2, -40], axis=1)
    return probabilities, (probabilities.cumsum(axis=1) < rng.random((n_rows, 1))).sum(axis=1)


def test_calibration_undoes_a_wrong_temperature_and_wrong_priors():
    probabilities, labels = many_classes(0)
    scores = 7 * np.log(np.maximum(probabilities, 1e-6)) + [0, 5, 20, 30, 10]
    assert np.abs(Blend.alone("a", scores, np.eye(5)[labels])({"a": scores}) - probabilities).mean() < 0.003


def test_metrics_of_many_classes_equal_scikit_learn():
    (probabilities, labels), weights = many_classes(0), [1, 2, 5, 20, 1]
    measured = WeightedChoice(weights=weights).measure(probabilities, np.eye(5)[labels]).model_dump()
    predicted, truth = (probabilities * weights).argmax(axis=1), np.eye(4)[labels]
    assert measured["confusion"] == reference.confusion_matrix(labels, predicted, labels=range(5)).tolist()
    assert measured["classes"][4] is None
    assert [each["precision"] for each in measured["classes"][:4]] == pytest.approx(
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
    rows = probabilities, np.eye(5)[labels]
    tuned = fit_decision(*rows, DecideSettings(goal=goal))
    for label, factor in itertools.product(range(4), np.geomspace(0.1, 10, 12)):
        weights = np.where(np.arange(5) == label, factor, 1) * tuned.weights
        assert (
            getattr(WeightedChoice(weights=weights).measure(*rows), goal) <= getattr(tuned.measure(*rows), goal) + 0.001
        )
