"""Delimited text files."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from rarebird.storage.formats.base import Expected, FilePlan, Reject
from rarebird.storage.formats.dialect import Dialect
from rarebird.storage.formats.layout import guess_layout
from rarebird.storage.formats.text import Span, TextFile, TextRows
from rarebird.storage.names import UNNAMED, positions_of
from rarebird.storage.reading_options import ReadingOptions


@dataclass(frozen=True)
class DelimitedRows(TextRows):
    dialect: Dialect

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        for chunk in self.span.chunks():
            yield self.dialect.parse(chunk, self.file, positions, verbatim, reject)


def plan_delimited(source: TextFile, head: list[str], options: ReadingOptions, expected: Expected) -> FilePlan:
    layout = guess_layout(head, options, expected, source.file)
    if layout is None:
        return FilePlan({}, [])
    dialect = layout.dialect
    names = [name or (f"{UNNAMED}{i}" if layout.header else str(i)) for i, name in enumerate(layout.names, 1)]
    positions = positions_of(names, source.file)
    spans = Span.below(source, head, layout.body_line, dialect.whole_records).cut()
    runs = [DelimitedRows(span, dialect) for span in spans]
    return FilePlan(positions, runs, layout.surprises(), has_header=layout.header, decimal=dialect.decimal)
