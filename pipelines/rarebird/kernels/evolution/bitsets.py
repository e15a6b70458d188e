"""Sets of rows or features as bitsets, 64 to a word."""

import numpy as np

from rarebird.arrays import Bools, Ints, Words
from rarebird.kernels.jit import count_ones, kernel, lowest_one


def as_flags(bitsets: Words, n_bits: int) -> Bools:
    return np.unpackbits(bitsets.view(np.uint8), axis=-1, count=n_bits, bitorder="little").view(np.bool_)


@kernel
def sizes_of(bitsets: Words) -> Ints:
    sizes = np.zeros(len(bitsets), np.int64)
    for i in range(len(bitsets)):
        for word in bitsets[i]:
            sizes[i] += count_ones(word)
    return sizes


@kernel
def unite(sets: Words, choices: Words) -> Words:
    """For each choice, the union of the sets whose bits it has. sets: (n_bits, n_words)."""
    unions = np.zeros((len(choices), sets.shape[1]), np.uint64)
    for word in range(choices.shape[1]):
        for i in range(len(choices)):
            bits, union = choices[i, word], unions[i]
            while bits:
                chosen = sets[np.uint64(64 * word + lowest_one(bits))]
                for j in range(union.size):
                    union[j] |= chosen[j]
                bits &= bits - np.uint64(1)
    return unions
