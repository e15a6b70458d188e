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
_N_PERIODS = 6  # Few, so that each outlasts a burst.


def _numbered(values: NDArray[Any]) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def of_units(hashes: Words) -> Clusters:
    """hashes: equal for the rows of one unit."""
    return Clusters(_numbered(rehash(hashes.copy(), np.uint64(1))) % _N_CLUSTERS, _numbered(hashes))


def of_periods(times: Floats, keys: Words) -> Clusters:
    """Equal times stay together."""
    periods = _numbered(np.searchsorted(np.sort(times), times) * _N_PERIODS // times.size)
    return Clusters(periods, _numbered(keys)) if periods.max() > 1 else of_units(keys)


def _ids(name: str, wanted: tuple[Part, Ints]) -> Words:
    part, rows = wanted
    return np.concatenate([Cells.of(table[name]).hashes() for table in part.take([name], rows)])


def find_clusters(rule: SplitRule, table: Table, rows: NDArray[Any], engine: Engine) -> Clusters:
    """rows: of PREDICTED_ROW. A supplied test set may lack the time or the groups."""
    if rule.time and set(rule.time.names) <= set(table.names):
        return of_periods(np.nan_to_num(read_at(rule.time.in_rows, rows, table, engine)), rows["key"])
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
