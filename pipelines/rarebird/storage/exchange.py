"""Regroup records among tasks by way of files, as a shuffle does."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Ints
from rarebird.engine.base import Engine, Item, Result
from rarebird.storage.location import Location, read_into

Records = NDArray[Any]
_SPILL_BYTES = 48 << 20  # Every home reads from every spill, so there should be few.


@dataclass(frozen=True)
class Exchange(Generic[Item]):
    record: np.dtype[Any]
    n_records: int
    n_homes: int
    produce: Callable[[Item], tuple[Records, Ints]]  # Also gives each record's home.

    def _spill(self, folder: Location, numbered: tuple[int, Sequence[Item]]) -> Ints:
        """Write the records in the order of their homes; return where each home's start and end."""
        number, items = numbered
        records, homes = map(np.concatenate, zip(*map(self.produce, items), strict=True))
        order = np.argsort(homes.astype(np.min_scalar_type(self.n_homes)), kind="stable")
        (folder / str(number)).write_bytes(records.take(order).view(np.uint8).data)
        return np.cumsum(np.append(0, np.bincount(homes, minlength=self.n_homes)))

    def run(
        self, items: Sequence[Item], consume: Callable[[int, Records], Result], beside: Location, engine: Engine
    ) -> list[Result]:
        """Call `consume` with each home's number and its records, which come in no set order."""
        runs = engine.in_runs(items, self.n_records * self.record.itemsize / _SPILL_BYTES)
        with beside.draft() as folder:
            bounds = np.array(engine.map(partial(self._spill, folder), list(enumerate(runs))))
            shares = list(enumerate(itertools.pairwise(bounds.T)))
            return engine.map(partial(_gather, self.record, folder, consume), shares)


def _gather(
    record: np.dtype[Any],
    folder: Location,
    consume: Callable[[int, Records], Result],
    share: tuple[int, tuple[Ints, Ints]],
) -> Result:
    home, (starts, stops) = share
    records = np.empty((stops - starts).sum(), record)
    for number, own in enumerate(np.split(records, np.cumsum(stops - starts)[:-1])):
        if own.size:
            with (folder / str(number)).open() as handle:
                handle.seek(int(starts[number]) * record.itemsize)
                read_into(own, handle)
    return consume(home, records)
