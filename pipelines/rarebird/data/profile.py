"""What a table holds, column by column. Profiles of its parts merge in any order."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, Field, PlainSerializer

from rarebird.arrays import Codes, Ints, Words
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.spellings import Spellings, hash_strings
from rarebird.kernels.hashing import SKETCH_SIZE, add_column, estimate_distinct, sketch_hashes
from rarebird.kernels.summary import summarise_numbers

MAX_CLASSES = 1000
LabelValue = bool | int | float | str
# Saved as pairs, since the keys of JSON are all text.
LabelCounts = Annotated[Counter[LabelValue], BeforeValidator(dict), PlainSerializer(lambda counts: [*counts.items()])]


@dataclass
class ColumnProfile:
    """Counts of a column's cells by what they spell."""

    n_numbers: int = 0
    n_infinite: int = 0
    n_fractional: int = 0
    n_words: int = 0
    n_placeholders: int = 0
    n_spaces: int = 0
    n_dates: int = 0
    n_dates_in_doubt: int = 0  # Such as 01/02/2024.
    n_dates_day_first: int = 0  # Such as 13/02/2024.
    n_dates_month_first: int = 0
    low: float = np.inf
    high: float = -np.inf
    first_word: str | None = None  # In alphabetical order, so that row order does not matter.
    last_word: str | None = None
    n_distinct: int = 0  # An estimate, exact for very few and within a few per cent for many.
    sketch: Annotated[Codes, Field(exclude=True)] = field(default_factory=lambda: np.zeros(SKETCH_SIZE, np.uint8))

    @classmethod
    def of(cls, cells: Cells, hashes: Words) -> Self:
        profile, spellings = cls(sketch=sketch_hashes(hashes)), cells.spellings
        has_numbers = not spellings or not np.isnan(cells.numbers).all()
        summary = summarise_numbers(cells.per_row(cells.numbers) if has_numbers else cells.numbers)
        profile.n_numbers, profile.n_infinite, profile.n_fractional, profile.low, profile.high = summary
        if spellings:
            profile.n_placeholders = int(cells.entry_counts[spellings.is_placeholder].sum())
            profile._read_words(spellings, cells.entry_counts * spellings.is_word)
        profile.n_dates += profile.n_numbers * cells.are_times
        return profile

    def _read_words(self, spellings: Spellings, counts: Ints) -> None:
        ends = pc.min_max(spellings.words.filter(counts > 0)).as_py()
        self.first_word, self.last_word = ends["min"], ends["max"]
        self.n_words, self.n_spaces = int(counts.sum()), int((spellings.n_spaces * counts).sum())
        month_first, day_first = seconds = spellings.dates
        fits_month, fits_day = ~np.isnan(seconds)
        self.n_dates = int(counts[fits_month | fits_day].sum())
        self.n_dates_in_doubt = int(counts[fits_month & fits_day & (month_first != day_first)].sum())
        self.n_dates_day_first = int(counts[fits_day & ~fits_month].sum())
        self.n_dates_month_first = int(counts[fits_month & ~fits_day].sum())

    def merge(self, other: Self) -> None:
        for name, count in vars(other).items():
            if name.startswith("n_"):
                setattr(self, name, getattr(self, name) + count)
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.first_word = min(filter(None, (self.first_word, other.first_word)), default=None)
        self.last_word = max(filter(None, (self.last_word, other.last_word)), default=None)
        np.maximum(self.sketch, other.sketch, out=self.sketch)


def hash_column_names(names: list[str]) -> Words:
    """Letter case counts only where it tells two of the names apart."""
    n_alike = Counter(name.casefold() for name in names)
    folded = [name if n_alike[name.casefold()] > 1 else name.casefold() for name in names]
    return hash_strings(pa.array(folded, pa.string()))


@dataclass
class TableProfile:
    """The rows, each column's profile, and the label's values."""

    n_rows: int = 0
    columns: dict[str, ColumnProfile] = field(default_factory=dict)  # All but the label.
    label_counts: LabelCounts = field(default_factory=Counter)  # As spelled; no nulls.

    @classmethod
    def of(cls, table: pa.Table, label: str | None) -> tuple[Self, Words]:
        """Profile a table, and in the same pass hash each row's cells other than the label."""
        profile, row_hashes = cls(table.num_rows), np.zeros(table.num_rows, np.uint64)
        names = table.column_names
        for name, name_hash, column in zip(names, hash_column_names(names), table.columns, strict=True):
            if name == label:
                profile.label_counts = _count_labels(column)
                continue
            cells = Cells.of(column)
            hashes = cells.hashes()
            add_column(row_hashes, hashes, name_hash)
            profile.columns[name] = ColumnProfile.of(cells, hashes)
        return profile, row_hashes

    def merge(self, other: Self) -> Self:
        self.n_rows += other.n_rows
        for name, column in other.columns.items():
            self.columns.setdefault(name, ColumnProfile()).merge(column)
        if len(self.label_counts) <= MAX_CLASSES:
            self.label_counts.update(other.label_counts)
        return self

    def count_distinct(self) -> None:
        """Once all parts are merged."""
        for column in self.columns.values():
            column.n_distinct = min(estimate_distinct(column.sketch), column.n_numbers + column.n_words)


def _count_labels(column: pa.ChunkedArray) -> Counter[LabelValue]:
    counts = pc.value_counts(column.drop_null())[: MAX_CLASSES + 1]
    values = counts.field("values")
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_decimal(values.type) or pa.types.is_temporal(values.type):
        values = pa.array(Cells.of(values).numbers)
    return Counter(dict(zip(map(_as_label, values.to_pylist()), counts.field("counts").to_pylist(), strict=True)))


def _as_label(value: LabelValue | bytes) -> LabelValue:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value
