"""Find an id whose rows share their label. A model could learn such labels by heart, and would fail on new ids."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.data.classes import UNLABELLED, Classes
from rarebird.data.columns import Column
from rarebird.data.inference import words_of
from rarebird.data.table import Part, Table
from rarebird.engine import Engine
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.column_types import Category, Number
from rarebird.kernels.hashing import hash_numbers

_ENTITY_WORDS = ("id", "customer", "client", "user", "patient", "subject", "account", "device", "session", "group")
_LEAST_AGREEMENT = 0.5
_FEWEST_IDS, _MOST_ROWS_AN_UNNAMED_ID, _FEWEST_RARE_IDS = 30, 50, 8
_MOST_COLUMNS, _SAMPLED_ROWS, _NEIGHBOURS = 20, 200_000, 16
_SAMPLED = np.dtype([("id", "<u8"), ("number", "<f8"), ("is_rare", "?")])


def _is_named(column: Column) -> bool:
    return column.role == "entity" or words_of(column.name) in ([word] for word in _ENTITY_WORDS)


def _may_be_an_id(column: Column, table: Table) -> bool:
    profile = table.profile.columns[column.name]
    if column.n_distinct < _FEWEST_IDS or not isinstance(column.type, Category | Number):
        return False
    if isinstance(column.type, Number) and (profile.n_fractional or profile.n_words):
        return False
    if _is_named(column):
        return True
    is_dense = isinstance(column.type, Category) or profile.high - profile.low < 2 * column.n_distinct
    return is_dense and column.n_distinct * _MOST_ROWS_AN_UNNAMED_ID >= table.profile.n_rows


def _sample_part(names: list[str], classes: Classes, common: int, stride: int, part: Part) -> list[np.ndarray]:
    """For each column, all rows of one id in so many. Numbers are drawn with their neighbours."""
    samples: list[list[np.ndarray]] = [[] for _ in names]
    for _, table in part.read([classes.label, *names], verbatim=[classes.label]):
        labels = classes.codes(table[classes.label])
        for name, sample in zip(names, samples, strict=True):
            cells, rows = Cells.of(table[name]), np.empty(table.num_rows, _SAMPLED)
            rows["id"], rows["number"], rows["is_rare"] = cells.hashes(), cells.per_row(cells.numbers), labels != common
            draws = np.where(np.isnan(rows["number"]), rows["id"], hash_numbers(np.floor(rows["number"] / _NEIGHBOURS)))
            sample.append(rows[(draws % np.uint64(stride) == 0) & (rows["id"] != 0) & (labels != UNLABELLED)])
    return list(map(np.concatenate, samples))


def _above_chance(share: float, rate: float) -> float:
    return (share - rate) / (1 - rate)


def _agreement(sizes: Ints, n_rare: Floats) -> float:
    """How often a rare row's fellows are rare too: 0 for as often as any row, and 1 for always."""
    has_fellows = sizes > 1
    if np.count_nonzero(n_rare[has_fellows]) < _FEWEST_RARE_IDS or 2 * sizes[has_fellows].sum() < sizes.sum():
        return 0.0
    sizes, n_rare = sizes[has_fellows], n_rare[has_fellows]
    return _above_chance((n_rare * (n_rare - 1) / (sizes - 1)).sum() / n_rare.sum(), n_rare.sum() / (sizes.sum() + 1))


def _shared_label(column: Column, rows: np.ndarray) -> float:
    is_quantity = isinstance(column.type, Number) and not _is_named(column)
    _, places, sizes = np.unique(rows["number" if is_quantity else "id"], return_inverse=True, return_counts=True)
    n_rare = np.bincount(places, rows["is_rare"]).astype(float)
    if not (agreement := _agreement(sizes, n_rare)) or not is_quantity:
        return agreement
    # A quantity that decides the label does so for the next number too, and an id does not.
    rates = n_rare / sizes
    return agreement - _above_chance((rates[1:] * rates[:-1]).sum() / rates.sum(), n_rare.sum() / (sizes.sum() + 1))


def find_group(table: Table, features: Sequence[Column], classes: Classes, engine: Engine) -> Column | None:
    """Of several, the one with the fewest values, since its groups hold the others'."""
    columns = sorted((each for each in features if _may_be_an_id(each, table)), key=lambda each: each.role != "entity")
    if not (columns := columns[:_MOST_COLUMNS]) or len(features) == 1:
        return None
    sizes, stride = table.class_rows(classes), math.ceil(table.profile.n_rows / _SAMPLED_ROWS)
    common = max(range(len(classes)), key=sizes.__getitem__)
    by_part = engine.map(partial(_sample_part, [each.name for each in columns], classes, common, stride), table.parts)
    samples = zip(columns, map(np.concatenate, zip(*by_part, strict=True)), strict=True)
    sharing = [column for column, rows in samples if _shared_label(column, rows) >= _LEAST_AGREEMENT]
    return min(sharing, key=lambda column: (column.role != "entity", column.n_distinct), default=None)
