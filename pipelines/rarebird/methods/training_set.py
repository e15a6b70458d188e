"""What samplers and learners are given."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarebird.arrays import Bools, Codes, Floats, Floats32, Ints
from rarebird.methods.small_blocks import SmallBlocks, labelled
from rarebird.storage.blocks import Blocks

_PART_CELLS = 4_000_000


@dataclass(frozen=True)
class Parts:
    """The rows that rebalancing kept, in parts small enough to be spelled out as floats for a library."""

    blocks: Blocks
    small: SmallBlocks
    n_rows: int
    mean_weight: float

    @property
    def n_parts(self) -> int:
        return self.small.n_blocks

    def read(self, part: int) -> tuple[Codes, Codes, Floats]:
        """Codes, labels, and weights whose mean over all parts is 1."""
        (codes, labels), weights = (
            self.small.read(self.blocks, part),
            np.concatenate(self.small.weights(self.blocks, part)),
        )
        return codes[weights > 0], labels[weights > 0], weights[weights > 0] / self.mean_weight


@dataclass(frozen=True)
class TrainingSet:
    blocks: Blocks
    n_codes: Ints  # Per feature.
    is_nominal: Bools
    positions: Floats32  # See `kernels.scaling`.
    class_rows: Ints  # Each class's rows with a weight above 0...
    class_weights: Ints  # ...and their total weight.
    small_blocks: SmallBlocks | None = None  # In which the weights were chosen.

    def gather(self, block: int, n_wanted: Sequence[int]) -> tuple[Codes, Codes, Ints]:
        """A block's codes, labels and weights, with rows of the blocks after it for a class that has too few."""
        blocks, codes, weights = self.blocks, list[Codes](), list[Ints]()
        for label, least in enumerate(n_wanted):
            lenders, n_rows = [], 0
            for lender in np.roll(np.arange(blocks.n_blocks), -block).tolist():
                if blocks.counts[lender, label] and n_rows < least:
                    lenders.append(lender)
                    weights.append(blocks.weights(lender, label))
                    n_rows += int(np.count_nonzero(weights[-1]))
            codes.append(np.concatenate([blocks.codes(lender, label) for lender in lenders]))
        return *labelled(codes), np.concatenate(weights)

    def in_parts(self, width: int, label: int | None = None) -> Parts:
        """width: the floats that a row will take. With a label, only that class."""
        is_wanted = np.full(self.class_rows.size, True) if label is None else np.arange(self.class_rows.size) == label
        n_rows, totals = int(self.class_rows[is_wanted].sum()), self.blocks.totals * is_wanted
        n_parts = -(-max(n_rows * width, int(totals.sum()) * self.n_codes.size // 8) // _PART_CELLS)
        return Parts(self.blocks, SmallBlocks.of(totals, n_parts), n_rows, self.class_weights[is_wanted].sum() / n_rows)
