"""G-tests of conditional independence, on bitsets of values (see `counting`)."""

import numpy as np

from rarebird.arrays import Floats, Ints, Words
from rarebird.kernels.counting import add_joint_counts
from rarebird.kernels.evidence import g_statistic
from rarebird.kernels.jit import kernel


@kernel
def joint_values(starts: Ints, features: Ints) -> Ints:
    """Every combination of one value of each feature, the last changing fastest."""
    sizes = starts[features + 1] - starts[features]
    combinations = np.empty((sizes.prod(), features.size), np.int64)
    for number in range(len(combinations)):
        rest = number
        for i in range(features.size - 1, -1, -1):
            combinations[number, i], rest = starts[features[i]] + rest % sizes[i], rest // sizes[i]
    return combinations


@kernel
def g_tests(bitsets: Words, starts: Ints, tests: Ints) -> tuple[Floats, Ints]:
    """The statistic and the degrees of freedom of each test: its given features, then the two that it is about.

    A row counts only if it has all of those features.
    """
    statistics, freedoms = np.zeros(len(tests)), np.zeros(len(tests), np.int64)
    for i in range(len(tests)):
        x, y = tests[i, -2], tests[i, -1]
        combinations, children = joint_values(starts, tests[i, :-1]), np.arange(starts[y], starts[y + 1])
        counts = np.zeros((len(combinations), children.size), np.int64)
        add_joint_counts(bitsets, combinations, children, 1, counts)
        for given in counts.reshape(-1, starts[x + 1] - starts[x], 1, children.size):
            if given.any():
                statistic, freedom = g_statistic(given)
                statistics[i], freedoms[i] = statistics[i] + statistic, freedoms[i] + freedom
    return statistics, freedoms
