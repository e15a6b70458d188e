"""Tell whether chance explains a table's repeated rows, as it does when a few columns have a few values each."""

import operator
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from rarebird.data.columns import Column
from rarebird.data.table import Part, Table
from rarebird.engine import Engine
from rarebird.io.parsing.cells import Cells

_MOST_COLUMNS, _MOST_VALUES, _FEWEST_COPIES = 40, 1000, 2


def _count_values(columns: Sequence[Column], part: Part) -> Counter[tuple[str, int]]:
    counts = Counter[tuple[str, int]]()
    for _, table in part.read([column.name for column in columns]):
        for column in columns:
            hashes, sizes = np.unique(column.type.hashes(Cells.in_table(table, column.name)), return_counts=True)
            counts.update({(column.name, key): n for key, n in zip(hashes.tolist(), sizes.tolist(), strict=True)})
    return counts


def repeats_by_chance(table: Table, features: Sequence[Column], engine: Engine) -> bool:
    """Whether a row would have several copies even if the columns were shuffled apart."""
    if not 0 < len(features) <= _MOST_COLUMNS or any(column.n_distinct > _MOST_VALUES for column in features):
        return False
    n_rows, agreeing = table.profile.n_rows, Counter[str]()
    for (name, _), n in engine.reduce(partial(_count_values, features), table.parts, operator.add).items():
        agreeing[name] += n * (n - 1)
    return bool(
        n_rows * np.prod([pairs / (n_rows * max(1, n_rows - 1)) for pairs in agreeing.values()]) >= _FEWEST_COPIES
    )
