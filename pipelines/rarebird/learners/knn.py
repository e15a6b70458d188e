"""The k-nearest-neighbour rule, on the rows or prototypes that rebalancing left."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, Self

import numpy as np

from rarebird.arrays import Codes, Floats, Floats32, Ints, Ints32
from rarebird.config.section import Section, one_of, setting
from rarebird.data.blocks import Blocks
from rarebird.data.training_set import TrainingSet
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.kernels.neighbours.scaling import as_points
from rarebird.kernels.neighbours.search import kernel_weights, nearest
from rarebird.learners.base import Learner

_NEIGHBOURS = 25
_MOST_CELLS = 100_000_000
_ROWS_PER_ORTHANT = 500  # From so many times 2 ** n_features rows, a k-d tree beats looking at all.
_FEWEST_TREE_ROWS = 100_000
_BATCH_ROWS = 16_384
_PLAIN, _SUM, _PRODUCT = _VOTES = ("plain", "gaussian_sum", "gaussian_product")


class KnnSettings(Section):
    """The settings of `knn`."""

    neighbours: int | None = setting(None, "By default √rows, up to 25; after prototypes, 1.", ge=1, le=500)
    vote: Annotated[str, one_of(_VOTES)] = setting(_PLAIN, "Whether nearer neighbours count more.")
    bandwidth: float = setting(1.0, "In times Scott's rule.", ge=1e-3, le=1e3)


def _kept_rows(blocks: Blocks, place: tuple[int, int]) -> tuple[Codes, Codes, Ints]:
    weights = blocks.weights(*place)
    labels = np.full(np.count_nonzero(weights), place[1], np.uint8)
    return blocks.codes(*place)[weights > 0], labels, weights[weights > 0]


@dataclass(frozen=True)
class Knn(Learner):
    """The training rows, which vote for their classes by their weights."""

    Settings = KnnSettings
    codes: Codes
    labels: Codes
    weights: Ints
    positions: Floats32
    widths: Floats  # Of each feature's kernel.
    rule: Ints  # The number of classes, k, and the vote's place in _VOTES.

    @classmethod
    def fit(cls, data: TrainingSet, settings: KnnSettings, engine: Engine, seed: int) -> Self:
        blocks, n_features = data.blocks, data.n_codes.size
        # The rarest class comes first, and so wins a tie in distance.
        by_rarity = np.argsort(blocks.totals, kind="stable").tolist()
        places = [(block, label) for label in by_rarity for block in range(blocks.n_blocks)]
        if (n_rows := int(data.class_rows.sum())) * n_features > _MOST_CELLS:
            raise InputError(
                f"knn would keep {n_rows:,} rows of {n_features:,} features; the limit is {_MOST_CELLS:,} cells. "
                "Set rebalance.method to rus, eus or prototypes, or lower select.keep."
            )
        codes, labels, weights = map(np.concatenate, zip(*engine.map(partial(_kept_rows, blocks), places), strict=True))
        deviations = np.array([data.positions[i][column].std(dtype=np.float64) for i, column in enumerate(codes.T)])
        scotts_factor = n_rows ** (-1 / (n_features + 4))
        widths = settings.bandwidth * np.where(deviations > 1e-9, deviations, 1) * scotts_factor
        k = min(n_rows, settings.neighbours or min(_NEIGHBOURS, int(n_rows**0.5)))
        rule = np.array([blocks.n_classes, k, _VOTES.index(settings.vote)])
        return cls(codes, labels, weights, data.positions, widths, rule)

    @cached_property
    def _points(self) -> Floats32:
        return as_points(self.codes, self.positions)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # Slow to import.

        return KDTree(self._points, leafsize=64, balanced_tree=False)

    def _neighbours(self, rows: Floats32, k: int) -> Ints32:
        if len(self.codes) >> self.codes.shape[1] < _ROWS_PER_ORTHANT or len(self.codes) < _FEWEST_TREE_ROWS:
            return nearest(rows, self._points, k, False)[0]
        distances, found = self._tree.query(rows, k + 1)
        # The tree knows no rule for ties.
        is_tied, neighbours = distances[:, k] <= distances[:, k - 1] * (1 + 1e-5), found[:, :k].astype(np.int32)
        neighbours[is_tied] = nearest(rows[is_tied], self._points, k, False)[0]
        return np.asarray(neighbours)

    def score(self, codes: Codes) -> Floats:
        return np.vstack([self._score_batch(some) for some in np.array_split(codes, 1 + len(codes) // _BATCH_ROWS)])

    def _score_batch(self, codes: Codes) -> Floats:
        n_classes, k, vote = self.rule.tolist()
        rows = as_points(codes, self.positions)
        neighbours = self._neighbours(rows, k)
        weights = self.weights[neighbours].astype(np.float64)
        if _VOTES[vote] != _PLAIN:
            weights *= kernel_weights(rows, self._points, neighbours, self.widths, _VOTES[vote] == _PRODUCT)
        cells = np.arange(len(rows))[:, None] * n_classes + self.labels[neighbours]
        votes = np.bincount(cells.ravel(), weights.ravel(), len(rows) * n_classes).reshape(-1, n_classes)
        return np.log(votes / votes.sum(axis=1, keepdims=True) + 0.5 / k)
