"""Put records in the order of their partitions, in one pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Ints
from rarebird.kernels.jit import kernel


@kernel
def scatter_records(records: NDArray[Any], partitions: Ints, cursors: Ints, out: NDArray[Any]) -> None:
    """Copy each record to its partition's cursor in `out`, and move that on. records, out: (n, n_words)."""
    width = np.uint64(records.shape[1])
    source, target = records.reshape(-1), out.reshape(-1)
    for i in range(partitions.size):
        partition = np.uint64(partitions[i])
        start, place = np.uint64(i) * width, np.uint64(cursors[partition]) * width
        cursors[partition] += 1
        for word in range(width):
            target[place + word] = source[start + word]
