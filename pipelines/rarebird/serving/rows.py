"""From a request's JSON to rows and tables, and from what is wrong with them to the field at fault."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pydantic_core import from_json

from rarebird.errors import InputError, listing
from rarebird.io.names import respell
from rarebird.io.parsing.unreadable import UnreadableCell

type Row = dict[str, Any]

_LARGEST_EXACT, _LARGEST_INTEGER = 2**53, 2**63 - 1


@dataclass
class BadRequest(InputError):
    """The body of a 4xx answer."""

    detail: str
    field: str | None = None
    row: int | None = None  # From 0.
    status: int = 422

    def __str__(self) -> str:
        return self.detail


def parse_body(body: bytes) -> tuple[list[Row], bool]:
    """Also returns whether the rows came as a list."""
    try:
        parsed = from_json(body)
    except ValueError as error:
        raise BadRequest(f"The body is not JSON: {error}.", status=400) from None
    rows = parsed if isinstance(parsed, list) else [parsed]
    for place, row in enumerate(rows):
        if not isinstance(row, dict):
            raise BadRequest("Send a JSON object for a row, or a list of them.", row=place)
    return rows, isinstance(parsed, list)


def select(row: Row, place: int, required: Sequence[str], optional: Sequence[str] = ()) -> Row:
    """These fields of the row, spelled as the model does. An optional one that is absent is null."""
    names = [*required, *optional]
    if not all(name in row for name in names):
        row = dict(zip(respell(list(row), names), row.values(), strict=True))
        if absent := [name for name in required if name not in row]:
            raise BadRequest(f"The row lacks {listing(absent)}. Send null where there is no value.", absent[0], place)
    cells = {name: row.get(name) for name in names}
    for name, cell in cells.items():
        if isinstance(cell, list | dict):
            raise BadRequest(f'"{name}" holds several values. Send a number, text, true, false or null.', name, place)
        if isinstance(cell, int) and abs(cell) > _LARGEST_INTEGER:
            cells[name] = str(cell)
        elif cell != cell:  # Python writes a missing number as NaN.
            cells[name] = None
    return cells


def _kind(cell: object) -> type:
    """Cells of one kind share an Arrow column with no change in their meaning."""
    return float if type(cell) is int and abs(cell) <= _LARGEST_EXACT else type(cell)


@dataclass(frozen=True)
class Batch:
    """Some of a request's rows, as the scorer and the history take them."""

    places: list[int]
    data: Row | pa.Table

    @contextlib.contextmanager
    def naming_the_field(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            for cell in (error, error.__context__):  # For a table it is raised anew, as a sentence.
                if isinstance(cell, UnreadableCell):
                    detail = f'"{cell.column}" holds {cell.holds}, but this row has {cell.cell}.'
                    raise BadRequest(detail, cell.column, self.places[cell.row]) from None
            names: Collection[str] = self.data if isinstance(self.data, dict) else self.data.column_names
            field = next((name for name in names if f'"{name}"' in str(error)), None)
            raise BadRequest(str(error), field, self.places[0] if len(self.places) == 1 else None) from None


def one_by_one(rows: Sequence[Row]) -> list[Batch]:
    return [Batch([place], row) for place, row in enumerate(rows)]


def as_batches(rows: Sequence[Row]) -> list[Batch]:
    """rows: with the same fields. They make one table, unless a field is, say, text in some and a number in others.

    Making text of such a field would change scores: the number 389 matches the category 0389, and the text does not.
    """
    if len(rows) < 2:
        return one_by_one(rows)
    mixed = [name for name in rows[0] if len({_kind(row[name]) for row in rows if row[name] is not None}) > 1]
    groups = defaultdict[tuple[type, ...], list[int]](list)
    for place, row in enumerate(rows):
        groups[tuple(_kind(row[name]) for name in mixed)].append(place)
    return [Batch(places, pa.Table.from_pylist([rows[place] for place in places])) for places in groups.values()]
