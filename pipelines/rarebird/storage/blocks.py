"""The encoded training rows, dealt into blocks by key and kept as a file per block and class."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Codes, Ints, Words
from rarebird.kernels.hashing import rehash
from rarebird.storage.location import Location


@dataclass(frozen=True)
class Blocks:
    """Within a block and class, rows are in the order of their ids, whatever order the input had.

    A class's rows are also numbered through all blocks. A *span* of those numbers is a random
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
        totals: Ints = self.counts.sum(axis=0)
        return totals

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

    def codes_in(self, span: range, label: int) -> Codes:
        pieces = [self._codes_file(block, label).read_array(a, b) for block, a, b in self._pieces(span, label)]
        return np.concatenate(pieces or [self._codes_file(0, label).read_array(0, 0)])

    def weights_in(self, span: range, label: int) -> Ints:
        pieces = [self.weights(block, label)[start:stop] for block, start, stop in self._pieces(span, label)]
        return np.concatenate([np.empty(0, np.int64), *pieces])

    def write_codes(self, block: int, label: int, codes: Codes) -> None:
        self._codes_file(block, label).write_array(codes)

    def write_ids(self, block: int, label: int, ids: Words) -> None:
        _file(self.folder / "ids", block, label).write_array(ids)

    def write_weights(self, block: int, label: int, weights: Ints) -> None:
        assert self.weights_folder is not None
        compact = weights.astype(np.min_scalar_type(weights.max(initial=0)))
        _file(self.weights_folder, block, label).write_array(compact)

    def write_selection(self, label: int, rows: Ints) -> None:
        """Weigh each row of a class by how often its number is among `rows`."""
        ends, rows = np.cumsum(self.counts[:, label]), np.sort(rows % self.totals[label])
        for block, own in enumerate(np.split(rows, np.searchsorted(rows, ends[:-1]))):
            n_rows = self.counts[block, label]
            self.write_weights(block, label, np.bincount(own - (ends[block] - n_rows), minlength=n_rows))

    def _codes_file(self, block: int, label: int) -> Location:
        return _file(self.rewritten.get(label, self.folder), block, label)

    def _pieces(self, span: range, label: int) -> Iterator[tuple[int, int, int]]:
        """The blocks that a span touches, each with where it starts and stops there."""
        sizes = np.tile(self.counts[:, label], 2)
        firsts = np.cumsum(sizes) - sizes
        starts, stops = np.clip(span.start - firsts, 0, sizes), np.clip(span.stop - firsts, 0, sizes)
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
        ids = _ids(records["key"][rows], label)
        order = np.argsort(ids)
        blocks.write_codes(block, label, records["codes"][rows[order]])
        blocks.write_ids(block, label, ids[order])
        sizes.append(rows.size)
    return sizes
