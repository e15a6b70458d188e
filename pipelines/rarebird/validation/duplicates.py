"""The gate's checks that read the split's keys: duplicates, conflicting labels and overlap."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from rarebird.arrays import Bools, Ints
from rarebird.config.data import GateSettings
from rarebird.data.shuffle import Shuffle
from rarebird.data.splitting.assigner import ROW, Rows
from rarebird.data.splitting.buckets import Split, partition_of
from rarebird.data.splitting.splits import SplitPart
from rarebird.engine import Engine
from rarebird.io import Location
from rarebird.kernels.hashing import may_repeat
from rarebird.validation.expectations import Check, within

_KEYS_PER_TASK = 1_000_000


class _RepeatsRow(NamedTuple):
    duplicates: float  # A share of the rows.
    conflicts: float  # Of the rare rows.
    overlap: float  # Of the test rows.
    n_overlapping: int


def _used_rows(n_partitions: int, part: SplitPart) -> tuple[Rows, Ints]:
    rows = part.rows()
    rows = rows.compress(rows["split"] != Split.UNUSED)
    return rows, partition_of(rows["key"], n_partitions)


def _count_partition(commonest: int, _: int, rows: Rows) -> Counter[str]:
    rows = rows.compress(may_repeat(rows["key"].copy()))
    distinct, firsts, copy_of = np.unique(rows["key"], return_index=True, return_inverse=True)

    def n_sharing_features(counted: Bools, others: Bools) -> int:
        return int(np.count_nonzero(np.bincount(copy_of[others], minlength=distinct.size)[copy_of[counted]]))

    labels, is_tested = rows["label"], rows["split"] == Split.TEST
    return Counter(
        duplicates=rows.size - distinct.size,
        conflicts=n_sharing_features(labels != commonest, labels != labels[firsts][copy_of]),
        overlap=n_sharing_features(is_tested, ~is_tested),
    )


def count_repeats(parts: list[SplitPart], class_rows: Ints, beside: Location, engine: Engine) -> Counter[str]:
    n_partitions = math.ceil(class_rows.sum() / _KEYS_PER_TASK)
    shuffle = Shuffle(ROW, int(class_rows.sum()), n_partitions, partial(_used_rows, n_partitions))
    return sum(shuffle.run(parts, partial(_count_partition, int(class_rows.argmax())), beside, engine), Counter())


def repeat_checks(repeats: Counter[str], class_rows: Ints, n_tested: int, limits: GateSettings) -> Iterator[Check]:
    n_rows, n_rare = class_rows.sum(), class_rows.sum() - class_rows.max()
    shares = repeats["duplicates"] / n_rows, repeats["conflicts"] / n_rare, repeats["overlap"] / max(1, n_tested)
    profile = [_RepeatsRow(*shares, repeats["overlap"])]
    complaint = "{duplicates:.1%} of the rows repeat another row's features."
    yield Check("duplicates", profile, within("duplicates", most=limits.max_duplicates), complaint, "duplicates")
    complaint = "{conflicts:.1%} of the rare rows have the same features as a row of another class."
    yield Check("conflicts", profile, within("conflicts", most=limits.max_conflicts), complaint, "conflicts")
    complaint = "{n_overlapping:,} test row(s) have the same features as a row learnt from, which flatters the scores."
    yield Check("overlap", profile, within("overlap", most=limits.max_overlap), complaint, "overlap")
