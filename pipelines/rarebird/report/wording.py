"""How results are put into words, in the report and on the command line alike."""

import statistics

from rarebird.data.classes import POSITIVE
from rarebird.data.schema import SplitBy
from rarebird.errors import listing
from rarebird.evaluation.comparison import Comparison
from rarebird.evaluation.metrics import BinaryScores, MulticlassScores, Scores
from rarebird.evaluation.results import Metrics, Selection
from rarebird.model.promotion import Promotion
from rarebird.monitoring.ledger import Batch

_OF_TWO_CLASSES = {
    "tpr_x_tnr": "TPR×TNR",
    "tpr": "TPR",
    "tnr": "TNR",
    "g_mean": "g-mean",
    "precision": "Precision",
    "f1": "F1",
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
}


def metric_names(n_classes: int) -> dict[str, str]:
    if n_classes == 2:
        return _OF_TWO_CLASSES
    means = {"tpr": "recall", "precision": "precision", "f1": "F1", "average_precision": "AP", "roc_auc": "ROC AUC"}
    return {"g_mean": "g-mean", "accuracy": "Accuracy"} | {key: f"Mean {name}" for key, name in means.items()}


def task(metrics: Metrics) -> str:
    label, classes = metrics.label, metrics.classes
    if len(classes) == 2:
        return f"Finding {label} = {classes[1]}"
    return f"Telling apart {len(classes)} classes of {label}"


def decision_rule(threshold: float | None) -> str:
    if threshold is None:
        return "A row goes to the class with the highest probability times weight."
    return f"A row is flagged when its probability is {threshold:.6g} or more."


def leak_warning(leaks: list[str]) -> str:
    remedy = "If that is not known when a prediction is needed, list it in data.ignore."
    return f"Possible leak: the label is all but given away by {listing(leaks)} alone. {remedy}"


def over_folds(folds: list[Scores], key: str) -> str:
    values = [getattr(fold, key) for fold in folds]
    return f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}"


def model_name(metrics: Metrics) -> str:
    weights = sorted(metrics.blend.items(), key=lambda pair: -pair[1])
    return weights[0][0] if len(weights) == 1 else ", ".join(f"{name} {weight:.0%}" for name, weight in weights)


def interval(scores: Scores, key: str) -> str:
    if isinstance(scores, BinaryScores) and scores.intervals:
        return "{:.3f} to {:.3f}".format(*scores.intervals[key])
    return ""


def _per_hundred(share: float) -> str:
    """Never rounds some to none, or most to all."""
    return "under 1" if 0 < share < 0.005 else "over 99" if 0.995 <= share < 1 else f"{100 * share:.0f}"


def verdict(metrics: Metrics) -> str:
    scores = metrics.scores
    if isinstance(scores, MulticlassScores):
        present = [(name, each) for name, each in zip(metrics.classes, scores.classes, strict=True) if each]
        name, worst = min(present, key=lambda pair: pair[1].tpr)
        found = f"{worst.confusion.tp:,} of {worst.positives:,}"
        return f'It is right on {scores.accuracy:.1%} of the rows. It does worst on "{name}", finding {found}.'
    if not scores.alerts:
        return "It raises no alert, and misses every positive."
    n_right, n_missed = _per_hundred(scores.precision), _per_hundred(1 - scores.tpr)
    return f"Of every 100 alerts, {n_right} are right. Of every 100 positives, {n_missed} are missed."


def split_rule(by: SplitBy, columns: list[str], reason: str) -> str:
    how = {"time": f"by time, on {listing(columns)}", "groups": f"by {listing(columns)}", "rows": "at random"}
    return f"{how[by]}, since {reason}"


def splitting(metrics: Metrics) -> list[str]:
    """How the rows were split, and then each part."""
    if not (rule := metrics.splitting):
        return []
    parts = metrics.rows | ({"refit": rule.refit_rows} if rule.refit_rows else {})
    lines = [f"Split the rows {split_rule(rule.by, rule.columns, rule.reason)}."]
    for name, counts in parts.items():
        period = ", from {} to {}".format(*rule.periods[name]) if name in rule.periods else ""
        positives = f", {counts[POSITIVE]:,} positive" if len(counts) == 2 else ""
        lines.append(f"{name.capitalize()}: {sum(counts):,} rows{positives}{period}.")
    if rule.refit_rows:
        lines.append("The scores are those of a backtest. The saved model then learnt again, from the refit's rows.")
    return lines


