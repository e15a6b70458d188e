"""What the estimators share: scikit-learn's checks of the input, and its parameters as a recipe's settings."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from rarebird.api.frames import as_table
from rarebird.arrays import Codes
from rarebird.config.recipe import Recipe
from rarebird.data.classes import MOST_TRAINED_CLASSES
from rarebird.engine.threads import usable_cores
from rarebird.errors import InputError
from rarebird.kernels.binning import transposed

# The caller holds out test rows, and a fold of a search must not fail for being small or for an empty column.
AS_AN_ESTIMATOR = {
    "split.test": 0,
    "data.test": None,
    "promote.method": "none",
    "report.baseline": False,
    "features.entities": "none",  # A row's result must not depend on the rows beside it.
    "gate": {"min_rows": 1, "min_class_rows": 2, "actions": {"missing": "warn"}},
}


@dataclass(eq=False, repr=False)
class Seeded:
    """The parameters that every estimator has. A dataclass's `__init__` only stores them, as scikit-learn asks."""

    _: KW_ONLY

    random_state: Any = 0
    n_jobs: int | None = None

    def _recipe(self, changes: Mapping[str, object], base: Recipe | None = None) -> Recipe:
        """Parameters are checked as the settings that they stand for."""
        state = self.random_state
        seed = state if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        plain = {key: value.item() if isinstance(value, np.generic) else value for key, value in changes.items()}
        return (base or Recipe()).changed({"seed": int(seed), **plain}, type(self).__name__)

    def _settings(self) -> dict[str, Any]:
        others = ("random_state", "n_jobs", "sampling_strategy")
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name not in others}

    def _recipe_with(self, section: str) -> Recipe:
        return self._recipe({f"{section}.{key}": value for key, value in self._settings().items()})

    def _n_cores(self) -> int:
        """None is all of them, and a negative number counts back from there."""
        n_jobs = self.n_jobs
        return max(1, usable_cores() + 1 + n_jobs) if n_jobs and n_jobs < 0 else n_jobs or usable_cores()


def check_features(estimator: Any, X: Any, *, reset: bool) -> pa.Table | np.ndarray:
    """A frame keeps its categories and text. Anything else becomes floats."""
    if not hasattr(X, "columns"):
        return validate_data(estimator, X, reset=reset, dtype=(np.float64, np.float32), ensure_all_finite=False)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    check_array(np.broadcast_to(0.0, X.shape), estimator=estimator)
    return as_table(X)


def read_features(estimator: Any, X: Any, *, reset: bool) -> pa.Table:
    """Columns go by position, once scikit-learn has checked their names."""
    X = check_features(estimator, X, reset=reset)
    if isinstance(X, np.ndarray):
        columns = list(map(pa.array, X.T if X.flags.f_contiguous else transposed(X)))
    else:
        columns = X.columns
    return pa.table(columns, list(getattr(estimator, "feature_names_in_", [f"x{i}" for i in range(len(columns))])))


def read_labels(y: Any, X: pa.Table) -> tuple[np.ndarray, Codes]:
    """The classes, and each row's."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if np.ndim(y := np.asarray(y)) == 2 and y.shape[1] > 1:
        raise InputError("Multilabel and multioutput targets are not supported. Give y as one column of classes.")
    y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_consistent_length(y, range(X.num_rows))
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if not 2 <= classes.size <= MOST_TRAINED_CLASSES:
        raise InputError(f"y has {classes.size} class(es), and needs from 2 to {MOST_TRAINED_CLASSES}.")
    return classes, labels.astype(np.uint8)


def with_label(table: pa.Table, labels: pa.Array) -> tuple[pa.Table, str]:
    """Also returns its name, which no feature has."""
    name, taken = "y", {name.casefold() for name in table.column_names}
    while name in taken:
        name += "_"
    return table.append_column(name, labels), name
