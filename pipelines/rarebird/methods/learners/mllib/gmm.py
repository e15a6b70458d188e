"""A mixture of Gaussians for each class, fitted by EM."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import logsumexp

from rarebird.arrays import Floats
from rarebird.engine import Engine
from rarebird.engine.base import LibraryRows
from rarebird.errors import InputError
from rarebird.kernels.affine import affine
from rarebird.methods.learners.mllib.base import VectorLearner, Vectors, fit_mllib, java_seed
from rarebird.methods.seeds import generator
from rarebird.methods.settings import TrainSettings
from rarebird.methods.training_set import TrainingSet

# At this deviation a typical density is 1 in any dimension. MLlib's EM takes tiny ones for 0.
SCALE = (2 * np.pi * np.e) ** -0.5
_MOST_WIDTH = 1000
_ROWS_PER_DIMENSION = 20
_LEAST_VARIANCE = 1e-6


def _blur(noise: float, n_repeats: int, seed: int, rows: LibraryRows, part: int) -> LibraryRows:
    """MLlib cannot regularise a covariance, so noise does; without it, categories would make each singular."""
    vectors, labels, weights = (np.repeat(each, n_repeats, axis=0) for each in rows)
    return SCALE * (vectors + generator(seed, "gmm", part).normal(0, noise, vectors.shape)), labels, weights


@dataclass(frozen=True)
class Gmm(VectorLearner):
    # By class and component: what makes it a standard normal, and the log of its weight times its peak density.
    matrices: Floats
    offsets: Floats
    peaks: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: TrainSettings, engine: Engine, seed: int) -> Self:
        vectors, own, mixtures = Vectors.of(data, engine), settings.gmm, []
        if vectors.width > _MOST_WIDTH:
            raise InputError(
                f"gmm would have {vectors.width:,} dimensions; the limit is {_MOST_WIDTH:,}. Lower select.keep."
            )
        for label in range(data.blocks.n_classes):
            parts = data.in_parts(vectors.width, label)
            n_repeats = -(-_ROWS_PER_DIMENSION * own.components * vectors.width // parts.n_rows)
            em = {"k": own.components, "maxIter": own.iterations, "seed": java_seed(seed, "gmm", label)}
            mixtures.append(fit_mllib("gmm", em, parts, vectors, engine, partial(_blur, own.noise, n_repeats, seed)))
        shares, means, covariances = map(np.array, zip(*mixtures, strict=True))
        variances, axes = np.linalg.eigh(covariances)
        variances = np.maximum(variances, _LEAST_VARIANCE)
        matrices = np.ascontiguousarray(axes.swapaxes(-1, -2) / np.sqrt(variances)[..., None])
        peaks = (
            np.log(np.maximum(shares, 1e-300) * data.class_weights[:, None])
            - np.log(2 * np.pi * variances).sum(axis=2) / 2
        )
        return cls(vectors.columns, vectors.cells, SCALE * matrices, -(matrices @ means[..., None])[..., 0], peaks)

    def score_vectors(self, vectors: Floats) -> Floats:
        terms = np.empty((len(vectors), *self.peaks.shape))
        for each in np.ndindex(self.peaks.shape):
            terms[:, *each] = (
                self.peaks[each] - (affine(vectors, self.matrices[each], self.offsets[each]) ** 2).sum(axis=1) / 2
            )
        scores: Floats = logsumexp(terms, axis=2)
        return scores
