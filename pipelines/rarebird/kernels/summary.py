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
def largest_size(numbers: Floats) -> float:
    """NaN is passed over. Compared by their bits, as whole numbers, many are taken at a time."""
    infinity, largest = np.float64(np.inf).view(np.int64), np.int64(0)
    for bits in numbers.view(np.int64):
        size = bits & np.int64(0x7FFFFFFFFFFFFFFF)
        largest = max(largest, size if size <= infinity else np.int64(0))
    return float(np.int64(largest).view(np.float64))


@kernel
def systematic_sample(weights: Floats, n_draws: int) -> Ints:
    """The rows found at even steps through the weights' running total."""
    passed = np.cumsum(weights)
    return np.searchsorted(passed, (np.arange(n_draws) + 0.5) / n_draws * passed[-1])
