"""A tree's nodes, and the rules by which they send a row left or right.

A rule is a 256-bit set of the codes that go right, so thresholds, categories and missing values
are all one test. The first N_SHARED_RULES rules serve every tree; splits on categories add more.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import MISSING, N_CODES, Floats32, Words
from rarebird.kernels.jit import inline_kernel

# A right child follows its left sibling. A leaf has the empty rule, and as `left` its number among the leaves.
NODE = np.dtype([("feature", "<u4"), ("rule", "<u4"), ("left", "<u4")])
LEAF_RULE = N_CODES - 1
N_SHARED_RULES = 2 * N_CODES

Tree = tuple[NDArray[Any], Words, Floats32]  # Nodes, its own rules, and what each leaf adds to each class.


@inline_kernel
def threshold_rule(last_left: int, missing_goes_right: bool) -> int:
    return last_left + N_CODES * missing_goes_right


def shared_rules() -> Words:
    """Return (N_SHARED_RULES, 4), in the order of `threshold_rule`."""
    codes = np.arange(N_CODES)
    above = codes > codes[:, None]
    members = np.concatenate([above, above | (codes == MISSING)])
    return np.packbits(members, axis=1, bitorder="little").view(np.uint64)


@inline_kernel
def goes_right(rules: Words, rule: np.uint32, code: np.uint8) -> np.uint64:
    word = rules[rule, np.uint64(code) >> np.uint64(6)]
    return (word >> (np.uint64(code) & np.uint64(63))) & np.uint64(1)
