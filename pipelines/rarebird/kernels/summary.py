"""One pass over a column of numbers."""

import numpy as np

from rarebird.arrays import Floats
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
