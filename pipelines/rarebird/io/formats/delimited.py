"""Delimited text files."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from rarebird.config.data import ReadingOptions
from rarebird.io.formats.base import Expected, FilePlan, Reject
from rarebird.io.formats.dialect import Dialect
from rarebird.io.formats.layout import guess_layout
from rarebird.io.formats.text import ByteRange, TextFile, TextRows
from rarebird.io.names import UNNAMED, positions_of


@dataclass(frozen=True)
class DelimitedRows(TextRows):
    """Rows of CSV, or of text with another separator."""

    dialect: Dialect

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        for chunk in self.byte_range.chunks():
            yield self.dialect.parse(chunk, self.file, positions, verbatim, reject)


def plan_delimited(source: TextFile, head: list[str], options: ReadingOptions, expected: Expected) -> FilePlan:
    layout = guess_layout(head, options, expected, source.file)
    if layout is None:
        return FilePlan({}, [])
    dialect = layout.dialect
    names = [name or (f"{UNNAMED}{i}" if layout.header else str(i)) for i, name in enumerate(layout.names, 1)]
    positions = positions_of(names, source.file)
    ranges = ByteRange.below(source, head, layout.body_line, dialect.whole_records).cut()
    parts = [DelimitedRows(byte_range, dialect) for byte_range in ranges]
    return FilePlan(positions, parts, layout.guesses(), has_header=layout.header, decimal=dialect.decimal)
