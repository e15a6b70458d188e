"""The gate's checks that read the split's keys: duplicates, conflicting labels and overlap."""

import math
from collections import Counter
from functools import partial

import numpy as np

from rarebird.arrays import Bools, Ints
from rarebird.engine import Engine
from rarebird.kernels.hashing import may_repeat
from rarebird.methods.splitting import Side, home_block
from rarebird.recipe import GateSettings
from rarebird.stages.expectations import Rule
from rarebird.stages.split_rows import ROW, Rows, SplitPart
from rarebird.storage.exchange import Exchange
from rarebird.storage.location import Location

_KEYS_PER_TASK = 1_000_000


def _used_rows(n_shares: int, part: SplitPart) -> tuple[Rows, Ints]:
    rows = part.rows()
    rows = rows.compress(rows["side"] != Side.UNUSED)
    return rows, home_block(rows["key"], n_shares)


def _count_share(commonest: int, _: int, rows: Rows) -> Counter[str]:
    rows = rows.compress(may_repeat(rows["key"].copy()))
    distinct, firsts, copy_of = np.unique(rows["key"], return_index=True, return_inverse=True)

    def n_sharing_features(counted: Bools, others: Bools) -> int:
        return int(np.count_nonzero(np.bincount(copy_of[others], minlength=distinct.size)[copy_of[counted]]))

    labels, is_tested = rows["label"], rows["side"] == Side.TEST
    return Counter(
        duplicates=rows.size - distinct.size,
        conflicts=n_sharing_features(labels != commonest, labels != labels[firsts][copy_of]),
        overlap=n_sharing_features(is_tested, ~is_tested),
    )


def count_repeats(parts: list[SplitPart], counts: Ints, beside: Location, engine: Engine) -> Counter[str]:
    """counts: rows by side and class."""
    n_shares, commonest = math.ceil(counts.sum() / _KEYS_PER_TASK), int(counts.sum(axis=0).argmax())
    exchange = Exchange(ROW, counts.sum(), n_shares, partial(_used_rows, n_shares))
    return sum(exchange.run(parts, partial(_count_share, commonest), beside, engine), Counter())


def key_rules(repeats: Counter[str], counts: Ints, limits: GateSettings) -> list[Rule]:
    used = counts[: Side.UNUSED]
    return [
        Rule(
            "duplicates",
            {"rows": repeats["duplicates"] / used.sum()},
            lambda _, share: f"{share:.1%} of the rows repeat another row's features.",
            most=limits.max_duplicates,
            check="duplicates",
        ),
        Rule(
            "conflicts",
            {"rare rows": repeats["conflicts"] / (used.sum() - used.sum(axis=0).max())},
            lambda _, share: f"{share:.1%} of the rare rows have the same features as a row of another class.",
            most=limits.max_conflicts,
            check="conflicts",
        ),
        Rule(
            "overlap",
            {"test": repeats["overlap"] / max(1, counts[Side.TEST].sum())},
            lambda *_: (
                f"{repeats['overlap']:,} test row(s) have the same features as a row learnt from, "
                "which flatters the scores."
            ),
            most=limits.max_overlap,
            check="overlap",
        ),
    ]
