"""How results are put into words, in the report and on the command line alike."""

import statistics
from collections.abc import Iterable
from typing import Any

from rarebird.errors import listing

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


def task(metrics: dict[str, Any]) -> str:
    label, classes = metrics["label"], metrics["classes"]
    return (
        f"Finding {label} = {classes[1]}" if len(classes) == 2 else f"Telling apart {len(classes)} classes of {label}"
    )


def decision_rule(decision: dict[str, Any]) -> str:
    if "threshold" in decision:
        return f"A row is flagged when its probability is {decision['threshold']:.6g} or more."
    return "A row goes to the class with the highest probability times weight."


def leak_warning(leaks: list[str]) -> str:
    return (
        f"Possible leak: the label is all but given away by {listing(leaks)} alone. If that is not known "
        "when a prediction is needed, list it in data.ignore."
    )


def fold_summary(folds: list[dict[str, Any]], keys: Iterable[str]) -> dict[str, str]:
    """Each metric's mean and standard deviation over the folds."""
    by_metric = {key: [fold[key] for fold in folds] for key in keys if folds}
    return {key: f"{statistics.mean(own):.3f} ± {statistics.stdev(own):.3f}" for key, own in by_metric.items()}


def model_name(metrics: dict[str, Any]) -> str:
    shares = sorted(metrics["blend"].items(), key=lambda each: -each[1])
    return shares[0][0] if len(shares) == 1 else ", ".join(f"{name} {share:.0%}" for name, share in shares)


def side_of(metrics: dict[str, Any]) -> str:
    return "test" if "test" in metrics else "validation"


def with_interval(scores: dict[str, Any], key: str) -> tuple[str, str]:
    bounds = scores.get("intervals", {}).get(key)
    return f"{scores[key]:.3f}", "{:.3f} to {:.3f}".format(*bounds) if bounds else ""


def _per_hundred(share: float) -> str:
    """Never rounds some to none, or most to all."""
    return "under 1" if 0 < share < 0.005 else "over 99" if 0.995 <= share < 1 else f"{100 * share:.0f}"


def verdict(metrics: dict[str, Any]) -> str:
    scores, classes = metrics[side_of(metrics)], metrics["classes"]
    if len(classes) > 2:
        present = [(name, own) for name, own in zip(classes, scores["classes"], strict=True) if own]
        name, worst = min(present, key=lambda pair: pair[1]["tpr"])
        found = f"{worst['confusion']['tp']:,} of {worst['positives']:,}"
        return f'It is right on {scores["accuracy"]:.1%} of the rows. It does worst on "{name}", finding {found}.'
    if not scores["alerts"]:
        return "It raises no alert, and misses every positive."
    return (
        f"Of every 100 alerts, {_per_hundred(scores['precision'])} are right. "
        f"Of every 100 positives, {_per_hundred(1 - scores['tpr'])} are missed."
    )


def evidence(metrics: dict[str, Any]) -> str:
    """What the verdict rests on."""
    side = side_of(metrics)
    scores = metrics[side]
    words = f"That is on {scores['rows']:,} {side} rows"
    if "threshold" in metrics:
        found, false_alarms = scores["confusion"]["tp"], scores["confusion"]["fp"]
        alarms = f"{false_alarms:,} false alarm{'s' * (false_alarms != 1)}"
        words += f", where it finds {found:,} of {scores['positives']:,} positives with {alarms}"
    if "cost" in scores:
        words += f". Its errors cost {scores['cost']:,.0f}, against {scores['cost_with_no_alerts']:,.0f} with no alerts"
    return f"{words}." if side == "test" else f"{words}. The decision was tuned on them, so expect less on new rows."


def comparison_rows(comparison: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each candidate."""
    header = [
        "Candidate",
        comparison["metric"],
        "95 % interval",
        "p",
        "Prepare, s",
        "Train, s",
        "Predict, s",
        "Peak MB",
        "Model MB",
    ]
    return header, [
        [
            own["name"],
            f"{own['mean']:.3f}",
            "{:.3f} to {:.3f}".format(*own["interval"]),
            "best" if own["p"] is None else f"{own['p']:.2g}",
            *(f"{own[key]:.2f}" for key in ("preprocessing_seconds", "training_seconds", "prediction_seconds")),
            f"{own['peak_megabytes']:,.0f}",
            f"{own['model_megabytes']:,.2f}",
        ]
        for own in comparison["candidates"]
    ]


def comparison_method(comparison: dict[str, Any]) -> str:
    n_sets = len(comparison["sets"])
    how = (
        f"Intervals are across the {n_sets} data sets, and p is Wilcoxon's signed-rank test"
        if n_sets > 1
        else "Intervals and p are by Student's t over the folds, corrected for their overlap (Nadeau and Bengio); p is"
    )
    return f"{how} against the best, adjusted by Holm's method. Times and sizes are medians for one fold."


def promotion(outcome: dict[str, Any]) -> str:
    return f"{'Promoted' if outcome['promoted'] else 'Did not promote'} {outcome['version']}. {outcome['reason']}"


def batch_summary(batch: dict[str, Any]) -> str:
    if batch["refusal"]:
        return f"Refused {batch['file']}: {batch['refusal']}"
    words = [f"Scored {batch['file']}: {batch['rows']:,} rows, {batch['alerts']:,} alerts."]
    if batch["score_drifted"]:
        words.append(f"Drift in the score (PSI {batch['score_psi']:.2f}).")
    if drifted := sorted(batch["drifted"], key=lambda name: -batch["psi"][name]):
        words.append(f"Drift in {listing(drifted)} (PSI up to {batch['psi'][drifted[0]]:.2f}).")
    if quality := batch["quality"]:
        words.append(
            f"On {quality['rows']:,} labelled rows, "
            f"precision is {quality['precision']:.3f} and recall {quality['tpr']:.3f}."
        )
    return " ".join(words)


def trial_rows(bench: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each figure; the trials are the columns."""
    trials = bench["trials"]
    figures = {
        "seconds": "Whole run, s",
        "prediction_seconds": "Scoring the test rows, s",
        "peak_megabytes": "Peak memory, MB",
        "run_megabytes": "Run folder, MB",
        "model_megabytes": "Model, MB",
    }
    return ["Rows on cores", *(f"{own['rows']:,} on {own['cores']}" for own in trials)], [
        *([f"{stage}, s", *(f"{own['stages'][stage]:,.1f}" for own in trials)] for stage in trials[0]["stages"]),
        *([name, *(f"{own[key]:,.1f}" for own in trials)] for key, name in figures.items()),
        ["TPR×TNR", *(f"{own['tpr_x_tnr']:.3f}" for own in trials)],
    ]
