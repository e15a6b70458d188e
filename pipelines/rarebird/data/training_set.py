"""What samplers and learners are given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rarebird.arrays import Bools, Codes, Floats32, Ints
from rarebird.data.blocks import Blocks, SmallBlocks
from rarebird.engine import LibraryRows, Readers

_TASK_CELLS = 4_000_000
_FEW_ROWS, _TINY_CLASS_ROWS = 100, 30


def rare_class(totals: Ints) -> int:
    """The class that undersampling cuts the others down to: the smallest, passing over tiny ones if it can."""
    return int(np.where(totals >= min(_TINY_CLASS_ROWS, np.sort(totals)[-2]), totals, np.inf).argmin())


def _read_kept_rows(blocks: Blocks, small: SmallBlocks, mean_weight: float, block: int) -> LibraryRows:
    codes, labels = small.read(blocks, block)
    weights = np.concatenate(small.weights(blocks, block))
    return codes[weights > 0], labels[weights > 0], weights[weights > 0] / mean_weight


@dataclass(frozen=True)
class TrainingSet:
    """The encoded training rows with their weights, and what is known of each feature."""

    blocks: Blocks
    n_codes: Ints  # Per feature.
    is_nominal: Bools
    positions: Floats32  # See `kernels.neighbours.scaling`.
    class_rows: Ints  # Each class's rows with a weight above 0...
    class_weights: Ints  # ...and their total weight.
    small_blocks: SmallBlocks | None = None  # In which the weights were chosen.

    def _rows_to_read(self, partition: range, label: int, n_wanted: int) -> Iterator[tuple[int, Ints]]:
        """Yield blocks, each with the weights of the first rows of the class that are to be read from it."""
        n_blocks = self.blocks.n_blocks
        # In a small class a share of each block might hold no row with a weight.
        blocks_worth = max(1, max(n_wanted, _FEW_ROWS) * n_blocks / self.class_rows[label])
        share = min(1, blocks_worth / len(partition))
        n_found = 0
        for block in [*range(partition.start, n_blocks), *range(partition.start)]:
            if n_found >= n_wanted and block not in partition:
                return
            if n_rows := math.ceil(share * self.blocks.counts[block, label]):
                weights = self.blocks.weights(block, label)[:n_rows]
                n_found += int(np.count_nonzero(weights))
                yield block, weights

    def gather(self, partition: range, n_wanted: Sequence[int]) -> tuple[Codes, Codes, Ints]:
        """Codes, labels and weights from a partition's blocks. A class with too few takes rows from the next ones.

        One block is read whole. Of several, each gives the same share: enough for n_wanted, and a block's worth in all.
        """
        reads: list[tuple[int, int, Ints]] = []
        for label, n_rows in enumerate(n_wanted):
            reads += [(block, label, weights) for block, weights in self._rows_to_read(partition, label, n_rows)]
        all_weights = np.concatenate([weights for _, _, weights in reads])
        codes = np.empty((all_weights.size, self.n_codes.size), np.uint8)
        labels = np.empty(all_weights.size, np.uint8)
        stop = 0
        for block, label, weights in reads:
            start, stop = stop, stop + weights.size
            self.blocks.read_first(block, label, codes[start:stop])
            labels[start:stop] = label
        return codes, labels, all_weights

    def library_readers(self, width: int, label: int | None = None) -> Readers:
        """Each gives the codes, labels and weights (1 on average) of as many kept rows as fit a task as floats.

        width: the floats that a row will take. With a label, only that class.
        """
        is_wanted = np.full(self.class_rows.size, True) if label is None else np.arange(self.class_rows.size) == label
        n_rows, totals = int(self.class_rows[is_wanted].sum()), self.blocks.totals * is_wanted
        n_tasks = -(-max(n_rows * width, int(totals.sum()) * self.n_codes.size // 8) // _TASK_CELLS)
        small, mean_weight = SmallBlocks.of(totals, n_tasks), self.class_weights[is_wanted].sum() / n_rows
        return [partial(_read_kept_rows, self.blocks, small, mean_weight, block) for block in range(n_tasks)]
