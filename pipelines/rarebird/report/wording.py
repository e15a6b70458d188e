"""How results are put into words, in the report and on the command line alike."""

from typing import Any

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


def verdict(scores: dict[str, Any], side: str) -> str:
    found, false_alarms = scores["confusion"]["tp"], scores["confusion"]["fp"]
    sentence = (
        f"On {scores['rows']:,} {side} rows it finds {found:,} of {scores['positives']:,} positives, "
        f"with {false_alarms:,} false alarm{'' if false_alarms == 1 else 's'}."
    )
    return sentence if side == "test" else f"{sentence} The threshold was tuned on them, so expect less on new rows."
