"""Add up labels or numbers by key and fold, in memory that does not grow with the number of keys."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rarebird.arrays import Bools, Codes, Floats, Floats32, Ints, Words
from rarebird.data.shuffle import Records, Shuffle
from rarebird.engine import Engine
from rarebird.features.values import KEY_BITS, Values
from rarebird.io import Location
from rarebird.kernels.keys import merge_amounts, number_keys, total_by_view

MOST_TOTALS = 4_000_000  # In all of a model's tables: two for each key, of two classes.
_PARTITION_RECORDS = 1_000_000
_STEPS = 2**24  # Numbers are added as whole steps, so that the order of the rows changes no sum.
# An address is a key, then 8 bits for the tally's number, 4 for the fold, and 4 for which of its totals.
_RECORD = np.dtype([("address", np.uint64), ("amount", np.uint64)])
_TALLY_SHIFT, _FOLD_SHIFT = 8, 4
_ONE = np.ones(1, np.uint64)


@dataclass(frozen=True)
class LabelledRows:
    """Training rows, each with its outcome and the fold in which that counts."""

    values: Values
    outcomes: Codes
    folds: Codes

    def taking(self, names: Sequence[str], rows: Ints) -> LabelledRows:
        table, views = pa.table({name: self.values[name].take(rows) for name in names}), self.values.views
        return LabelledRows(
            Values.of(table, views=None if views is None else views[rows]), self.outcomes[rows], self.folds[rows]
        )


@dataclass(frozen=True)
class Tally:
    """What to add up for each key of some columns: the rows of each outcome; or a number's rows, and their sum."""

    columns: tuple[str, ...]
    worth: tuple[float, ...]  # Of a unit of each total. If there are too many keys, those worth least are dropped.
    number: str | None = None
    low: float = 0.0  # The number is clipped to this range, and summed as a share of it.
    high: float = 1.0

    def amounts(self, rows: LabelledRows, number: int) -> Words:
        """(n, 2): addresses and amounts. number: the tally's, from 1."""
        keys = rows.values.keys(self.columns)
        tags = np.add(rows.folds << _FOLD_SHIFT, np.uint16(number << _TALLY_SHIFT), dtype=np.uint16)
        if self.number is None:
            return merge_amounts(keys, tags + rows.outcomes, _ONE)
        numbers = rows.values.numbers(self.number)
        is_known = ~np.isnan(numbers)
        keys, tags, numbers = keys[is_known], tags[is_known], numbers[is_known]
        shares = (np.clip(numbers, self.low, self.high) - self.low) / (self.high - self.low or 1)
        steps = np.round(shares * _STEPS).astype(np.uint64)
        return np.vstack([merge_amounts(keys, tags, _ONE), merge_amounts(keys, tags + 1, steps)])

    def means(self, totals: Floats32) -> Floats:
        """NaN where there are no rows."""
        n_rows = np.where(totals[..., 0] > 0, totals[..., 0], np.nan)
        return self.low + totals[..., 1].astype(np.float64) / n_rows / _STEPS * (self.high - self.low)


class Totals(NamedTuple):
    """A tally's result."""

    keys: Words  # Ascending.
    by_view: Floats32  # (n_keys, n_views, n_totals)


Tabulate = Callable[[Sequence[Tally]], list[Totals]]


def _records(tallies: Sequence[Tally], batches: Iterable[LabelledRows]) -> Records:
    amounts = [tally.amounts(rows, number) for rows in batches for number, tally in enumerate(tallies, 1)]
    return np.concatenate([np.empty((0, 2), np.uint64), *amounts]).view(_RECORD)[:, 0]


def _produce[Item](
    tallies: Sequence[Tally], read: Callable[[Item], Iterable[LabelledRows]], n_partitions: int, item: Item
) -> tuple[Records, Ints]:
    """By the keys' leading bits, so that the partitions' keys ascend."""
    records = _records(tallies, read(item))
    partitions = records["address"] >> 32
    partitions *= np.uint64(n_partitions)
    partitions >>= 32
    return records, partitions.view(np.int64)


def _total(tallies: Sequence[Tally], visible: Bools, most_keys: float, _: int, records: Records) -> list[Totals]:
    """A key that is dropped looks unseen. So a view must forget any key that it alone would have dropped.

    Otherwise a key that is kept for a row's own label would give that label away.
    """
    worth = np.zeros((len(tallies) + 1, max(len(tally.worth) for tally in tallies)))
    for of_tally, tally in zip(worth[1:], tallies, strict=True):
        of_tally[: len(tally.worth)] = tally.worth
    amounts = records["amount"].copy()
    folds, totals = np.divmod(records["address"].astype(np.uint8), 1 << _FOLD_SHIFT)
    keys, places = number_keys(records["address"] >> _TALLY_SHIFT << _TALLY_SHIFT)
    numbers, kept, too_little = (keys >> _TALLY_SHIFT).astype(np.uint8), np.arange(keys.size), 0.0
    if keys.size > most_keys:
        worths = np.bincount(places, worth[numbers[places], totals] * amounts)
        too_little = np.partition(worths, cut := keys.size - int(most_keys) - 1)[cut]
        kept = np.flatnonzero(worths > too_little)
    kept = kept[np.argsort(keys[kept])]
    kept = kept[np.argsort(numbers[kept], kind="stable")]
    ranks, by_view = np.full(keys.size, -1, np.int32), np.empty((kept.size, len(visible), worth.shape[1]), np.float32)
    ranks[kept] = np.arange(kept.size)
    total_by_view(ranks[places], folds, totals, amounts, visible, by_view)
    if too_little:
        by_view[(by_view * worth[numbers[kept], None]).sum(axis=2) <= too_little] = 0
    bounds = np.searchsorted(numbers[kept], np.arange(1, len(tallies) + 2))
    return [
        Totals(keys[kept[start:stop]] & KEY_BITS, by_view[start:stop, :, : len(tally.worth)])
        for tally, start, stop in zip(tallies, bounds, bounds[1:], strict=False)
    ]


def tabulate_rows(rows: LabelledRows, visible: Bools, tallies: Sequence[Tally]) -> list[Totals]:
    """For rows in memory. Every key is kept."""
    return _total(tallies, visible, math.inf, 0, _records(tallies, [rows]))


@dataclass(frozen=True)
class TableTabulator[Item]:
    """For a table in parts: a shuffle brings each key's amounts to one task."""

    parts: Sequence[Item]
    read: Callable[[list[str], Item], Iterable[LabelledRows]]  # Takes the columns that are wanted.
    n_rows: int
    visible: Bools
    scratch: Location
    engine: Engine

    def __call__(self, tallies: Sequence[Tally]) -> list[Totals]:
        columns = list(dict.fromkeys(name for each in tallies for name in (*each.columns, each.number) if name))
        n_records = self.n_rows * len(tallies)
        n_partitions = math.ceil(n_records / _PARTITION_RECORDS)
        most_keys = max(len(tallies), MOST_TOTALS // max(len(each.worth) for each in tallies) // n_partitions)
        produce = partial(_produce, tallies, partial(self.read, columns), n_partitions)
        total = partial(_total, tallies, self.visible, most_keys)
        by_partition = Shuffle(_RECORD, n_records, n_partitions, produce).run(
            self.parts, total, self.scratch, self.engine
        )
        return [
            Totals(np.concatenate([each.keys for each in some]), np.concatenate([each.by_view for each in some]))
            for some in zip(*by_partition, strict=True)
        ]
