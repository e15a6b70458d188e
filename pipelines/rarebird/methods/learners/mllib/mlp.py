"""A multilayer perceptron with sigmoid hidden layers."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import expit

from rarebird.arrays import Floats, Ints
from rarebird.engine import Engine
from rarebird.engine.base import LibraryRows
from rarebird.kernels.affine import affine
from rarebird.methods.learners.mllib.base import VectorLearner, Vectors, fit_mllib, java_seed
from rarebird.methods.seeds import generator
from rarebird.methods.settings import TrainSettings
from rarebird.methods.training_set import TrainingSet


def _resample(seed: int, rows: LibraryRows, part: int) -> LibraryRows:
    """MLlib's perceptron takes no weights, so rows are repeated by them."""
    vectors, labels, weights = rows
    rng = generator(seed, "mlp", part)
    chosen = rng.permutation(np.repeat(np.arange(weights.size), (weights + rng.random(weights.size)).astype(np.int64)))
    return vectors[chosen], labels[chosen], np.ones(chosen.size)


@dataclass(frozen=True)
class Mlp(VectorLearner):
    layers: Ints
    weights: Floats  # As MLlib keeps them: each layer's matrix by columns, then its offsets.

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        vectors = Vectors.of(data, engine)
        layers = [vectors.width, *settings.mlp.hidden, data.blocks.n_classes]
        own = {"layers": layers, "maxIter": settings.mlp.iterations, "blockSize": 512, "seed": java_seed(seed, "mlp")}
        [weights] = fit_mllib("mlp", own, data.in_parts(vectors.width), vectors, engine, partial(_resample, seed))
        return cls(vectors.columns, vectors.cells, np.array(layers), weights)

    def score_vectors(self, vectors: Floats) -> Floats:
        rest = self.weights
        for depth, (n_in, n_out) in enumerate(pairwise(self.layers.tolist())):
            matrix, offsets, rest = np.split(rest, [n_in * n_out, (n_in + 1) * n_out])
            vectors = affine(expit(vectors) if depth else vectors, matrix.reshape(n_in, n_out).T.copy(), offsets)
        return vectors
