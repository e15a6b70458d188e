"""The gate's checks that read the split's keys: duplicates, conflicting labels and overlap."""

import math
from collections import Counter
from functools import partial

import numpy as np

from rarebird.arrays import Ints
from rarebird.engine import Engine
from rarebird.methods.classes import NEGATIVE, POSITIVE
from rarebird.methods.splitting import Side
from rarebird.recipe import GateSettings
from rarebird.stages.expectations import Rule
from rarebird.stages.split_rows import SplitPart

_KEYS_PER_TASK = 8_000_000


def _count_share(parts: list[SplitPart], n_shares: int, share: int) -> Counter[str]:
    all_rows = (part.rows() for part in parts)
    rows = np.concatenate([own[(own["key"] % n_shares == share) & (own["side"] != Side.UNUSED)] for own in all_rows])
    distinct, copy_of = np.unique(rows["key"], return_inverse=True)

    def n_sharing_features(counted: np.ndarray, others: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(copy_of[others], minlength=distinct.size)[copy_of[counted]]))

    is_tested = rows["side"] == Side.TEST
    return Counter(
        duplicates=rows.size - distinct.size,
        conflicts=n_sharing_features(rows["label"] == POSITIVE, rows["label"] == NEGATIVE),
        overlap=n_sharing_features(is_tested, ~is_tested),
    )


def count_repeats(parts: list[SplitPart], n_rows: int, engine: Engine) -> Counter[str]:
    n_shares = math.ceil(n_rows / _KEYS_PER_TASK)
    return sum(engine.map(partial(_count_share, parts, n_shares), range(n_shares)), Counter())


def key_rules(repeats: Counter[str], counts: Ints, limits: GateSettings) -> list[Rule]:
    """counts: rows by side and class."""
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
            {"positives": repeats["conflicts"] / used[:, POSITIVE].sum()},
            lambda _, share: f"{share:.1%} of the positives have the same features as a negative row.",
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
