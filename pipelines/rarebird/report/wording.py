"""How results are put into words, in the report and on the command line alike."""

import statistics
from typing import Any

from rarebird.errors import listing

METRIC_NAMES = {
    "tpr_x_tnr": "TPR×TNR",
    "tpr": "TPR",
    "tnr": "TNR",
    "g_mean": "g-mean",
    "precision": "Precision",
    "f1": "F1",
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
}


def leak_warning(leaks: list[str]) -> str:
    return (
        f"Possible leak: the label is all but given away by {listing(leaks)} alone. If that is not known "
        "when a prediction is needed, list it in data.ignore."
    )


def fold_summary(folds: list[dict[str, Any]]) -> dict[str, str]:
    """Each metric's mean and standard deviation over the folds."""
    by_metric = {key: [fold[key] for fold in folds] for key in METRIC_NAMES if folds}
    return {key: f"{statistics.mean(own):.3f} ± {statistics.stdev(own):.3f}" for key, own in by_metric.items()}


def verdict(scores: dict[str, Any], side: str) -> str:
    found, false_alarms = scores["confusion"]["tp"], scores["confusion"]["fp"]
    sentence = (
        f"On {scores['rows']:,} {side} rows it finds {found:,} of {scores['positives']:,} positives, "
        f"with {false_alarms:,} false alarm{'' if false_alarms == 1 else 's'}."
    )
    return sentence if side == "test" else f"{sentence} The threshold was tuned on them, so expect less on new rows."
