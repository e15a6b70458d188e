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


def _findings(scores: dict[str, Any], classes: list[Any]) -> str:
    if len(classes) == 2:
        found, false_alarms = scores["confusion"]["tp"], scores["confusion"]["fp"]
        alarms = f"{false_alarms:,} false alarm{'s' * (false_alarms != 1)}"
        return f"finds {found:,} of {scores['positives']:,} positives, with {alarms}"
    present = [(name, own) for name, own in zip(classes, scores["classes"], strict=True) if own]
    name, worst = min(present, key=lambda pair: pair[1]["tpr"])
    found = f"{worst['confusion']['tp']:,} of {worst['positives']:,}"
    return f'is right on {scores["accuracy"]:.1%}. It does worst on "{name}", finding {found}'


def verdict(metrics: dict[str, Any], side: str) -> str:
    sentence = f"On {metrics[side]['rows']:,} {side} rows it {_findings(metrics[side], metrics['classes'])}."
    return sentence if side == "test" else f"{sentence} The decision was tuned on them, so expect less on new rows."
