"""The training rows cut finer than they are stored, for methods whose cost is the square of a block."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rarebird.arrays import Codes, Ints
from rarebird.data.blocks import Blocks
from rarebird.errors import InputError

_MOST_ROWS = 50_000


def labelled(by_class: Sequence[Codes]) -> tuple[Codes, Codes]:
    return np.concatenate(by_class), np.repeat(np.arange(len(by_class), dtype=np.uint8), list(map(len, by_class)))


def count_blocks(totals: Ints, usual_rows: int, chosen: int | None, setting: str) -> int:
    """The chosen number, if its blocks are small enough."""
    fewest = math.ceil(totals.sum() / _MOST_ROWS)
    if chosen and chosen < fewest:
        raise InputError(
            f"{setting} is {chosen:,}, but a block's limit is {_MOST_ROWS:,} rows. Raise it to {fewest:,} or more."
        )
    return min(chosen or math.ceil(totals.sum() / usual_rows), int(totals.max()))


@dataclass(frozen=True)
class SmallBlocks:
    """Each has an equal share of every class, or else borrows rows of it that other blocks have too."""

    n_blocks: int
    totals: Sequence[int]
    borrowed: Sequence[int]  # By class: its rows in each block if it is lent, or else 0.

    @classmethod
    def of(cls, totals: Ints, n_blocks: int, least_share: float = 0) -> Self:
        """least_share: what to fill each class up to, as a share of the block's largest."""
        wanted = np.minimum(totals, int(least_share * (totals.max() // n_blocks)))
        return cls(n_blocks, totals.tolist(), np.where(wanted * n_blocks > totals, wanted, 0).tolist())

    def rows(self, block: int, label: int) -> range:
        total, n_rows = self.totals[label], self.borrowed[label]
        if n_rows:
            return range(start := block * n_rows % total, start + n_rows)
        return range(block * total // self.n_blocks, (block + 1) * total // self.n_blocks)

    def read(self, blocks: Blocks, block: int) -> tuple[Codes, Codes]:
        """The block's codes and labels, by class."""
        return labelled([blocks.codes_in(self.rows(block, label), label) for label in range(blocks.n_classes)])

    def weights(self, blocks: Blocks, block: int) -> list[Ints]:
        return [blocks.weights_in(self.rows(block, label), label) for label in range(blocks.n_classes)]
