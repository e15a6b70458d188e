"""One pass over a column of numbers."""

import numpy as np

from rarebird.arrays import Floats, Ints
from rarebird.kernels.jit import kernel


@kernel
def summarise_numbers(numbers: Floats) -> tuple[int, int, int, float, float]:
    """Count the numbers (NaN is none), the infinite and the fractional; give the finite range."""
    n_numbers = n_infinite = n_fractional = 0
    low, high = np.inf, -np.inf
    for number in numbers:
        if np.isfinite(number):
            n_numbers += 1
            n_fractional += number != np.floor(number)
            low = number if number < low else low
            high = number if number > high else high
        elif not np.isnan(number):
            n_numbers += 1
            n_infinite += 1
    return n_numbers, n_infinite, n_fractional, low, high


@kernel
def systematic_sample(weights: Floats, n_draws: int) -> Ints:
    """The rows found at even steps through the weights' running total."""
    passed = np.cumsum(weights)
    return np.searchsorted(passed, (np.arange(n_draws) + 0.5) / n_draws * passed[-1])
