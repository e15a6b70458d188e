"""How delimited text is written, and its parsing by Arrow."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from rarebird.io.formats.base import Malformed, Reject
from rarebird.io.formats.text import Chunk, whole_lines
from rarebird.io.location import Location
from rarebird.io.parsing.cells import TEXT
from rarebird.io.parsing.spellings import MISSING_SPELLINGS, as_floats
from rarebird.kernels.records import columns_with_leading_zeros, end_of_last_record, has_leading_zero
from rarebird.kernels.summary import largest_size

_NULLS = sorted({spell(text) for text in MISSING_SPELLINGS for spell in (str, str.upper, str.title)})


def ragged(n_cells: int, n_columns: int) -> str:
    return f"the row has {n_cells:,} cell(s), but the table has {n_columns:,} columns"


@dataclass(frozen=True)
class Dialect:
    """The marks that set off cells and decimals."""

    plainly_numeric: tuple[bool, ...]  # Per column; a guess that only chooses the faster way to parse.
    separator: str = ","
    quote: str = '"'  # Empty if cells are never quoted.
    escape: str | None = None
    decimal: str = "."

    def whole_records(self, text: bytes) -> int:
        if not self.quote or (self.quote.encode() not in text and not self.escape):
            return whole_lines(text)
        escape = ord(self.escape) if self.escape else -1
        return end_of_last_record(np.frombuffer(text, np.uint8), ord(self.separator), ord(self.quote), escape)

    def parse(
        self, chunk: Chunk, file: Location, positions: Sequence[int], verbatim: Collection[int], reject: Reject
    ) -> pa.Table:
        numeric = {i for i in positions if self.plainly_numeric[i] and i not in verbatim}
        numeric -= self._with_leading_zeros(chunk.text) if numeric else set()
        try:
            table, invalid = self._parse_as(positions, numeric, chunk.text)
            if rounded := {i for i in numeric if _has_lost_digits(table[str(i)], chunk.text)}:
                table, invalid = self._parse_as(positions, numeric - rounded, chunk.text)
        except pa.ArrowInvalid:
            # A cell belies the guess. Read as text, every cell still means the same.
            table, invalid = self._parse_as(positions, (), chunk.text)
        line, searched = chunk.first_line, 0
        for row in invalid:
            if row.text.strip(f"{self.separator}{self.quote} \t\x1a"):
                place = _find_line(chunk.text, row.text.encode(), searched)
                line += chunk.text.count(chunk.line_end, searched, place + 1)
                searched = place + 1
                reject(Malformed(str(file), line, ragged(row.actual_columns, row.expected_columns), row.text))
        return table

    def _with_leading_zeros(self, text: bytes) -> set[int]:
        """Such numbers may be codes, so their text must be kept."""
        codes, separator = np.frombuffer(text, np.uint8), ord(self.separator)
        if not has_leading_zero(codes, np.uint8(separator)):
            return set()
        quote = ord(self.quote) if self.quote else -1
        return set(
            np.flatnonzero(columns_with_leading_zeros(codes, separator, quote, len(self.plainly_numeric))).tolist()
        )

    def _parse_as(
        self, positions: Sequence[int], numeric: Collection[int], text: bytes
    ) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
        types, invalid = {str(i): pa.float64() if i in numeric else TEXT for i in positions}, []

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            invalid.append(row)
            return "skip"

        names = [str(i) for i in range(len(self.plainly_numeric))]
        table = arrow_csv.read_csv(
            pa.py_buffer(text),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.quote or False,
                escape_char=self.escape or False,
                newlines_in_values=True,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=_NULLS, decimal_point=self.decimal
            ),
        )
        return table, invalid


def _has_lost_digits(column: pa.ChunkedArray, text: bytes) -> bool:
    """As a long id has, or a code such as 9E3314."""
    largest = max((largest_size(as_floats(piece)) for piece in column.chunks), default=0)
    return 1e16 <= largest < np.inf or (
        largest == np.inf and not any(word in text for word in (b"inf", b"Inf", b"INF"))
    )


def _find_line(text: bytes, line: bytes, start: int) -> int:
    """Where `line` next stands on lines of its own. Arrow numbers rows, which are not lines."""
    while (place := text.find(line, start)) >= 0:
        if text[place - 1 : place] in b"\r\n" and text[place + len(line) : place + len(line) + 1] in b"\r\n":
            return place
        start = place + 1
    return start
