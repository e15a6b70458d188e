"""One learner each, with no calibration or tuned threshold. Parameters are the learner's settings in a recipe."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rarebird.arrays import Codes, Floats
from rarebird.config.methods import LEARNERS
from rarebird.engine import ThreadEngine
from rarebird.errors import warn
from rarebird.estimators.base import Seeded, check_features, read_features, read_labels
from rarebird.estimators.dataset import InMemoryDataset
from rarebird.features.encoding import Encoding
from rarebird.io.parsing.notices import Notices, in_words
from rarebird.model.rereading import map_frame


class _LearnerClassifier(Seeded, ClassifierMixin, BaseEstimator):
    _LEARNER: ClassVar[str]

    def fit(self, X: Any, y: Any) -> Self:
        recipe = self._recipe_with(f"train.{self._LEARNER}")
        table = read_features(self, X, reset=True)
        self.classes_, labels = read_labels(y, table)
        dataset = InMemoryDataset(table, labels, recipe.seed)
        with dataset.stored(recipe.encode.block_rows, self._n_cores()) as (data, engine):
            self.encoding_ = dataset.sample.encoding
            self.learner_ = LEARNERS.load(self._LEARNER).fit(data, recipe.train.of(self._LEARNER), engine, recipe.seed)
        return self

    def _probabilities(self, codes: Codes) -> Floats:
        return softmax(self.learner_.score(codes), axis=1)

    def predict_proba(self, X: Any) -> Floats:
        def of_array(batch: np.ndarray) -> Floats:
            return self._probabilities(self.encoding_.encode_array(batch))

        def of_table(encoding: Encoding, batch: pa.Table) -> tuple[Floats, Notices]:
            codes, notices = encoding.encode(batch)
            return self._probabilities(codes), notices

        check_is_fitted(self)
        X = check_features(self, X, reset=False)
        with ThreadEngine(self._n_cores()) as engine:
            if isinstance(X, np.ndarray):
                return np.vstack(engine.map_batches(of_array, X))
            batches = map_frame(of_table, self.encoding_, X.rename_columns(self.encoding_.names), engine)
        for note in in_words(sum((notices for _, notices in batches), Notices())):
            warn(note)
        return np.vstack([probabilities for probabilities, _ in batches])

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False, repr=False)
class BalancedForestClassifier(_LearnerClassifier):
    """A random forest whose every tree draws as many rows of each class.

    max_features: a count, by default the square root of the features.
    """

    _LEARNER = "forest"
    n_estimators: int = 200
    _: KW_ONLY
    max_depth: int | None = None
    min_samples_leaf: int = 1
    max_features: int | None = None

    def _settings(self) -> dict[str, Any]:
        limits = {"max_depth": self.max_depth, "min_leaf": self.min_samples_leaf}
        return {"balanced": True, "trees": self.n_estimators, "features_per_split": self.max_features, **limits}

    def _probabilities(self, codes: Codes) -> Floats:
        shares = self.learner_.shares(codes)
        return shares / shares.sum(axis=1, keepdims=True)


@dataclass(eq=False, repr=False, kw_only=True)
class NaiveBayesClassifier(_LearnerClassifier):
    """Naive Bayes on levels of the features."""

    _LEARNER = "nb"
    levels: int = 8
    discretise: str = "mass"
    smoothing: float = 1.0


class TANClassifier(NaiveBayesClassifier):
    """Tree-augmented naive Bayes."""

    _LEARNER = "tan"


@dataclass(eq=False, repr=False)
class KDBClassifier(NaiveBayesClassifier):
    """The k-dependence Bayesian classifier."""

    _LEARNER = "kdb"
    parents: int = 1


@dataclass(eq=False, repr=False, kw_only=True)
class AODEClassifier(NaiveBayesClassifier):
    """Averaged one-dependence estimators."""

    _LEARNER = "aode"
    min_parent_rows: int = 1
    subsumption: bool = False
    weighted: bool = False


class A2DEClassifier(AODEClassifier):
    """Averaged two-dependence estimators."""

    _LEARNER = "a2de"
