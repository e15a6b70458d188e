"""The encoded training rows, in blocks by key and kept as a file per block and class."""

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Ints, Words
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.kernels.binning import count_weighted_codes
from rarebird.kernels.hashing import rehash

_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Blocks:
    """Within a block and class, rows are in the order of their ids, whatever order the input had.

    A class's rows are also numbered through all blocks. A range of those numbers is a random
    share of the class; one that runs past the last row goes on from the first.
    """

    folder: Location
    counts: Ints  # (n_blocks, n_classes)
    weights_folder: Location | None = None
    rewritten: Mapping[int, Location] = field(default_factory=dict)  # The classes that lie in another folder.

    @property
    def n_blocks(self) -> int:
        return len(self.counts)

    @property
    def n_classes(self) -> int:
        return int(self.counts.shape[1])

    @property
    def totals(self) -> Ints:
        return self.counts.sum(axis=0)

    def codes(self, block: int, label: int) -> Codes:
        """Returns (n_rows, n_features)."""
        return self._codes_file(block, label).read_array()

    def read_first(self, block: int, label: int, codes: Codes) -> None:
        """Fill `codes` with the first rows, which are a random share."""
        self._codes_file(block, label).read_array(into=codes)

    def weights(self, block: int, label: int) -> Ints:
        """How many times each row counts after rebalancing."""
        if self.weights_folder is None:
            return np.ones(self.counts[block, label], np.int64)
        return _file(self.weights_folder, block, label).read_array().astype(np.int64)

    def ids(self, block: int, label: int) -> Words:
        """A random number for each row, copies included. Only for a rewritten class does it depend on the blocks."""
        if label in self.rewritten:
            numbers = np.arange(self.counts[block, label]) + self.counts[:block, label].sum()
            return rehash(numbers.astype(np.uint64), np.uint64(label))
        return _file(self.folder / "ids", block, label).read_array()

    def codes_in(self, rows: range, label: int) -> Codes:
        by_block = [self._codes_file(block, label).read_array(a, b) for block, a, b in self._in_blocks(rows, label)]
        return np.concatenate(by_block or [self._codes_file(0, label).read_array(0, 0)])

    def weights_in(self, rows: range, label: int) -> Ints:
        by_block = [self.weights(block, label)[start:stop] for block, start, stop in self._in_blocks(rows, label)]
        return np.concatenate([np.empty(0, np.int64), *by_block])

    def write_codes(self, block: int, label: int, codes: Codes) -> None:
        self._codes_file(block, label).write_array(codes)

    def write_rows(self, block: int, label: int, codes: Codes, rows: Ints, ids: Words) -> None:
        """Store codes[rows] in the order of their ids."""
        order = np.argsort(ids)
        self.write_codes(block, label, codes[rows[order]])
        _file(self.folder / "ids", block, label).write_array(ids[order])

    def write_weights(self, block: int, label: int, weights: Ints) -> None:
        assert self.weights_folder is not None
        compact = weights.astype(np.min_scalar_type(weights.max(initial=0)))
        _file(self.weights_folder, block, label).write_array(compact)

    def write_selection(self, label: int, rows: Ints) -> None:
        """Weigh each row of a class by how often its number is among `rows`."""
        ends, rows = np.cumsum(self.counts[:, label]), np.sort(rows % self.totals[label])
        for block, selected in enumerate(np.split(rows, np.searchsorted(rows, ends[:-1]))):
            n_rows = self.counts[block, label]
            self.write_weights(block, label, np.bincount(selected - (ends[block] - n_rows), minlength=n_rows))

    def _codes_file(self, block: int, label: int) -> Location:
        return _file(self.rewritten.get(label, self.folder), block, label)

    def _in_blocks(self, rows: range, label: int) -> Iterator[tuple[int, int, int]]:
        """The blocks that a range of rows touches, each with where it starts and stops there."""
        sizes = np.tile(self.counts[:, label], 2)
        firsts = np.cumsum(sizes) - sizes
        starts, stops = np.clip(rows.start - firsts, 0, sizes), np.clip(rows.stop - firsts, 0, sizes)
        for i in np.flatnonzero(starts < stops).tolist():
            yield i % self.n_blocks, int(starts[i]), int(stops[i])


def _file(folder: Location, block: int, label: int) -> Location:
    return folder / f"{block:06}-{label}.npy"


def _ids(keys: Words, label: int) -> Words:
    """Copies of a row share a key and a block. Numbering them gives each an id of its own."""
    order, copy_numbers = np.argsort(keys), np.empty_like(keys)
    ordered, places = keys[order], np.arange(keys.size)
    copy_numbers[order] = places - np.maximum.accumulate(places * (ordered != np.roll(ordered, 1)))
    return rehash(keys + copy_numbers, np.uint64(label))


def write_block(folder: Location, n_classes: int, block: int, records: NDArray[Any]) -> list[int]:
    """records: each row's `key`, `label` and `codes`. Returns the rows of each class."""
    blocks, sizes = Blocks(folder, np.empty((0, n_classes), np.int64)), []
    for label in range(n_classes):
        rows = np.flatnonzero(records["label"] == label)
        blocks.write_rows(block, label, records["codes"], rows, _ids(records["key"][rows], label))
        sizes.append(rows.size)
    return sizes


def _count_block(blocks: Blocks, block: int) -> Ints:
    by_class = [count_weighted_codes(blocks.codes(block, y), blocks.weights(block, y)) for y in range(blocks.n_classes)]
    return np.stack(by_class, axis=2)


def count_training_codes(blocks: Blocks, engine: Engine) -> Ints:
    """Returns (2, n_features, n_classes, 256): the rows that rebalancing kept, and their weights."""
    return engine.reduce(partial(_count_block, blocks), range(blocks.n_blocks), operator.iadd)


def labelled(by_class: Sequence[Codes]) -> tuple[Codes, Codes]:
    return np.concatenate(by_class), np.repeat(np.arange(len(by_class), dtype=np.uint8), list(map(len, by_class)))


def count_blocks(totals: Ints, usual_rows: int, chosen: int | None, setting: str) -> int:
    """The chosen number, if its blocks are small enough."""
    fewest = math.ceil(totals.sum() / _MOST_ROWS)
    if chosen and chosen < fewest:
        remedy = f"Raise it to {fewest:,} or more."
        raise InputError(f"{setting} is {chosen:,}, but a block's limit is {_MOST_ROWS:,} rows. {remedy}")
    return min(chosen or math.ceil(totals.sum() / usual_rows), int(totals.max()))


@dataclass(frozen=True)
class SmallBlocks:
    """Each has an equal share of every class, or else borrows rows of it that other blocks have too."""

    n_blocks: int
    totals: Sequence[int]
    borrowed: Sequence[int]  # By class: its rows in each block if they are borrowed, or else 0.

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
