"""What an expert would write with other tools."""

import numpy as np
from sklearn.metrics import roc_curve


def tpr_x_tnr(validation: tuple[np.ndarray, np.ndarray], test: tuple[np.ndarray, np.ndarray]) -> float:
    """Each is (labels, scores). The threshold is tuned on the first."""
    fpr, tpr, thresholds = roc_curve(*validation)
    labels, flags = test[0] == 1, test[1] >= thresholds[np.argmax(tpr * (1 - fpr))]
    return float(flags[labels].mean() * (1 - flags[~labels].mean()))
