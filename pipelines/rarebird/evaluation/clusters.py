"""Which predicted rows depend on each other: those of one period, one group, or with equal features."""

import operator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Bools, Floats, Ints, Words
from rarebird.data.schema import SplitRule
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart
from rarebird.data.table import Part, Table, read_at
from rarebird.engine import Engine
from rarebird.evaluation.intervals import Clusters
from rarebird.io.parsing.cells import Cells
from rarebird.kernels.hashing import rehash

_N_CLUSTERS = 40
_N_PERIODS = 6  # Of the reported rows. Few, so that each outlasts a burst.
_MOST_PERIODS = 18  # Of all held-out rows.


def _numbered(values: NDArray[Any]) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def of_units(hashes: Words) -> Clusters:
    """hashes: equal for the rows of one unit."""
    return Clusters(_numbered(rehash(hashes.copy(), np.uint64(1))) % _N_CLUSTERS, _numbered(hashes))


def period_numbers(times: Floats, n_periods: int) -> Ints:
    """By row, for up to so many periods of about as many rows. Equal times stay together."""
    _, places, sizes = np.unique(times, return_inverse=True, return_counts=True)
    return _numbered((np.cumsum(sizes) - sizes) * n_periods // times.size)[places]


def of_periods(times: Floats, keys: Words, n_periods: int = _N_PERIODS) -> Clusters:
    periods = period_numbers(times, n_periods)
    return Clusters(periods, _numbered(keys)) if periods.max() > 1 else of_units(keys)


def _ids(name: str, wanted: tuple[Part, Ints]) -> Words:
    part, rows = wanted
    return np.concatenate([Cells.of(table[name]).hashes() for table in part.take([name], rows)])


def of_held_out_periods(times: Floats, keys: Words, n_reported: int) -> Clusters:
    """Of about the length that the reported rows' own periods have."""
    return of_periods(times, keys, min(_MOST_PERIODS, round(_N_PERIODS * times.size / n_reported)))


def read_times(rule: SplitRule, table: Table, rows: NDArray[Any], engine: Engine) -> Floats | None:
    """rows: of PREDICTED_ROW. A supplied test set may lack the time."""
    if rule.time and set(rule.time.names) <= set(table.names):
        return np.nan_to_num(read_at(rule.time.in_rows, rows, table, engine))
    return None


def find_units(rule: SplitRule, table: Table, rows: NDArray[Any], engine: Engine) -> Clusters:
    """Groups, or else copies. A supplied test set may lack the groups."""
    if rule.group and rule.group in table.names:
        groups = read_at(partial(_ids, rule.group), rows, table, engine)
        return of_units(np.where(groups == 0, rows["key"], groups))
    return of_units(rows["key"])


def _learnt_from(name: str, ids: Words, part: SplitPart) -> Bools:
    return np.isin(ids, _ids(name, (part.part, np.flatnonzero(part.rows()["split"] == Split.TRAIN))))


def is_new_entity(name: str, table: Table, rows: NDArray[Any], training: list[SplitPart], engine: Engine) -> Bools:
    """For each of the rows, whether no training row has its id."""
    ids, places = np.unique(read_at(partial(_ids, name), rows, table, engine), return_inverse=True)
    return ~engine.reduce(partial(_learnt_from, name, ids), training, operator.or_)[places]
