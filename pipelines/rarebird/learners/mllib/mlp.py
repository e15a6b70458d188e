"""A multilayer perceptron with sigmoid hidden layers."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import BeforeValidator, Field
from scipy.special import expit

from rarebird.arrays import Floats, Ints
from rarebird.config.section import Budget, Section, as_list, setting
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, LibraryJob, LibraryRows
from rarebird.kernels.affine import affine
from rarebird.learners.mllib.base import VectorLearner, Vectors
from rarebird.seeds import generator, java_seed

LayerSizes = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], BeforeValidator(as_list)]


class MlpSettings(Section):
    """The settings of `mlp`."""

    hidden: LayerSizes = setting((32,), "The sizes of the hidden layers.")
    iterations: Budget = setting(50, "Iterations of the optimiser, at most.")


def _resample(seed: int, rows: LibraryRows, number: int) -> LibraryRows:
    """MLlib's perceptron takes no weights, so rows are repeated by them."""
    vectors, labels, weights = rows
    rng = generator(seed, "mlp", number)
    chosen = rng.permutation(np.repeat(np.arange(weights.size), (weights + rng.random(weights.size)).astype(np.int64)))
    return vectors[chosen], labels[chosen], np.ones(chosen.size)


@dataclass(frozen=True)
class Mlp(VectorLearner):
    """Its layers' sizes and weights."""

    Settings = MlpSettings
    layers: Ints
    weights: Floats  # As MLlib keeps them: each layer's matrix by columns, then its offsets.

    @classmethod
    def fit(cls, data: TrainingSet, settings: MlpSettings, engine: Engine, seed: int) -> Self:
        vectors = Vectors.of(data, engine)
        layers = [vectors.width, *settings.hidden, data.blocks.n_classes]
        job = LibraryJob(
            "pyspark.ml.classification:MultilayerPerceptronClassifier",
            {"layers": layers, "maxIter": settings.iterations, "blockSize": 512, "seed": java_seed(seed, "mlp")},
            vectors.readers(data.library_readers(vectors.width), partial(_resample, seed)),
            lambda model: (model.weights.toArray(),),
        )
        return cls(vectors.columns, vectors.cells, np.array(layers), *engine.fit_library(job))

    def score_vectors(self, vectors: Floats) -> Floats:
        rest = self.weights
        for depth, (n_in, n_out) in enumerate(pairwise(self.layers.tolist())):
            matrix, offsets, rest = np.split(rest, [n_in * n_out, (n_in + 1) * n_out])
            vectors = affine(expit(vectors) if depth else vectors, matrix.reshape(n_in, n_out).T.copy(), offsets)
        return vectors
