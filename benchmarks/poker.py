"""Five-card hands dealt at random, laid out as in UCI's Poker Hand table: a suit and a rank per card."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.synthetic import DATA, LABEL, kept

# By the number of ordered pairs of cards with equal ranks, each card with itself included.
_BY_MATCHES = {7: 1, 9: 2, 11: 3, 13: 6, 17: 7}
_STRAIGHT, _FLUSH, _STRAIGHT_FLUSH, _ROYAL_FLUSH = 4, 5, 8, 9


def deal(n_shards: int, seed: int) -> pa.Table:
    decks = np.random.default_rng(seed).permuted(np.tile(np.arange(52, dtype=np.int8), (n_shards, 1)), axis=1)
    suits, ranks = np.divmod(decks[:, :5], 13)
    matches, ordered = (ranks[:, :, None] == ranks[:, None]).sum(axis=(1, 2)), np.sort(ranks, axis=1)
    is_ace_high = (ordered == [0, 9, 10, 11, 12]).all(axis=1)
    is_straight, is_flush = is_ace_high | (np.diff(ordered) == 1).all(axis=1), (suits == suits[:, :1]).all(axis=1)
    labels = np.select(
        [is_flush & is_ace_high, is_flush & is_straight, is_flush, is_straight, *(matches == n for n in _BY_MATCHES)],
        [_ROYAL_FLUSH, _STRAIGHT_FLUSH, _FLUSH, _STRAIGHT, *_BY_MATCHES.values()],
    )
    cards = {
        f"{name}{i + 1}": values[:, i] + 1 for i in range(5) for name, values in (("suit", suits), ("rank", ranks))
    }
    return pa.table(cards | {LABEL: labels})


def hands(n_shards: int, seed: int) -> Path:
    return kept(DATA / f"poker-{n_shards}-seed-{seed}.parquet", map(deal, [n_shards], [seed], strict=True))
