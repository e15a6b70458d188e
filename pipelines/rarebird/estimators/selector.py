"""Feature selection as a transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from rarebird.arrays import Bools
from rarebird.engine import ThreadEngine
from rarebird.errors import InputError
from rarebird.estimators.base import n_cores, read_features, read_labels, recipe_of
from rarebird.methods import in_memory, registry


class EvolutionaryFeatureSelector(SelectorMixin, BaseEstimator):
    """Keeps the features that `method` weighs most. Parameters are those of a recipe's `select`."""

    def __init__(
        self,
        keep: int | None = None,
        *,
        method: str = "defw",
        fitness: str = "evidence",
        population: int | None = None,
        generations: int = 200,
        evaluations: int = 1000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.keep, self.method, self.fitness, self.population = keep, method, fitness, population
        self.generations, self.evaluations, self.random_state, self.n_jobs = (
            generations,
            evaluations,
            random_state,
            n_jobs,
        )

    def fit(self, X: Any, y: Any) -> Self:
        own = {key: value for key, value in self.get_params().items() if key not in ("random_state", "n_jobs")}
        if self.method not in registry.SELECTORS:
            raise InputError(f'method is "{self.method}". Use one of: {", ".join(registry.SELECTORS)}.')
        recipe, table = (
            recipe_of(self, {f"select.{key}": value for key, value in own.items()}),
            read_features(self, X, reset=True),
        )
        sample = in_memory.draw_sample(table, read_labels(y, table)[1], recipe.seed)
        with ThreadEngine(n_cores(self.n_jobs)) as engine:
            weighting = registry.load(registry.SELECTORS, self.method)(sample, None, recipe.select, engine, recipe.seed)
        self.weights_, self.kept_ = weighting.weights, weighting.order[: self.keep or weighting.n_worth_keeping]
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.weights_.size), self.kept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.target_tags.required = True, True
        return tags
