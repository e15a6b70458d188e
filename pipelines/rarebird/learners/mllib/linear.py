"""Logistic regression and support vector machines, linear and with a Gaussian kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from rarebird.arrays import Floats
from rarebird.config.section import Budget, Positive, Section, setting
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, LibraryJob, LibraryRows, Readers
from rarebird.io.onnx_graph import Graph
from rarebird.kernels.affine import affine
from rarebird.learners.mllib.base import VectorLearner, Vectors
from rarebird.seeds import generator


class LinearSettings(Section):
    """The settings of `logistic` and `svm`."""

    penalty: float = setting(1e-4, "The L2 penalty.", ge=0)
    iterations: Budget = setting(100, "Iterations of the optimiser, at most.")

    def for_mllib(self) -> dict[str, object]:
        fixed = {"standardization": False, "tol": 1e-5, "weightCol": "weight"}
        return {"regParam": self.penalty, "maxIter": self.iterations, **fixed}


class KernelSvmSettings(LinearSettings):
    """The settings of `kernel_svm`."""

    dimensions: int = setting(300, "Random Fourier features.", ge=2, le=10_000)
    gamma: Positive | None = setting(None, "Of the kernel. By default 1 / (4 × features).")


def _with_negative_class(matrix: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """Of two classes, MLlib fits only the positive one's margin."""
    n_added = int(len(matrix) == 1)
    return np.ascontiguousarray(np.pad(matrix, ((n_added, 0), (0, 0)))), np.pad(offsets, (n_added, 0))


@dataclass(frozen=True)
class Logistic(VectorLearner):
    """A margin for each class that is linear in the vectors."""

    Settings = LinearSettings
    matrix: Floats
    offsets: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, engine: Engine, seed: int) -> Self:
        vectors = Vectors.of(data, engine)
        job = LibraryJob(
            "pyspark.ml.classification:LogisticRegression",
            settings.for_mllib(),
            vectors.readers(data.library_readers(vectors.width)),
            lambda model: (model.coefficientMatrix.toArray(), model.interceptVector.toArray()),
        )
        return cls(vectors.columns, vectors.cells, *_with_negative_class(*engine.fit_library(job)))

    def score_vectors(self, vectors: Floats) -> Floats:
        return affine(vectors, self.matrix, self.offsets)

    def to_onnx(self, g: Graph, codes: str) -> str | None:
        by_code = self.matrix.T[self.columns] * self.cells[:, :, None]
        return g("Add", g.total(g.look_up(by_code, codes)), self.offsets)


def _against_rest(label: int, lift: Callable[[Floats], Floats], read: Callable[[], LibraryRows]) -> LibraryRows:
    vectors, labels, weights = read()
    return lift(vectors), labels == label, weights


def _fit_margins(
    readers: Readers, n_classes: int, lift: Callable[[Floats], Floats], settings: LinearSettings, engine: Engine
) -> tuple[Floats, Floats]:
    lines = []
    for label in range(n_classes) if n_classes > 2 else [1]:
        job = LibraryJob(
            "pyspark.ml.classification:LinearSVC",
            settings.for_mllib(),
            [partial(_against_rest, label, lift, read) for read in readers],
            lambda model: (model.coefficients.toArray(), np.array(model.intercept)),
        )
        lines.append(engine.fit_library(job))
    return _with_negative_class(*map(np.array, zip(*lines, strict=True)))


class Svm(Logistic):
    """The margins are fitted by hinge loss, each class against the rest."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: LinearSettings, engine: Engine, seed: int) -> Self:
        vectors = Vectors.of(data, engine)
        readers = vectors.readers(data.library_readers(vectors.width))
        margins = _fit_margins(readers, data.blocks.n_classes, np.asarray, settings, engine)
        return cls(vectors.columns, vectors.cells, *margins)


def fourier_features(frequencies: Floats, vectors: Floats) -> Floats:
    """Rahimi and Recht's map, under which a dot product is about a Gaussian kernel."""
    angles = affine(vectors, frequencies, np.zeros(len(frequencies)))
    return np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(len(frequencies))


@dataclass(frozen=True)
class KernelSvm(Logistic):
    """A linear SVM on random Fourier features."""

    Settings = KernelSvmSettings
    frequencies: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: KernelSvmSettings, engine: Engine, seed: int) -> Self:
        vectors, gamma = Vectors.of(data, engine), settings.gamma or 1 / (4 * data.n_codes.size)
        shape = (settings.dimensions // 2, vectors.width)
        frequencies = generator(seed, "kernel_svm").normal(0, (2 * gamma) ** 0.5, shape)
        readers = vectors.readers(data.library_readers(max(vectors.width, settings.dimensions)))
        margins = _fit_margins(readers, data.blocks.n_classes, partial(fourier_features, frequencies), settings, engine)
        return cls(vectors.columns, vectors.cells, *margins, frequencies)

    def score_vectors(self, vectors: Floats) -> Floats:
        return super().score_vectors(fourier_features(self.frequencies, vectors))

    def to_onnx(self, g: Graph, codes: str) -> None:
        return None
