"""Every random choice has a stream of its own, derived from the recipe's seed."""

import hashlib

import numpy as np


def derive_seed(seed: int, *purpose: str | int) -> np.uint64:
    digest = hashlib.blake2b(repr((int(seed), *map(str, purpose))).encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest))


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *purpose))


def java_seed(seed: int, *purpose: str | int) -> int:
    """For libraries that take a signed 32-bit seed."""
    return int(derive_seed(seed, *purpose)) % 2**31
