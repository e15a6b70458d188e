"""A whole recipe as a classifier."""

import tempfile
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rarebird import api
from rarebird.arrays import Floats
from rarebird.errors import InputError, listing
from rarebird.estimators.base import AS_AN_ESTIMATOR, Seeded, read_features, read_labels, with_label
from rarebird.recipe import DEFAULT_RECIPE, load_recipe


@dataclass(eq=False, repr=False)
class RareClassifier(Seeded, ClassifierMixin, BaseEstimator):
    """The `auto` recipe, or another. Probabilities are calibrated, and `predict` cuts them where `goal` is best served.

    settings: changes to the recipe by dotted key. After `fit`, `metrics_` holds the validation scores.
    """

    recipe: str = DEFAULT_RECIPE
    _: KW_ONLY
    goal: str | None = None
    settings: Mapping[str, object] | None = None

    def fit(self, X: Any, y: Any) -> Self:
        changes = {**AS_AN_ESTIMATOR, **({"decide.goal": self.goal} if self.goal else {}), **(self.settings or {})}
        recipe, table = self._recipe(changes, load_recipe(self.recipe)), read_features(self, X, reset=True)
        self.classes_, labels = read_labels(y, table)
        if (positive := recipe.data.positive) is not None:
            names = list(map(str, self.classes_))
            if len(names) != 2 or positive not in names:
                remedy = f"It must be one of two classes, and y has {listing(names)}."
                raise InputError(f'data.positive is "{positive}". {remedy}')
            recipe = recipe.changed({"data.positive": names.index(positive)})
        table, label = with_label(table, pa.array(labels))
        with tempfile.TemporaryDirectory() as folder:
            result = api.run(table, label, recipe=recipe, out=folder, cores=self._n_cores())
            self.model_, self.metrics_ = result.model, result.metrics
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.model_.probabilities(read_features(self, X, reset=False))[:, np.argsort(self.model_.classes)]

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.classes_[self.model_.score(read_features(self, X, reset=False))["prediction"].to_numpy()]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
