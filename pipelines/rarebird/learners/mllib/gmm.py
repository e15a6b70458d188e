"""A mixture of Gaussians for each class, fitted by EM."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp

from rarebird.arrays import Floats
from rarebird.config.section import Budget, Section, setting
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, Fitted, LibraryJob, LibraryRows
from rarebird.errors import InputError
from rarebird.kernels.affine import affine
from rarebird.learners.mllib.base import VectorLearner, Vectors
from rarebird.seeds import generator, java_seed

# At this deviation a typical density is 1 in any dimension. MLlib's EM takes tiny ones for 0.
SCALE = (2 * np.pi * np.e) ** -0.5
_MOST_WIDTH = 1000
_ROWS_PER_DIMENSION = 20
_LEAST_VARIANCE = 1e-6


class GmmSettings(Section):
    """The settings of `gmm`."""

    components: int = setting(2, "Gaussians for each class.", ge=2, le=100)
    iterations: Budget = setting(20, "Iterations of the optimiser, at most.")
    noise: float = setting(0.3, "Added to the rows, in standard deviations.", ge=0.01, le=10)


def _export(model: Any) -> Fitted:
    means = np.array([gaussian.mean.toArray() for gaussian in model.gaussians])
    return np.array(model.weights), means, np.array([gaussian.cov.toArray() for gaussian in model.gaussians])


def _blur(noise: float, n_repeats: int, seed: int, rows: LibraryRows, number: int) -> LibraryRows:
    """MLlib cannot regularise a covariance, so noise does; without it, categories would make each singular."""
    vectors, labels, weights = (np.repeat(each, n_repeats, axis=0) for each in rows)
    return SCALE * (vectors + generator(seed, "gmm", number).normal(0, noise, vectors.shape)), labels, weights


@dataclass(frozen=True)
class Gmm(VectorLearner):
    """A row goes by its density under each class's mixture."""

    Settings = GmmSettings
    # By class and component: what makes it a standard normal, and the log of its weight times its peak density.
    matrices: Floats
    offsets: Floats
    peaks: Floats

    @classmethod
    def fit(cls, data: TrainingSet, settings: GmmSettings, engine: Engine, seed: int) -> Self:
        vectors, mixtures = Vectors.of(data, engine), []
        if vectors.width > _MOST_WIDTH:
            remedy = "Lower select.keep."
            raise InputError(f"gmm would have {vectors.width:,} dimensions; the limit is {_MOST_WIDTH:,}. {remedy}")
        for label in range(data.blocks.n_classes):
            n_repeats = -(-_ROWS_PER_DIMENSION * settings.components * vectors.width // int(data.class_rows[label]))
            blur = partial(_blur, settings.noise, n_repeats, seed)
            em = {"k": settings.components, "maxIter": settings.iterations, "seed": java_seed(seed, "gmm", label)}
            readers = vectors.readers(data.library_readers(vectors.width, label), blur)
            job = LibraryJob("pyspark.ml.clustering:GaussianMixture", em | {"weightCol": "weight"}, readers, _export)
            mixtures.append(engine.fit_library(job))
        shares, means, covariances = map(np.array, zip(*mixtures, strict=True))
        variances, axes = np.linalg.eigh(covariances)
        variances = np.maximum(variances, _LEAST_VARIANCE)
        matrices = np.ascontiguousarray(axes.swapaxes(-1, -2) / np.sqrt(variances)[..., None])
        log_weights = np.log(np.maximum(shares, 1e-300) * data.class_weights[:, None])
        peaks = log_weights - np.log(2 * np.pi * variances).sum(axis=2) / 2
        return cls(vectors.columns, vectors.cells, SCALE * matrices, -(matrices @ means[..., None])[..., 0], peaks)

    def score_vectors(self, vectors: Floats) -> Floats:
        terms = np.empty((len(vectors), *self.peaks.shape))
        for each in np.ndindex(self.peaks.shape):
            standardised = affine(vectors, self.matrices[each], self.offsets[each])
            terms[:, *each] = self.peaks[each] - (standardised**2).sum(axis=1) / 2
        return logsumexp(terms, axis=2)
