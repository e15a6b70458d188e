"""Delimited text, cut into runs of whole records and parsed by Arrow."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from rarebird.errors import InputError
from rarebird.kernels.records import end_of_last_record
from rarebird.storage.cells import MISSING_SPELLINGS, TEXT
from rarebird.storage.layout import Layout
from rarebird.storage.location import Location
from rarebird.storage.text import compression_of, is_utf8, not_in_encoding, open_text

CHUNK_BYTES = 32 << 20
MAX_RECORD_BYTES = 16 << 20
_SCAN_BYTES = 1 << 20  # Small enough to stay in cache while record ends are found.
_LINE_BREAK = re.compile(rb"\r\n?|\n")
_NULLS = sorted({spell(text) for text in MISSING_SPELLINGS for spell in (str, str.upper, str.title)})


def _whole_records(text: bytes, layout: Layout) -> int:
    if b'"' not in text and not layout.escape:
        return text.rfind(b"\n") + 1 or text.rfind(b"\r") + 1
    escape = ord(layout.escape) if layout.escape else -1
    return end_of_last_record(np.frombuffer(text, np.uint8), ord(layout.separator), ord('"'), escape)


@dataclass(frozen=True)
class DelimitedRows:
    """The records from byte `start` to byte `stop`, or without one to the end of the file."""

    file: Location
    layout: Layout
    start: int
    stop: int | None = None

    def read(self, positions: Sequence[int], verbatim: Collection[int]) -> Iterator[pa.Table]:
        for offset, text in self.chunks(CHUNK_BYTES):
            yield self._parse(text, offset, positions, verbatim)

    def chunks(self, n_bytes: int) -> Iterator[tuple[int, memoryview]]:
        """Yield runs of whole records, each with its offset."""
        if self.stop is not None:
            with self.file.open() as handle:
                yield self.start, memoryview(handle.read_at(self.stop - self.start, self.start))
            return
        offset, rest = self.start, b""
        with open_text(self.file, self.layout.encoding) as stream:
            stream.read(self.start)
            while text := rest + (more := stream.read(n_bytes)):
                end = _whole_records(text if more else text + b"\n", self.layout)
                if end:
                    yield offset, memoryview(text)[:end]
                offset, rest = offset + end, text[end:]
                if len(rest) > (MAX_RECORD_BYTES if more else 0):
                    raise InputError(
                        f"{self._where(offset)}: this row does not end, or is over "
                        f"{MAX_RECORD_BYTES >> 20} MB long. Look for a quote that is never closed."
                    )

    def _parse(self, text: memoryview, offset: int, positions: Sequence[int], verbatim: Collection[int]) -> pa.Table:
        types = {
            str(i): pa.float64() if self.layout.plainly_numeric[i] and i not in verbatim else TEXT for i in positions
        }
        if not is_utf8(text):
            raise not_in_encoding(self.file, self.layout.encoding)
        try:
            return self._parse_as(types, text, offset)
        except pa.ArrowInvalid:
            # A cell belies the guess. Read as text, every cell still means the same.
            return self._parse_as(dict.fromkeys(types, TEXT), text, offset)

    def _parse_as(self, types: dict[str, pa.DataType], text: memoryview, offset: int) -> pa.Table:
        layout, malformed = self.layout, []

        def judge(row: arrow_csv.InvalidRow) -> str:
            if not row.text.strip(layout.separator + ' \t"\x1a'):
                return "skip"
            malformed.append(row)
            return "error"

        try:
            return arrow_csv.read_csv(
                pa.py_buffer(text),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=len(text) + 1,
                    column_names=[str(i) for i in range(len(layout.names))],
                ),
                arrow_csv.ParseOptions(
                    delimiter=layout.separator,
                    escape_char=layout.escape or False,
                    newlines_in_values=True,
                    invalid_row_handler=judge,
                ),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=_NULLS,
                    decimal_point=layout.decimal,
                ),
            )
        except pa.ArrowInvalid:
            if not malformed:
                raise
        row = malformed[0]
        found = re.search(rb"(?<![^\r\n])%b(?![^\r\n])" % re.escape(row.text.encode()), text)
        raise InputError(
            f"{self._where(offset + (found.start() if found else 0))}: the row has {row.actual_columns} cells, "
            f"but the table has {row.expected_columns} columns. Mend or delete the row; "
            f'a cell that holds "{layout.separator}" needs quotes.'
        )

    def _where(self, offset: int) -> str:
        line, last = 1, b""
        with open_text(self.file, self.layout.encoding) as stream:
            while offset and (text := stream.read(min(offset, CHUNK_BYTES))):
                line += len(_LINE_BREAK.findall(text)) - (last + text[:1] == b"\r\n")
                offset, last = offset - len(text), text[-1:]
        return f"{self.file}, line {line:,}"


def plan_delimited(file: Location, layout: Layout) -> list[DelimitedRows]:
    whole = DelimitedRows(file, layout, layout.body_start)
    if compression_of(file) or layout.encoding != "utf-8":
        return [whole]  # Only plain UTF-8 can be entered in the middle.
    ends = [whole.start]
    for offset, text in whole.chunks(min(_SCAN_BYTES, CHUNK_BYTES)):
        if len(ends) > 1 and offset - ends[-2] < CHUNK_BYTES:
            ends.pop()
        ends.append(offset + len(text))
    return [DelimitedRows(file, layout, start, stop) for start, stop in itertools.pairwise(ends)]
