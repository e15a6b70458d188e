"""Delimited text files."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from rarebird.config.data import ReadingOptions
from rarebird.io.formats.base import Expected, FilePlan, Malformed, Reject
from rarebird.io.formats.dialect import Dialect
from rarebird.io.formats.layout import guess_layout
from rarebird.io.formats.text import ByteRange, TextFile, TextRows
from rarebird.io.formats.totals import split_off_total
from rarebird.io.names import UNNAMED, positions_of


@dataclass(frozen=True)
class DelimitedRows(TextRows):
    """Rows of CSV, or of text with another separator."""

    dialect: Dialect
    ends_the_file: bool

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        for chunk, following in itertools.pairwise(itertools.chain(self.byte_range.chunks(), [None])):
            assert chunk
            if self.ends_the_file and following is None:
                chunk, total = split_off_total(chunk, self.dialect)
                if total:
                    line = chunk.first_line + chunk.text.count(chunk.line_end)
                    reject(Malformed(str(self.file), line, "the row holds totals", total, is_total=True))
            if chunk.text:
                yield self.dialect.parse(chunk, self.file, positions, verbatim, reject)


def plan_delimited(source: TextFile, head: list[str], options: ReadingOptions, expected: Expected) -> FilePlan:
    layout = guess_layout(head, options, expected, source.file)
    if layout is None:
        return FilePlan({}, [])
    dialect = layout.dialect
    names = [name or (f"{UNNAMED}{i}" if layout.header else str(i)) for i, name in enumerate(layout.names, 1)]
    positions = positions_of(names, source.file)
    ranges = ByteRange.below(source, head, layout.body_line, dialect.whole_records).cut()
    parts = [DelimitedRows(byte_range, dialect, byte_range is ranges[-1]) for byte_range in ranges]
    numeric = {i for i, is_numeric in enumerate(dialect.plainly_numeric) if is_numeric}
    return FilePlan(
        positions, parts, layout.guesses(), guessed_numeric=numeric, has_header=layout.header, decimal=dialect.decimal
    )
