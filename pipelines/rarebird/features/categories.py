"""Turn a nominal feature into one byte per cell: a category, or MISSING."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import MISSING, N_CODES, Codes, Floats
from rarebird.io.parsing.cells import entries_of, in_one_piece
from rarebird.io.parsing.spellings import Spellings, without_case

_MOST_CATEGORIES, _MOST_SPELLINGS = N_CODES - 1, 4 * N_CODES
_FEWEST_ROWS = 10


def usual_spellings(category: str) -> set[str]:
    return {style(category) for style in (str, str.lower, str.upper, str.title, str.capitalize)}


def _only_once[Key](keys: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    """Of keys with their codes, those that stand for one category."""
    pairs = set(keys)
    n_codes = Counter(key for key, _ in pairs)
    return {key: code for key, code in pairs if n_codes[key] == 1}


class _Lookup:
    """From keys to codes."""

    def __init__(self, codes: Mapping[Any, int], kind: pa.DataType) -> None:
        self._keys, self._codes = pa.array(codes.keys(), kind), pa.array(codes.values(), pa.uint8())

    def __call__(self, keys: pa.Array | Floats) -> pa.Array:
        """Null for a key that it lacks."""
        return self._codes.take(pc.index_in(keys, self._keys))


@dataclass(frozen=True)
class CategoryPolicy:
    """What becomes of a column with too many categories, and of those that are new."""

    # With each class's rows in the table, the commonest are kept whatever their labels. Otherwise those of the rare
    # class are preferred, so that on the training rows any other seems never to be rare. That misleads about later
    # rows, and about target rates.
    class_rows: tuple[int, ...] | None = None
    has_other: bool = False  # See `Categories`.


@dataclass(frozen=True)
class Categories:
    """Code i is categories[i - 1], commonest first."""

    name: str
    categories: tuple[str, ...]
    spellings: tuple[str, ...] = ()  # Other ways in which training wrote them. An export cannot tidy text itself.
    has_other: bool = False  # Whether any other value gets one more code. If not, it is taken as missing.

    @classmethod
    def fit(cls, name: str, values: pa.Array, weights: Floats, has_other: bool = False) -> Self:
        texts, places = entries_of(in_one_piece(values))
        meant, mass = without_case(Spellings.of(texts).texts).to_pylist(), dict[str, float]()
        for category, weight in zip(meant, np.bincount(places, weights, len(meant)).tolist(), strict=True):
            if category is not None and weight:
                mass[category] = mass.get(category, 0) + weight
        if has_other and len(mass) >= _MOST_CATEGORIES:
            # One that is kept for a row or two would tell those rows' labels. So would a count of the sample's rows,
            # which favours the rare class: the rows must weigh as much as so many of the heaviest.
            least = (_FEWEST_ROWS - 0.5) * weights.max()
            mass = {category: weight for category, weight in mass.items() if weight >= least}
        # Python's sort is stable: ties keep the sample's order, which is that of the keys.
        kept = {
            category: usual_spellings(category)
            for category in sorted(mass, key=lambda category: -mass[category])[: _MOST_CATEGORIES - has_other]
        }
        written = zip(texts.to_pylist(), meant, strict=False)
        others = [text for text, category in written if category in kept and text not in kept[category]]
        return cls(name, tuple(kept), tuple(sorted(others[:_MOST_SPELLINGS])), has_other)

    @property
    def n_codes(self) -> int:
        return len(self.categories) + 1 + self.has_other

    @property
    def other_code(self) -> int:
        return len(self.categories) + 1 if self.has_other else MISSING

    @property
    def differ_only_in_case(self) -> bool:
        return len({category.lower() for category in self.categories}) < len(self.categories)

    @cached_property
    def _known(self) -> Spellings:
        return Spellings.of(pa.array(self.categories, pa.string()))

    @cached_property
    def _by_text(self) -> tuple[_Lookup, _Lookup]:
        """By the text itself, and by its lower case where that is unambiguous."""
        codes = range(1, len(self.categories) + 1)
        folded = pc.utf8_lower(self._known.written).to_pylist()
        exact = dict(zip(self.categories, codes, strict=True))
        return _Lookup(exact, pa.string()), _Lookup(_only_once(zip(folded, codes, strict=False)), pa.string())

    @cached_property
    def _numbers(self) -> list[tuple[float, int]]:
        """What the categories read as, with their codes. Digits past a float's would merge different ids."""
        with_point, with_comma = self._known.styled
        numbers = np.where(np.isnan(with_point), with_comma, with_point)
        is_exact = (np.abs(numbers) < 1e16) & ~self._known.is_bound
        return [(numbers[i].item(), i + 1) for i in np.flatnonzero(is_exact).tolist()]

    @cached_property
    def shared_numbers(self) -> list[float]:
        """Those that several categories read as."""
        return sorted({number for number, _ in self._numbers} - _only_once(self._numbers).keys())

    @cached_property
    def _by_number(self) -> tuple[_Lookup, _Lookup]:
        """For plain numbers, also as 32-bit floats; and for those in a style. Of $5 and €5, neither is the other."""
        codes = _only_once((float(np.float32(number)), code) for number, code in self._numbers) | _only_once(
            self._numbers
        )
        plain = {number: code for number, code in codes.items() if self._known.is_number[code - 1]}
        return _Lookup(codes, pa.float64()), _Lookup(plain, pa.float64())

    def _find_numbers(self, arrived: Spellings) -> pa.Array:
        """A number finds the one category that reads as it. Where zeros tell codes apart, it may add none."""
        of_plain, of_styled = self._by_number
        numbers = np.where(arrived.is_padded & self._known.is_padded.any(), np.nan, arrived.numbers)
        return pc.coalesce(of_plain(numbers), *map(of_styled, np.where(arrived.is_padded, np.nan, arrived.styled)))

    def encode(self, values: pa.Array) -> tuple[Codes, int]:
        """Also counts the values that are none of its categories."""
        texts, places = entries_of(in_one_piece(values))
        arrived, (exact, folded) = Spellings.of(texts), self._by_text
        found = pc.coalesce(exact(arrived.texts), folded(pc.utf8_lower(arrived.texts)))
        if self._numbers and found.null_count > 1:
            found = pc.coalesce(found, self._find_numbers(arrived))
        codes = found.fill_null(MISSING).to_numpy()[places]
        is_other = (codes == MISSING) & np.asarray(values.is_valid())
        codes[is_other] = self.other_code
        return codes, int(np.count_nonzero(is_other))
