"""Tables shaped like ECBDL'14, in which the columns that matter are known.

A tenth of the columns are informative: half of those alone, and half only in pairs.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

LABEL = "class"
_BATCH_ROWS = 50_000
_STATES, _STATE_EDGES = pa.array(list("HECXG")), [-0.8, 0, 0.5, 1.2]


def _falling_weights(n: int) -> np.ndarray:
    return np.arange(2, n + 2) ** -0.7


@dataclass
class Problem:
    """`number` fixes which columns matter and how; a seed then fixes the rows."""

    n_columns: int = 631
    number: int = 0
    rate: float = 0.02  # Of positives, roughly.
    n_echoes: int = 0  # Columns that are noisy copies of the three strongest.

    def __post_init__(self) -> None:
        rng, n = np.random.default_rng([self.number, 0]), self.n_columns
        self.nominal = set(rng.choice(n, round(n * 92 / 631), replace=False).tolist())
        self.informative = rng.choice(n, max(4, n // 40 * 4), replace=False)
        self.alone, paired = np.split(self.informative, 2)
        self.pairs = np.split(paired, 2)
        alone = rng.permutation(_falling_weights(self.alone.size)) * rng.choice([-1, 1], self.alone.size)
        in_pairs = _falling_weights(paired.size // 2)
        self.alone_weights = 1.1 / np.linalg.norm(alone) * alone
        self.pair_weights = 0.7 / np.linalg.norm(in_pairs) * in_pairs
        self.echoes = rng.permutation(np.setdiff1d(np.arange(n), self.informative))[: self.n_echoes]
        self.echoed = np.resize(self.alone[np.argsort(-abs(alone))[:3]], self.n_echoes)

    @property
    def informative_names(self) -> set[str]:
        return {f"f{column}" for column in self.informative}

    def _shown(self, column: int, values: np.ndarray) -> pa.Array | np.ndarray:
        if column in self.nominal:
            return _STATES.take(np.sum([values >= edge for edge in _STATE_EDGES], axis=0, dtype=np.int8))
        return np.round(values * 3).astype(np.int16) if column % 4 else values.astype(np.float64).round(3)

    def batches(self, n_rows: int, seed: int) -> Iterator[pa.Table]:
        rng = np.random.default_rng([self.number, 1, seed])
        for start in range(0, n_rows, _BATCH_ROWS):
            hidden = rng.standard_normal((self.n_columns, min(_BATCH_ROWS, n_rows - start)), dtype=np.float32)
            agreements = np.sign(hidden[self.pairs[0]]) * np.sign(hidden[self.pairs[1]])
            logits = self.alone_weights @ hidden[self.alone] + self.pair_weights @ agreements - 4.7
            logits += np.log(self.rate / 0.02)
            hidden[self.echoes] = 0.95 * hidden[self.echoed] + 0.3 * hidden[self.echoes]
            labels = (rng.random(logits.size) < 1 / (1 + np.exp(-logits))).astype(np.int8)
            columns = {f"f{column}": self._shown(column, values) for column, values in enumerate(hidden)}
            yield pa.table({**columns, LABEL: labels})
