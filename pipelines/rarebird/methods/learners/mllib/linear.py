"""Logistic regression and support vector machines, linear and with a Gaussian kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from rarebird.arrays import Floats
from rarebird.engine import Engine
from rarebird.engine.base import LibraryRows
from rarebird.kernels.affine import affine
from rarebird.methods.learners.mllib.base import VectorLearner, Vectors, fit_mllib
from rarebird.methods.seeds import generator
from rarebird.methods.settings import LinearSettings, TrainSettings
from rarebird.methods.training_set import Parts, TrainingSet


def _with_negative_class(matrix: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """Of two classes, MLlib fits only the positive one's margin."""
    n_added = int(len(matrix) == 1)
    return np.ascontiguousarray(np.pad(matrix, ((n_added, 0), (0, 0)))), np.pad(offsets, (n_added, 0))


def _mllib_settings(settings: LinearSettings) -> dict[str, object]:
    return {"regParam": settings.penalty, "maxIter": settings.iterations, "standardization": False, "tol": 1e-5}


@dataclass(frozen=True)
class Logistic(VectorLearner):
    matrix: Floats
    offsets: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        vectors = Vectors.of(data, engine)
        line = fit_mllib("logistic", _mllib_settings(settings.logistic), data.in_parts(vectors.width), vectors, engine)
        return cls(vectors.columns, vectors.cells, *_with_negative_class(*line))

    def score_vectors(self, vectors: Floats) -> Floats:
        return affine(vectors, self.matrix, self.offsets)


def _against_rest(label: int, lift: Callable[[Floats], Floats], rows: LibraryRows, part: int) -> LibraryRows:
    vectors, labels, weights = rows
    return lift(vectors), labels == label, weights


def _fit_margins(
    parts: Parts, vectors: Vectors, lift: Callable[[Floats], Floats], settings: LinearSettings, engine: Engine
) -> tuple[Floats, Floats]:
    n_classes = parts.blocks.n_classes
    lines = [
        fit_mllib("svm", _mllib_settings(settings), parts, vectors, engine, partial(_against_rest, label, lift))
        for label in (range(n_classes) if n_classes > 2 else [1])
    ]
    return _with_negative_class(*map(np.array, zip(*lines, strict=True)))


@dataclass(frozen=True)
class Svm(Logistic):
    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        vectors = Vectors.of(data, engine)
        margins = _fit_margins(data.in_parts(vectors.width), vectors, np.asarray, settings.svm, engine)
        return cls(vectors.columns, vectors.cells, *margins)


def fourier_features(frequencies: Floats, vectors: Floats) -> Floats:
    """Rahimi and Recht's map, under which a dot product is about a Gaussian kernel."""
    angles = affine(vectors, frequencies, np.zeros(len(frequencies)))
    features: Floats = np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(len(frequencies))
    return features


@dataclass(frozen=True)
class KernelSvm(Logistic):
    frequencies: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        vectors, own = Vectors.of(data, engine), settings.kernel_svm
        gamma = own.gamma or 1 / (4 * data.n_codes.size)
        frequencies = generator(seed, "kernel_svm").normal(0, (2 * gamma) ** 0.5, (own.dimensions // 2, vectors.width))
        parts, lift = data.in_parts(max(vectors.width, own.dimensions)), partial(fourier_features, frequencies)
        return cls(vectors.columns, vectors.cells, *_fit_margins(parts, vectors, lift, own, engine), frequencies)

    def score_vectors(self, vectors: Floats) -> Floats:
        return super().score_vectors(fourier_features(self.frequencies, vectors))
