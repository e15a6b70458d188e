"""What samplers and learners are given."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarebird.arrays import Bools, Codes, Floats, Floats32, Ints
from rarebird.methods.small_blocks import SmallBlocks
from rarebird.storage.blocks import Blocks

_PART_CELLS = 4_000_000
_FEW_ROWS = 100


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

    def gather(self, home: range, n_wanted: Sequence[int]) -> tuple[Codes, Codes, Ints]:
        """Codes, labels and weights from the home blocks, and from those after them for a class that has too few.

        One block is read whole. Of several, each gives the same share: enough for n_wanted, and a block's worth in all.
        """
        blocks, pieces, weights = self.blocks, list[tuple[int, int, int]](), list[Ints]()
        for label, least in enumerate(n_wanted):
            # In a small class a share of each block might hold no row with a weight.
            share = min(1, max(1, max(least, _FEW_ROWS) * blocks.n_blocks / self.class_rows[label]) / len(home))
            n_rows = 0
            for lender in np.roll(np.arange(blocks.n_blocks), -home.start).tolist():
                if n_rows >= least and lender not in home:
                    break
                if n_read := math.ceil(share * blocks.counts[lender, label]):
                    pieces.append((lender, label, n_read))
                    weights.append(blocks.weights(lender, label)[:n_read])
                    n_rows += int(np.count_nonzero(weights[-1]))
        _, labels, sizes = np.array(pieces).T
        codes = np.empty((sizes.sum(), self.n_codes.size), np.uint8)
        for (lender, label, _), own in zip(pieces, np.split(codes, np.cumsum(sizes)[:-1]), strict=True):
            blocks.read_first(lender, label, own)
        return codes, np.repeat(labels.astype(np.uint8), sizes), np.concatenate(weights)

    def homes(self, most: int) -> list[range]:
        """The blocks, in at most so many runs."""
        n_homes = min(most, self.blocks.n_blocks)
        return [
            range(*ends) for ends in itertools.pairwise(i * self.blocks.n_blocks // n_homes for i in range(n_homes + 1))
        ]

    def in_parts(self, width: int, label: int | None = None) -> Parts:
        """width: the floats that a row will take. With a label, only that class."""
        is_wanted = np.full(self.class_rows.size, True) if label is None else np.arange(self.class_rows.size) == label
        n_rows, totals = int(self.class_rows[is_wanted].sum()), self.blocks.totals * is_wanted
        n_parts = -(-max(n_rows * width, int(totals.sum()) * self.n_codes.size // 8) // _PART_CELLS)
        return Parts(self.blocks, SmallBlocks.of(totals, n_parts), n_rows, self.class_weights[is_wanted].sum() / n_rows)
