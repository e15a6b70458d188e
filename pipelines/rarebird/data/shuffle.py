"""Regroup records among tasks by way of files."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Ints
from rarebird.engine import Engine
from rarebird.io import Location, read_into
from rarebird.kernels.partitioning import scatter_records

Records = NDArray[Any]
type Consumer[Result] = Callable[[int, Records], Result]
Bounds = tuple[Ints, Ints]  # Where a partition starts and stops in each spill.
_SPILL_BYTES = 48 << 20  # Every partition reads from every spill, so there should be few.


@dataclass(frozen=True)
class Shuffle[Item]:
    """Tasks spill the records that they produce, and then each partition's task reads its own from every spill."""

    record: np.dtype[Any]
    n_records: int
    n_partitions: int
    produce: Callable[[Item], tuple[Records, Ints]]  # Also gives each record's partition.

    def _spill(self, folder: Location, numbered: tuple[int, Sequence[Item]]) -> Ints:
        """Write the records in the order of their partitions; return where each partition's start and end."""
        number, items = numbered
        produced = list(map(self.produce, items))
        sizes = sum(np.bincount(partitions, minlength=self.n_partitions) for _, partitions in produced)
        bounds = np.cumsum(np.append(0, sizes))
        word = np.dtype(np.uint8 if self.record.itemsize % 8 else np.uint64)
        ordered, cursors = np.empty((bounds[-1], self.record.itemsize // word.itemsize), word), bounds[:-1].copy()
        for records, partitions in produced:
            words = np.ascontiguousarray(records).view(word).reshape(-1, ordered.shape[1])
            scatter_records(words, partitions.astype(np.int64, copy=False), cursors, ordered)
        (folder / str(number)).write_bytes(ordered.ravel().view(np.uint8).data)
        return bounds

    def run[Result](
        self, items: Sequence[Item], consume: Consumer[Result], beside: Location, engine: Engine
    ) -> list[Result]:
        """Call `consume` with each partition's number and its records, in the order of their items."""
        shards = engine.in_shards(items, self.n_records * self.record.itemsize / _SPILL_BYTES)
        with beside.temporary() as folder:
            bounds = np.array(engine.map(partial(self._spill, folder), list(enumerate(shards))))
            ranges = list(enumerate(itertools.pairwise(bounds.T)))
            return engine.map(partial(_gather, self.record, folder, consume), ranges)


def read_ranges(folder: Location, record: np.dtype[Any], starts: Ints, stops: Ints) -> Records:
    """A range of records from each of the folder's numbered files."""
    records = np.empty((stops - starts).sum(), record)
    for number, of_file in enumerate(np.split(records, np.cumsum(stops - starts)[:-1])):
        if of_file.size:
            with (folder / str(number)).open() as handle:
                handle.seek(int(starts[number]) * record.itemsize)
                read_into(of_file, handle)
    return records


def _gather[Result](
    record: np.dtype[Any], folder: Location, consume: Consumer[Result], numbered: tuple[int, Bounds]
) -> Result:
    partition, bounds = numbered
    return consume(partition, read_ranges(folder, record, *bounds))
