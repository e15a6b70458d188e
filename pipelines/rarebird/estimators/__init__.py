"""rarebird's methods as scikit-learn and imbalanced-learn estimators."""

from rarebird.estimators.builder import FeatureBuilder
from rarebird.estimators.classifiers import (
    A2DEClassifier,
    AODEClassifier,
    BalancedForestClassifier,
    KDBClassifier,
    NaiveBayesClassifier,
    TANClassifier,
)
from rarebird.estimators.rare import RareClassifier
from rarebird.estimators.samplers import EvolutionaryUnderSampler, PrototypeReducer
from rarebird.estimators.selector import EvolutionaryFeatureSelector

__all__ = [
    "A2DEClassifier",
    "AODEClassifier",
    "BalancedForestClassifier",
    "EvolutionaryFeatureSelector",
    "EvolutionaryUnderSampler",
    "FeatureBuilder",
    "KDBClassifier",
    "NaiveBayesClassifier",
    "PrototypeReducer",
    "RareClassifier",
    "TANClassifier",
]