def standing(metrics: Metrics) -> str:
    """Against chance and the baseline."""
    if not (found := metrics.verdict):
        return ""
    if not found.beats_chance:
        low, high = (min(1, max(0, 0.5 + end)) for end in found.over_chance)
        return f"The model is no better than chance, as far as these rows show: ROC AUC {low:.2f} to {high:.2f}."
    if not found.over_baseline:
        return "The model is better than chance."
    gain = "its average precision differs by {:+.3f} to {:+.3f}".format(*found.over_baseline)
    if found.outcome == "better":
        return f"The model is better than chance and than the baseline: {gain}."
    return f"The model is better than chance, but no better than the baseline, as far as these rows show: {gain}."


def cautions(metrics: Metrics) -> list[str]:
    """On the goal's cap or floor, and on ids that training has not seen."""
    lines = []
    for each in metrics.other_goals:
        if each.goal == metrics.goal and each.holds is not None:
            doubt = " Do not count on it." if each.holds < 0.5 else ""
            lines.append(f"The chance that {each.goal} holds on fresh rows is {chance(each.holds)}.{doubt}")
    for name, scores in (metrics.new_entities or {}).items():
        figures = f"average precision is {scores.average_precision:.3f} and ROC AUC {scores.roc_auc:.3f}"
        lines.append(f'On the {scores.rows:,} test rows whose "{name}" is new, {figures}.')
    return lines


def chance(share: float | None) -> str:
    return "" if share is None else f"{_per_hundred(min(max(share, 0.001), 0.999))} %"


def evidence(metrics: Metrics) -> str:
    """What the verdict rests on."""
    scores = metrics.scores
    words = f"That is on {scores.rows:,} {metrics.split} rows"
    if isinstance(scores, BinaryScores):
        alarms = "1 false alarm" if scores.confusion.fp == 1 else f"{scores.confusion.fp:,} false alarms"
        words += f", where it finds {scores.confusion.tp:,} of {scores.positives:,} positives with {alarms}"
        if scores.cost is not None:
            words += f". Its errors cost {scores.cost:,.0f}, against {scores.cost_with_no_alerts:,.0f} with no alerts"
    return f"{words}." if metrics.test else f"{words}. The decision was tuned on them, so expect less on new rows."


def comparison_rows(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each candidate."""
    resources = ["Prepare, s", "Train, s", "Predict, s", "Peak MB", "Model MB"]
    rows = []
    for each in comparison.candidates:
        p = "best" if each.p is None else f"{each.p:.2g}"
        seconds = map("{:.2f}".format, (each.preprocessing_seconds, each.training_seconds, each.prediction_seconds))
        sizes = f"{each.peak_megabytes:,.0f}", f"{each.model_megabytes:,.2f}"
        rows.append([each.name, f"{each.mean:.3f}", "{:.3f} to {:.3f}".format(*each.interval), p, *seconds, *sizes])
    return ["Candidate", comparison.metric, "95 % interval", "p", *resources], rows


def comparison_method(comparison: Comparison) -> str:
    how = "Intervals and p are by Student's t over the folds, corrected for their overlap (Nadeau and Bengio); p is"
    if len(comparison.sets) > 1:
        how = f"Intervals are across the {len(comparison.sets)} data sets, and p is Wilcoxon's signed-rank test"
    return f"{how} against the best, adjusted by Holm's method. Times and sizes are medians for one fold."


def promotion(outcome: Promotion) -> str:
    return f"{'Promoted' if outcome.promoted else 'Did not promote'} {outcome.version}. {outcome.reason}"


def batch_summary(batch: Batch) -> str:
    if batch.refusal:
        return f"Refused {batch.file}: {batch.refusal}"
    words = [f"Scored {batch.file}: {batch.rows:,} rows, {batch.alerts:,} alerts.", *batch.notes]
    if batch.score_drifted:
        words.append(f"Drift in the score (PSI {batch.score_psi:.2f}).")
    if drifted := sorted(batch.drifted, key=lambda name: -batch.psi[name]):
        words.append(f"Drift in {listing(drifted)} (PSI up to {batch.psi[drifted[0]]:.2f}).")
    if real := batch.quality:
        words.append(f"On {real.rows:,} labelled rows, precision is {real.precision:.3f} and recall {real.tpr:.3f}.")
    return " ".join(words)


def built(features: Selection) -> list[str]:
    """What the search for features came to. Nothing if there was none."""
    if not features.n_tried:
        return []
    if not features.built:
        return [f"Built no feature, since none of {features.n_tried:,} candidate(s) helped on held-out rows."]
    n_built = sum(len(each.features) for each in features.built)
    gains = "; ".join(f"{each.gain:.1%} from {each.family}" for each in features.built)
    return [f"Built {n_built:,} feature(s) of {features.n_tried:,} candidate(s). Held-out log-loss fell by {gains}."]
