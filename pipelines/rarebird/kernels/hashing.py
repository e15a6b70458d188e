"""Hashes of cells and rows, and a HyperLogLog sketch of a column's distinct values."""

import numpy as np

from rarebird.arrays import Bools, Codes, Floats, Ints, Words
from rarebird.kernels.jit import inline_kernel, kernel, lowest_one

SKETCH_BITS = 11  # 2,048 registers: a standard error of 2.3 %.
SKETCH_SIZE = 1 << SKETCH_BITS
_ALL_BITS = np.uint64(2**64 - 1)


@inline_kernel
def mix(word: np.uint64) -> np.uint64:
    """One step of SplitMix64: a bijection in which every bit depends on every other."""
    word = np.uint64(word) + np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def rehash(hashes: Words, salt: np.uint64) -> Words:
    """Derive hashes that are independent of the given ones and of any other salt's."""
    salt = mix(salt)
    result = np.empty_like(hashes)
    for i in range(hashes.size):
        result[i] = mix(hashes[i] ^ salt)
    return result


@kernel
def _hash_numbers(numbers: Floats, kept_bits: np.uint64, hashes: Words) -> None:
    for i in range(numbers.size):
        bits = np.float64(numbers[i] + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
        hashes[i] = np.uint64(0) if np.isnan(numbers[i]) else mix(bits) & kept_bits


def hash_numbers(numbers: Floats, kept_bits: np.uint64 = _ALL_BITS) -> Words:
    """NaN gives 0, the hash of a missing cell."""
    # NumPy asks the system for large pages, and Numba does not.
    _hash_numbers(numbers, kept_bits, hashes := np.empty(numbers.size, np.uint64))
    return hashes


@kernel
def hash_roughly(numbers: Floats) -> Words:
    """Of the nearest 32-bit floats."""
    hashes = np.empty(numbers.size, np.uint64)
    _hash_numbers(numbers.astype(np.float32).astype(np.float64), _ALL_BITS, hashes)
    return hashes


@kernel
def hash_texts(text: Codes, offsets: Ints) -> Words:
    """Hash text[offsets[i]:offsets[i + 1]] for each i. Empty text gives 0."""
    hashes = np.zeros(offsets.size - 1, np.uint64)
    for i in range(hashes.size):
        for byte in text[offsets[i] : offsets[i + 1]]:
            hashes[i] = mix(hashes[i] ^ np.uint64(byte))
    return hashes


@kernel
def add_column(row_hashes: Words, cell_hashes: Words, column_hash: np.uint64) -> None:
    """Add one column's cells to their rows' hashes.

    A row's hash is a sum, so column order does not matter and a column can be taken out again.
    """
    for i in range(row_hashes.size):
        row_hashes[i] += mix(cell_hashes[i] ^ column_hash)


@kernel
def may_repeat(hashes: Words) -> Bools:
    """True for every hash that occurs twice, and for about an eighth of the others. It spares sorting them all."""
    n_met = np.zeros(8 * hashes.size + 1, np.uint8)
    places = (hashes >> np.uint64(32)) * np.uint64(n_met.size) >> np.uint64(32)
    for place in places:
        n_met[place] = min(2, n_met[place] + 1)
    return n_met[places] == 2


@kernel
def sketch_hashes(hashes: Words) -> Codes:
    """Sketch the hashes other than 0. Sketches merge by elementwise maximum."""
    registers = np.zeros(SKETCH_SIZE, np.uint8)
    for word in hashes:
        if word:
            register = word >> np.uint64(64 - SKETCH_BITS)
            # Storing every time would make each repeat of a value wait for the one before.
            if registers[register] <= lowest_one(word):
                registers[register] = lowest_one(word) + 1
    return registers


def estimate_distinct(registers: Codes) -> int:
    estimate = 0.7213 * SKETCH_SIZE**2 / np.ldexp(1.0, -registers.astype(np.int32)).sum()
    n_empty = np.count_nonzero(registers == 0)
    if estimate <= 2.5 * SKETCH_SIZE and n_empty:
        estimate = SKETCH_SIZE * np.log(SKETCH_SIZE / n_empty)  # Linear counting is better here.
    return round(estimate)
