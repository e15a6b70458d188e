"""What every format provides."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from rarebird.config.data import Kind
from rarebird.errors import InputError
from rarebird.io.location import Location

BATCH_CELLS = 20_000_000


@dataclass(frozen=True, order=True)
class Malformed:
    """A row that could not be parsed, and why."""

    file: str
    line: int
    reason: str
    text: str
    is_total: bool = False  # Such a row is no fault of the file.

    def __str__(self) -> str:
        return f"{self.file}, line {self.line:,}: {self.reason}"


Reject = Callable[[Malformed], None]


def refuse(row: Malformed) -> None:
    if not row.is_total:
        raise InputError(f"{row}. Mend or delete that line.")


@dataclass(frozen=True)
class Expected:
    """What is known of a file beforehand, from the label, the files before it or a model."""

    names: Collection[str] = ()  # They mark the header, and set the spelling of their columns.
    decimal: str = "."  # For a file whose own numbers do not tell.


class Rows(Protocol):
    """Some rows of one file."""

    @property
    def file(self) -> Location: ...

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        """Yield these columns in tables of bounded size. Text in `verbatim` ones stays text."""


@dataclass(frozen=True)
class FilePlan:
    """A file's columns, and its rows in parts that tasks read apart."""

    positions: Mapping[str, int]  # Of the columns, by name.
    parts: Sequence[Rows]
    guesses: Sequence[str] = ()  # Whatever differs from plain CSV or Parquet, in words.
    declared: Mapping[int, Kind] = field(default_factory=dict)  # By position.
    date_formats: Mapping[int, str] = field(default_factory=dict)  # For strptime.
    guessed_numeric: Collection[int] = ()  # Unless they are read verbatim, these lose how their numbers are written.
    default_label: str | None = None
    has_header: bool = True
    decimal: str | None = None  # Of text in which numbers are written as people do.
    # Whether a column that the file never mentions is still there, and what it then holds.
    is_sparse: bool = False
    unmentioned: str | None = None

    @property
    def is_named(self) -> bool:
        """False if its columns go by their positions alone."""
        return self.has_header or self.is_sparse
