"""Feature selection as a transformer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from rarebird.arrays import Bools
from rarebird.config.methods import SELECTORS
from rarebird.engine import ThreadEngine
from rarebird.errors import InputError
from rarebird.estimators.base import Seeded, read_features, read_labels
from rarebird.estimators.dataset import InMemoryDataset


@dataclass(eq=False, repr=False)
class EvolutionaryFeatureSelector(Seeded, SelectorMixin, BaseEstimator):
    """Keeps the features that `method` weighs most. Parameters are those of a recipe's `select`."""

    keep: int | None = None
    _: KW_ONLY
    method: str = "defw"
    fitness: str = "evidence"
    population: int | None = None
    generations: int = 200
    evaluations: int = 1000

    def fit(self, X: Any, y: Any) -> Self:
        if self.method not in SELECTORS:
            raise InputError(f'method is "{self.method}". Use one of: {", ".join(SELECTORS)}.')
        recipe, table = self._recipe_with("select"), read_features(self, X, reset=True)
        sample = InMemoryDataset(table, read_labels(y, table)[1], recipe.seed).sample
        with ThreadEngine(self._n_cores()) as engine:
            weighting = SELECTORS.load(self.method)(sample, None, recipe.select, engine, recipe.seed)
        self.weights_, self.kept_ = weighting.weights, weighting.order[: self.keep or weighting.n_worth_keeping]
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.weights_.size), self.kept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.target_tags.required = True, True
        return tags
