"""Where a sampler writes, what it returns, and the class sizes that it aims at."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.config.section import Section
from rarebird.config.training import RebalanceSettings
from rarebird.data.blocks import Blocks, SmallBlocks
from rarebird.data.training_set import TrainingSet, rare_class
from rarebird.engine import Engine
from rarebird.evaluation.convergence import Convergence
from rarebird.io import Location


@dataclass(frozen=True)
class Destination:
    """The folder in which a sampler keeps its weights, or its new rows."""

    folder: Location

    def weighing(self, blocks: Blocks) -> Blocks:
        return replace(blocks, weights_folder=self.folder / "weights")

    def rewriting(self, blocks: Blocks, labels: Iterable[int], counts: Ints) -> Blocks:
        return Blocks(blocks.folder, counts, None, dict.fromkeys(labels, self.folder / "rows"))


@dataclass(frozen=True)
class Rebalanced:
    """The blocks as a sampler leaves them."""

    blocks: Blocks
    small_blocks: SmallBlocks | None = None
    convergence: Convergence | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sampler:
    """A way to rebalance. A recipe gives its settings as `rebalance.NAME`."""

    resample: Callable[[TrainingSet, Destination, RebalanceSettings, Engine, int], Rebalanced]
    Settings: type[Section] = Section
    needs_spark: bool = False


def growth(totals: Ints, ratio: float) -> Floats:
    """By how much to multiply each class, for `ratio` of its rows per 100 of the commonest."""
    factors: Floats = np.maximum(1, ratio / 100 * totals.max() / totals)
    factors[totals.argmax()] = 1
    return factors


def shrinkage(totals: Ints, ratio: float) -> Floats:
    """By how much to multiply each class, for `ratio` rows of the rare one per 100 of it."""
    rare = rare_class(totals)
    is_cut = (totals >= totals[rare]) & (np.arange(totals.size) != rare)
    return np.where(is_cut, np.minimum(1, 100 / ratio * totals[rare] / totals), 1)


def whole(n_rows: Ints, factors: Floats | float) -> Ints:
    return np.ceil(np.round(n_rows * factors, 6)).astype(np.int64)
