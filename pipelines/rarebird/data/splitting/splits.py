"""Give every row of a run's tables a split, and check that each split can do its job."""

import operator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rarebird.arrays import Codes, Ints
from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.data.classes import UNLABELLED, Classes
from rarebird.data.schema import Schema
from rarebird.data.splitting import buckets
from rarebird.data.splitting.assigner import Rows, SplitAssigner, Timeline
from rarebird.data.splitting.buckets import N_BUCKETS, NO_BUCKET, Split
from rarebird.data.splitting.seen_rows import SeenRows, describe_seen, with_marked_rows
from rarebird.data.table import Part, Table, Tables
from rarebird.engine import Engine
from rarebird.errors import GateError, listing
from rarebird.io import Location, Record
from rarebird.kernels.hashing import rehash

_TINY_CLASS_ROWS = 20


class Fold(NamedTuple):
    """One of so many, counted from 0."""

    number: int
    n_folds: int


@dataclass(frozen=True)
class SplitPart:
    """A part, and the file with each of its rows' key, class, split and weight."""

    part: Part
    file: Location

    def rows(self) -> Rows:
        return self.file.read_array()


def _split_parts(table: Table, folder: Location) -> list[SplitPart]:
    return [SplitPart(part, folder / table.role / f"{part.name}.npy") for part in table.parts]


class SplitTable(Record):
    """How the tables were split."""

    folder: Location
    rows: dict[str, list[int]]  # By the name of each split that is in use, the rows of each class.
    fingerprint: str
    seen: SeenRows
    n_unused: int = 0
    fold: Fold | None = None  # The one that is the test split.
    n_validation_folds: int = 1  # The validation split is one of so many.

    def parts(self, table: Table) -> list[SplitPart]:
        return _split_parts(table, self.folder)


def _count_part(assigner: SplitAssigner, part: Part) -> Ints:
    rows, row_buckets = assigner.assign(part)
    return buckets.count_buckets(row_buckets, rows["label"].astype(np.int64), len(assigner.classes))


def _write_part(assigner: SplitAssigner, splits: Codes, part: SplitPart) -> tuple[Ints, int]:
    """Returns the labelled rows by split and class, and the part's term of the data's fingerprint."""
    rows, row_buckets = assigner.assign(part.part)
    is_labelled = rows["label"] != UNLABELLED
    rows["split"] = np.where(is_labelled & (row_buckets != NO_BUCKET), splits[row_buckets], Split.UNUSED)
    part.file.write_array(rows)
    cells = (rows["label"] * len(Split) + rows["split"])[is_labelled]
    counts = np.bincount(cells, minlength=len(assigner.classes) * len(Split)).reshape(-1, len(Split)).T
    return counts, int(rehash(rows["key"] + rows["label"].astype(np.uint64), assigner.salt).sum())


def _write_rows(assigner: SplitAssigner, splits: Codes, parts: list[SplitPart], engine: Engine) -> tuple[Ints, int]:
    return engine.reduce(partial(_write_part, assigner, splits), parts, lambda a, b: (a[0] + b[0], a[1] + b[1]))


def _assign_splits(counts: Ints, recipe: Recipe, timeline: Timeline | None, fold: Fold | None) -> Codes:
    settings = recipe.split
    test_share = 0 if recipe.data.test else settings.test
    validation_share = 0 if settings.is_out_of_fold else settings.validation
    if timeline:
        tested = (1 - test_share, 1.0)
        if fold:
            tested = ((fold.number + 1) / (fold.n_folds + 1), (fold.number + 2) / (fold.n_folds + 1))
        return buckets.cut_in_time(counts, tested, validation_share, timeline.n_buckets_in(settings.gap))
    if fold:
        return buckets.assign_fold(counts, fold.number, fold.n_folds, validation_share)
    assign = buckets.assign_buckets if recipe.promote.method == NONE else buckets.assign_stably
    return assign(counts, test_share, validation_share)


def _check_splits(counts: Ints, used: list[Split], classes: Classes, recipe: Recipe, fold: Fold | None) -> None:
    # A class that is absent from the validation rows would be calibrated as if it never occurred.
    is_uncalibrated = (counts[Split.VALIDATION] == 0) & (counts[Split.TRAIN] >= _TINY_CLASS_ROWS)
    lacks_a_class = not counts[Split.TRAIN].all() or (Split.VALIDATION in used and is_uncalibrated.any())
    if not lacks_a_class and np.count_nonzero(counts[used], axis=1).min() >= 2:
        return
    found = "; ".join(f"{split.name.lower()} {' and '.join(f'{n:,}' for n in counts[split])}" for split in used)
    kept_whole = "Groups stay whole" if recipe.split.group else "Equal rows stay whole"
    raise GateError(
        f"Every split of {f'fold {fold.number + 1}' if fold else 'the table'} needs two classes; training needs "
        f"all, and validation all but tiny ones. Of {listing(classes.names, len(classes))} there are: {found}. "
        f"{'Splits follow each other in time' if recipe.split.time else kept_whole}, so add rows, "
        "or change the split's settings."
    )


@dataclass(frozen=True)
class Splitter:
    """Splits the tables as a recipe says."""

    tables: Tables
    schema: Schema
    recipe: Recipe
    engine: Engine

    def split(self, folder: Location, fold: Fold | None = None, inner_fold: Fold | None = None) -> SplitTable:
        """fold: the one to test on. inner_fold: of the rest, the one to validate on."""
        table, schema, recipe, engine = self.tables["data"], self.schema, self.recipe, self.engine
        times = schema.column_for("split.time")
        timeline = Timeline.of(times, recipe.data, table.parts, engine) if times else None
        assigner = SplitAssigner.of(table, schema, recipe.seed).by(schema.column_for("split.group"), timeline)
        bucket_counts = engine.reduce(partial(_count_part, assigner), table.parts, operator.iadd)
        splits = _assign_splits(bucket_counts, recipe, timeline, fold)
        if inner_fold:
            splits = buckets.hold_out_fold(bucket_counts, splits, *inner_fold)

        counts, fingerprint = _write_rows(assigner, splits, _split_parts(table, folder), engine)
        if test := self.tables.get("test"):
            all_tested = np.full(N_BUCKETS, Split.TEST, np.uint8)
            test_assigner = SplitAssigner.of(test, schema, recipe.seed)
            counts += _write_rows(test_assigner, all_tested, _split_parts(test, folder), engine)[0]

        used = [Split.TRAIN] if recipe.split.is_out_of_fold else [Split.TRAIN, Split.VALIDATION]
        if test or fold or (recipe.split.test and not recipe.data.test):
            used.append(Split.TEST)
        _check_splits(counts, used, schema.classes, recipe, fold)
        if inner_fold:
            used.append(Split.VALIDATION)  # Unchecked, since only the folds together need every class.

        is_seen = bucket_counts.any(axis=0) & np.isin(splits, (Split.TRAIN, Split.VALIDATION))
        seen = describe_seen(is_seen, schema, recipe.seed, timeline)
        if recipe.promote.method != NONE and inner_fold is None:
            seen = with_marked_rows(seen, assigner, schema, table, engine)
        return SplitTable(
            folder=folder,
            rows={split.name.lower(): counts[split].tolist() for split in used},
            fingerprint=f"{fingerprint % 2**64:016x}",
            seen=seen,
            n_unused=int(counts[Split.UNUSED].sum()),
            fold=fold,
            n_validation_folds=inner_fold.n_folds if inner_fold else 1,
        )
