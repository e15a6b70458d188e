"""Give every row of a run's tables a split, and check that each split can do its job."""

import operator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from rarebird.arrays import Bools, Codes, Ints
from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.data.classes import UNLABELLED, Classes
from rarebird.data.schema import Schema, SplitRule
from rarebird.data.splitting import buckets
from rarebird.data.splitting.assigner import Rows, SplitAssigner
from rarebird.data.splitting.buckets import N_BUCKETS, NO_BUCKET, Split
from rarebird.data.splitting.late_labels import first_unlabelled_bucket
from rarebird.data.splitting.seen_rows import SeenRows, describe_seen, with_marked_rows
from rarebird.data.splitting.timeline import Timeline
from rarebird.data.table import Part, Table, Tables
from rarebird.engine import Engine
from rarebird.errors import GateError, InputError, listing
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
    periods: dict[str, tuple[str, str]] = Field(default_factory=dict)  # Of a split by time: from when to when.
    unlabelled_since: str | None = None  # See `first_unlabelled_bucket`.
    labelled_until: float | None = None  # The same, as a time.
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


def _why_uneven(rule: SplitRule, bucket_counts: Ints, classes: Classes) -> str:
    if rule.time:
        return "Splits follow each other in time"
    if not rule.group:
        return "Equal rows stay whole"
    n_groups = np.count_nonzero(bucket_counts, axis=1)
    rarest = classes.names[n_groups.argmin()]
    return f'Only {n_groups.min():,} group(s) of "{rule.group}" have "{rarest}", and groups stay whole'


def _check_splits(counts: Ints, used: list[Split], classes: Classes, why: str, fold: Fold | None) -> None:
    # A class that is absent from the validation rows would be calibrated as if it never occurred.
    is_uncalibrated = (counts[Split.VALIDATION] == 0) & (counts[Split.TRAIN] >= _TINY_CLASS_ROWS)
    lacks_a_class = not counts[Split.TRAIN].all() or (Split.VALIDATION in used and is_uncalibrated.any())
    if not lacks_a_class and np.count_nonzero(counts[used], axis=1).min() >= 2:
        return
    found = "; ".join(f"{split.name.lower()} {' and '.join(f'{n:,}' for n in counts[split])}" for split in used)
    raise GateError(
        f"Every split of {f'fold {fold.number + 1}' if fold else 'the table'} needs two classes; training needs "
        f"all, and validation all but tiny ones. Of {listing(classes.names, len(classes))} there are: {found}. "
        f"{why}, so add rows, or change the split's settings."
    )


@dataclass(frozen=True)
class Splitter:
    """Splits the tables as a recipe says."""

    tables: Tables
    schema: Schema
    recipe: Recipe
    engine: Engine

    @cached_property
    def _assigner(self) -> SplitAssigner:
        table, rule = self.tables["data"], self.schema.rule
        data = self.recipe.data
        if (self.recipe.split.gap or data.window or data.since or data.until) and not rule.time:
            raise InputError(
                "The recipe has a gap or a window of data, but no time was found. Name the column in split.time."
            )
        timeline = Timeline.of(rule.time, self.recipe.data, table.parts, self.engine) if rule.time else None
        assigner = SplitAssigner.of(table, self.schema, self.recipe.seed).by(rule.group, timeline)
        return assigner.parting_copies(table.parts, self.engine) if rule.parts_copies else assigner

    @cached_property
    def _bucket_counts(self) -> Ints:
        return self.engine.reduce(partial(_count_part, self._assigner), self.tables["data"].parts, operator.iadd)

    @cached_property
    def _awaits_labels(self) -> Bools:
        """By bucket: whether it is among the last ones in time, whose labels seem not to have arrived."""
        first = first_unlabelled_bucket(self._bucket_counts) if self._assigner.timeline else None
        return np.arange(N_BUCKETS) >= (N_BUCKETS if first is None else first)

    def _describe(
        self, splits: Codes, used: list[Split], counts: Ints, fingerprint: int, folder: Location
    ) -> SplitTable:
        timeline, is_filled = self._assigner.timeline, self._bucket_counts.any(axis=0)
        held = {split.name.lower(): is_filled & (splits == split) for split in used}
        return SplitTable(
            folder=folder,
            rows={split.name.lower(): counts[split].tolist() for split in used},
            fingerprint=f"{fingerprint % 2**64:016x}",
            seen=describe_seen(
                is_filled & np.isin(splits, (Split.TRAIN, Split.VALIDATION)),
                self.schema,
                self.recipe.seed,
                self._assigner,
            ),
            periods={name: timeline.period(held[name]) for name in held if held[name].any()} if timeline else {},
            n_unused=int(counts[Split.UNUSED].sum()),
        )

    def all_for_training(self, folder: Location) -> SplitTable:
        """By time: all rows, but for any last ones whose labels have not arrived."""
        splits = np.where(self._awaits_labels, Split.UNUSED, Split.TRAIN).astype(np.uint8)
        counts, fingerprint = _write_rows(
            self._assigner, splits, _split_parts(self.tables["data"], folder), self.engine
        )
        return self._describe(splits, [Split.TRAIN], counts, fingerprint, folder)

    def split(self, folder: Location, fold: Fold | None = None, inner_fold: Fold | None = None) -> SplitTable:
        """fold: the one to test on. inner_fold: of the rest, the one to validate on."""
        table, schema, recipe, engine = self.tables["data"], self.schema, self.recipe, self.engine
        assigner, timeline, bucket_counts = self._assigner, self._assigner.timeline, self._bucket_counts
        splits = _assign_splits(bucket_counts, recipe, timeline, fold)
        # Such rows are still tested on, in case they truly have so few positives.
        splits[self._awaits_labels & (splits == Split.TRAIN)] = Split.UNUSED
        if inner_fold and timeline:
            splits = buckets.hold_out_period(
                bucket_counts, splits, *inner_fold, timeline.n_buckets_in(recipe.split.gap)
            )
        elif inner_fold:
            splits = buckets.hold_out_fold(bucket_counts, splits, *inner_fold)

        counts, fingerprint = _write_rows(assigner, splits, _split_parts(table, folder), engine)
        if test := self.tables.get("test"):
            all_tested = np.full(N_BUCKETS, Split.TEST, np.uint8)
            test_assigner = SplitAssigner.of(test, schema, recipe.seed)
            counts += _write_rows(test_assigner, all_tested, _split_parts(test, folder), engine)[0]

        used = [Split.TRAIN] if recipe.split.is_out_of_fold else [Split.TRAIN, Split.VALIDATION]
        if test or fold or (recipe.split.test and not recipe.data.test):
            used.append(Split.TEST)
        _check_splits(counts, used, schema.classes, _why_uneven(schema.rule, bucket_counts, schema.classes), fold)
        if inner_fold:
            used.append(Split.VALIDATION)  # Unchecked, since only the folds together need every class.

        described = self._describe(splits, used, counts, fingerprint, folder)
        more: dict[str, object] = {"fold": fold, "n_validation_folds": inner_fold.n_folds if inner_fold else 1}
        if recipe.promote.method != NONE and inner_fold is None:
            more["seen"] = with_marked_rows(described.seen, assigner, schema, table, engine)
        if timeline and self._awaits_labels.any():
            more["unlabelled_since"] = timeline.period(bucket_counts.any(axis=0) & self._awaits_labels)[0]
            more["labelled_until"] = timeline.start + int(self._awaits_labels.argmax()) * timeline.bucket_width
        return described.model_copy(update=more)
