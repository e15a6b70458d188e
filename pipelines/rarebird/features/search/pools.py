"""Which columns each family may use, and its candidates where they are few enough to try all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np

from rarebird.data.columns import Column
from rarebird.features.building import Candidate, Family
from rarebird.features.values import Values
from rarebird.io.parsing.column_types import Boolean, Category, Datetime, Number, Seconds, Text

MANY_VALUES = 32  # With fewer, trees learn a column's values as well as its target rates would tell them.
_MOST_KEYS, _MOST_NUMBERS, _MOST_DATES, _MOST_TEXTS = 64, 64, 12, 8
_PAIRED_NUMBERS, _CORRELATED_PAIRS, _LEAST_CORRELATION = 10, 40, 0.7
_NUMBERS_FOR_MEANS, _KEYS_FOR_MEANS = 8, 8
_FEWEST_VALUES = 5
_ROWS_A_CODE, _LEAST_STEP, _LARGEST_WHOLE = 5, 3, 2.0**62


@dataclass(frozen=True)
class Pools:
    """Each pool is in the order of its columns' importance."""

    columns: Sequence[Column]  # The most telling first.
    values: Values
    importances: Mapping[str, float]

    def _of(self, *types: type) -> list[Column]:
        typed = [column for column in self.columns if isinstance(column.type, types)]
        return sorted(typed, key=lambda column: -self.importances.get(column.name, 0))

    def _is_whole(self, column: Column) -> bool:
        numbers = self.values.numbers(column.name)
        return bool(np.array_equal(numbers, np.floor(numbers), equal_nan=True))

    @cached_property
    def keys(self) -> list[Column]:
        """Whole numbers may be codes, whatever their name. Held-out rows will tell."""
        columns = self._of(Category, Boolean, Number)
        return [each for each in columns if not isinstance(each.type, Number) or self._is_whole(each)][:_MOST_KEYS]

    def _are_scattered(self, column: Column) -> bool:
        """A quantity that repeats its values so often would also take those between them."""
        numbers = self.values.numbers(column.name)
        numbers = np.sort(numbers[np.abs(numbers) < _LARGEST_WHOLE]).astype(np.int64)
        middle = numbers[numbers.size // 10 : numbers.size - numbers.size // 10]
        steps = np.diff(distinct := np.unique(middle))
        if steps.size < _FEWEST_VALUES or middle.size < _ROWS_A_CODE * distinct.size:
            return False
        return bool(np.median(steps) >= _LEAST_STEP * np.gcd.reduce(steps))

    @cached_property
    def codes(self) -> list[Column]:
        """Categories, and whole numbers that are no quantities."""
        numbers = [each for each in self.keys if isinstance(each.type, Number) and self._are_scattered(each)]
        return [each for each in self.keys if isinstance(each.type, Category) or each in numbers]

    @cached_property
    def ids(self) -> list[Column]:
        return [each for each in self.codes if each.n_distinct >= MANY_VALUES]

    @cached_property
    def numbers(self) -> list[str]:
        return [each.name for each in self._of(Number, Seconds) if each.n_distinct >= _FEWEST_VALUES][:_MOST_NUMBERS]

    def _correlated_pairs(self) -> list[tuple[str, str]]:
        """Where two numbers move together, how they differ is what trees are slowest to learn."""
        rows = np.linspace(0, self.values.n_rows - 1, 1000).astype(np.int64)
        ranks = np.array([self.values.numbers(name)[rows] for name in self.numbers])
        ranks = np.array([np.searchsorted(np.sort(each), each) for each in ranks], np.float64)
        with np.errstate(all="ignore"):
            correlations = np.triu(np.nan_to_num(np.corrcoef(ranks)), 1)
        best = np.argsort(-correlations, axis=None, kind="stable")[:_CORRELATED_PAIRS]
        pairs = zip(*np.unravel_index(best, correlations.shape), strict=True)
        return [(self.numbers[i], self.numbers[j]) for i, j in pairs if correlations[i, j] >= _LEAST_CORRELATION]

    def candidates(self, family: Family) -> list[Candidate]:
        match family:
            case Family.HISTORY | Family.NEARBY:
                return []  # See `HistoryPool`.
            case Family.TEXT:
                return [Candidate(family, (column.name,)) for column in self._of(Text)[:_MOST_TEXTS]]
            case Family.RATES:
                return [Candidate(family, (column.name,)) for column in self.keys]
            case Family.DATES:
                names = [column.name for column in self._of(Datetime)[:_MOST_DATES]]
                latest_first = sorted(names, key=lambda name: -np.nanmean(np.append(self.values.numbers(name), 0)))
                return [Candidate(family, pair) for pair in combinations(latest_first, 2)]
            case Family.ARITHMETIC:
                if len(self.numbers) < 2:
                    return []
                pairs = dict.fromkeys([*combinations(self.numbers[:_PAIRED_NUMBERS], 2), *self._correlated_pairs()])
                return [Candidate(family, pair, is_ratio) for pair in pairs for is_ratio in (False, True)]
            case Family.MEANS:
                keys = [each.name for each in self.keys if isinstance(each.type, Category) and each.n_distinct > 2]
                numbers = self.numbers[:_NUMBERS_FOR_MEANS]
                is_positive = {name: not (self.values.numbers(name) <= 0).any() for name in numbers}
                pairs_with_keys = product(numbers, keys[:_KEYS_FOR_MEANS])
                return [Candidate(family, (number, key), is_positive[number]) for number, key in pairs_with_keys]
