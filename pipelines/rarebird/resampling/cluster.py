"""Undersampling by cluster: MLlib's k-means groups the common rows, and every group keeps its share."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rarebird.arrays import Floats, Floats32
from rarebird.config.section import Budget, Section, setting
from rarebird.config.training import RebalanceSettings
from rarebird.data.blocks import Blocks
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine, LibraryJob, LibraryRows
from rarebird.kernels.neighbours.scaling import as_points
from rarebird.kernels.neighbours.search import nearest
from rarebird.resampling.base import Destination, Rebalanced, Sampler, shrinkage, whole
from rarebird.seeds import java_seed


class ClusterSettings(Section):
    """The settings of `cluster`."""

    clusters: int = setting(50, "Clusters of the common rows.", ge=2, le=10_000)
    iterations: Budget = setting(10, "Of k-means.")


def _read_points(positions: Floats32, read: Callable[[], LibraryRows]) -> LibraryRows:
    codes, labels, weights = read()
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


def cluster(data: TrainingSet, out: Destination, settings: RebalanceSettings, engine: Engine, seed: int) -> Rebalanced:
    blocks, factors, centres = out.weighing(data.blocks), shrinkage(data.blocks.totals, settings.ratio), {}
    for label in np.flatnonzero(factors < 1).tolist():
        k_means = {"k": settings.cluster.clusters, "maxIter": settings.cluster.iterations}
        job = LibraryJob(
            "pyspark.ml.clustering:KMeans",
            # The block solver fails on fewer different rows than clusters.
            k_means | {"solver": "row", "seed": java_seed(seed, "cluster", label)},
            [partial(_read_points, data.positions, read) for read in data.library_readers(data.n_codes.size, label)],
            lambda model: (np.array(model.clusterCenters(), np.float32),),
        )
        centres[label] = engine.fit_library(job)[0]
    engine.map(partial(_weigh_block, blocks, data.positions, factors, centres), range(blocks.n_blocks))
    return Rebalanced(blocks)


CLUSTER = Sampler(cluster, ClusterSettings, needs_spark=True)
