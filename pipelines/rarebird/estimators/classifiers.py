"""One learner each, with no calibration or tuned threshold. Parameters are the learner's settings in a recipe."""

from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rarebird.arrays import Codes, Floats
from rarebird.engine import ThreadEngine
from rarebird.estimators.base import check_features, n_cores, read_features, read_labels, recipe_of, workbench
from rarebird.methods import registry
from rarebird.methods.in_memory import in_batches


class _LearnerClassifier(ClassifierMixin, BaseEstimator):
    _LEARNER: ClassVar[str]
    n_jobs: int | None

    def _settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.get_params().items() if key not in ("random_state", "n_jobs")}

    def fit(self, X: Any, y: Any) -> Self:
        recipe = recipe_of(self, {f"train.{self._LEARNER}.{key}": value for key, value in self._settings().items()})
        table = read_features(self, X, reset=True)
        self.classes_, labels = read_labels(y, table)
        with workbench(table, labels, recipe, self.n_jobs) as bench:
            self.encoding_ = bench.sample.encoding
            self.learner_ = registry.load(registry.LEARNERS, self._LEARNER).fit(
                bench.data, recipe.train, bench.engine, recipe.seed
            )
        return self

    def _probabilities(self, codes: Codes) -> Floats:
        return softmax(self.learner_.score(codes), axis=1)

    def predict_proba(self, X: Any) -> Floats:
        def of_batch(batch: pa.Table | np.ndarray) -> Floats:
            if isinstance(batch, np.ndarray):
                return self._probabilities(self.encoding_.encode_array(batch))
            return self._probabilities(self.encoding_.encode_features(batch)[0])

        check_is_fitted(self)
        with ThreadEngine(n_cores(self.n_jobs)) as engine:
            return np.vstack(in_batches(of_batch, check_features(self, X, reset=False), engine))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class BalancedForestClassifier(_LearnerClassifier):
    """A random forest whose every tree draws as many rows of each class.

    max_features: a count, by default the square root of the features.
    """

    _LEARNER = "forest"

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        max_features: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators, self.max_depth, self.min_samples_leaf = n_estimators, max_depth, min_samples_leaf
        self.max_features, self.random_state, self.n_jobs = max_features, random_state, n_jobs

    def _settings(self) -> dict[str, Any]:
        limits = {"max_depth": self.max_depth, "min_leaf": self.min_samples_leaf}
        return {"balanced": True, "trees": self.n_estimators, "features_per_split": self.max_features, **limits}

    def _probabilities(self, codes: Codes) -> Floats:
        shares = self.learner_.shares(codes)
        return shares / shares.sum(axis=1, keepdims=True)


class NaiveBayesClassifier(_LearnerClassifier):
    """Naive Bayes on levels of the features."""

    _LEARNER = "nb"

    def __init__(
        self,
        *,
        levels: int = 8,
        discretise: str = "mass",
        smoothing: float = 1.0,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.levels, self.discretise, self.smoothing = levels, discretise, smoothing
        self.random_state, self.n_jobs = random_state, n_jobs


class TANClassifier(NaiveBayesClassifier):
    """Tree-augmented naive Bayes."""

    _LEARNER = "tan"


class KDBClassifier(NaiveBayesClassifier):
    """The k-dependence Bayesian classifier."""

    _LEARNER = "kdb"

    def __init__(
        self,
        parents: int = 1,
        *,
        levels: int = 8,
        discretise: str = "mass",
        smoothing: float = 1.0,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            levels=levels, discretise=discretise, smoothing=smoothing, random_state=random_state, n_jobs=n_jobs
        )
        self.parents = parents


class AODEClassifier(NaiveBayesClassifier):
    """Averaged one-dependence estimators."""

    _LEARNER = "aode"

    def __init__(
        self,
        *,
        levels: int = 8,
        discretise: str = "mass",
        smoothing: float = 1.0,
        min_parent_rows: int = 1,
        subsumption: bool = False,
        weighted: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            levels=levels, discretise=discretise, smoothing=smoothing, random_state=random_state, n_jobs=n_jobs
        )
        self.min_parent_rows, self.subsumption, self.weighted = min_parent_rows, subsumption, weighted


class A2DEClassifier(AODEClassifier):
    """Averaged two-dependence estimators."""

    _LEARNER = "a2de"
