"""Undersampling by cluster: MLlib's k-means groups the common rows, and every group keeps its share."""

from functools import partial

import numpy as np

from rarebird.arrays import Floats, Floats32
from rarebird.engine import Engine, LibraryJob
from rarebird.engine.base import LibraryRows
from rarebird.kernels.neighbours import nearest
from rarebird.kernels.scaling import as_points
from rarebird.methods.learners.mllib.base import java_seed
from rarebird.methods.samplers.base import Destination, Rebalanced, shrinkage, whole
from rarebird.methods.settings import RebalanceSettings
from rarebird.methods.training_set import Parts, TrainingSet
from rarebird.storage.blocks import Blocks


def _read_points(parts: Parts, positions: Floats32, number: int) -> LibraryRows:
    codes, labels, weights = parts.read(number)
    return as_points(codes, positions), labels, weights


def _weigh_block(
    blocks: Blocks, positions: Floats32, factors: Floats, centres: dict[int, Floats32], block: int
) -> None:
    for label, n_rows in enumerate(blocks.counts[block].tolist()):
        weights = np.ones(n_rows, np.int64)
        if label in centres:
            clusters, distances = nearest(as_points(blocks.codes(block, label), positions), centres[label], 1, False)
            # Rows are taken at even steps, cluster by cluster and from each centre outward.
            steps = np.arange(n_rows + 1) + blocks.counts[:block, label].sum()
            weights[np.lexsort((distances.ravel(), clusters.ravel()))] = np.diff(whole(steps, factors[label]))
        blocks.write_weights(block, label, weights)


def undersample_by_cluster(
    data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int
) -> Rebalanced:
    blocks, factors, centres = out.weighing(data.blocks), shrinkage(data.blocks.totals, settings.ratio), {}
    for label in np.flatnonzero(factors < 1).tolist():
        parts = data.in_parts(data.n_codes.size, label)
        own = {
            "k": settings.cluster.clusters,
            "maxIter": settings.cluster.iterations,
            "seed": java_seed(seed, "cluster", label),
        }
        job = LibraryJob("kmeans", own, partial(_read_points, parts, data.positions), parts.n_parts)
        centres[label] = engine.fit_library(job)[0].astype(np.float32)
    engine.map(partial(_weigh_block, blocks, data.positions, factors, centres), range(blocks.n_blocks))
    return Rebalanced(blocks)
