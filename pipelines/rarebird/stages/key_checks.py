"""The gate's checks that read the split's keys: duplicates, conflicting labels and overlap."""

import math
from collections import Counter
from functools import partial

import numpy as np

from rarebird.arrays import Bools, Ints
from rarebird.engine import Engine
from rarebird.methods.splitting import Side
from rarebird.recipe import GateSettings
from rarebird.stages.expectations import Rule
from rarebird.stages.split_rows import SplitPart

_KEYS_PER_TASK = 8_000_000


def _count_share(parts: list[SplitPart], commonest: int, n_shares: int, share: int) -> Counter[str]:
    all_rows = (part.rows() for part in parts)
    rows = np.concatenate([own[(own["key"] % n_shares == share) & (own["side"] != Side.UNUSED)] for own in all_rows])
    distinct, firsts, copy_of = np.unique(rows["key"], return_index=True, return_inverse=True)

    def n_sharing_features(counted: Bools, others: Bools) -> int:
        return int(np.count_nonzero(np.bincount(copy_of[others], minlength=distinct.size)[copy_of[counted]]))

    labels, is_tested = rows["label"], rows["side"] == Side.TEST
    return Counter(
        duplicates=rows.size - distinct.size,
        conflicts=n_sharing_features(labels != commonest, labels != labels[firsts][copy_of]),
        overlap=n_sharing_features(is_tested, ~is_tested),
    )


def count_repeats(parts: list[SplitPart], counts: Ints, engine: Engine) -> Counter[str]:
    """counts: rows by side and class."""
    n_shares, commonest = math.ceil(counts.sum() / _KEYS_PER_TASK), int(counts.sum(axis=0).argmax())
    return sum(engine.map(partial(_count_share, parts, commonest, n_shares), range(n_shares)), Counter())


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
