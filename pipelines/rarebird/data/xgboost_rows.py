"""Codes as XGBoost's training rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import MISSING, N_CODES, Bools, Codes, Floats


def feature_types(is_nominal: Bools) -> list[str]:
    return ["c" if each else "q" for each in is_nominal]


def layout_of(is_nominal: Bools) -> dict[str, Any]:
    return {"missing": MISSING, "feature_types": feature_types(is_nominal), "enable_categorical": True, "nthread": 1}


def training_rows(codes: Codes, is_nominal: Bools, labels: NDArray[Any], weights: Floats | None = None) -> Any:
    """The codes are bins already. A small matrix of them all spares XGBoost its search for quantiles."""
    import xgboost  # Slow to import, and scoring does not need it.

    every_code = np.minimum(np.arange(N_CODES, dtype=np.uint8)[:, None], codes.max(axis=0, initial=0))
    cuts = xgboost.QuantileDMatrix(every_code, **layout_of(is_nominal))
    return xgboost.QuantileDMatrix(codes, labels, weight=weights, ref=cuts, **layout_of(is_nominal))
