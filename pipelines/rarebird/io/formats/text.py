"""Text files as UTF-8, whatever their compression and encoding, in chunks of whole records."""

import codecs
import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from rarebird.errors import InputError
from rarebird.io.formats.workbook import sheet_as_csv
from rarebird.io.location import Location, classify_io_error

CHUNK_BYTES = 32 << 20
MAX_RECORD_BYTES = 16 << 20
HEAD_BYTES = 4 << 20
BYTE_ORDER_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}"
_SCAN_BYTES = 1 << 20  # Small enough to stay in cache while record ends are found.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]  # Of those that can decode a file, the first is taken.
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}


@dataclass(frozen=True)
class TextFile:
    """A file that is read as UTF-8 text."""

    file: Location
    encoding: str = "utf-8"
    sheet: str | None = None  # If the file is a workbook, the sheet that is read as CSV.

    @classmethod
    def in_its_encoding(cls, file: Location) -> Self:
        with cls(file).open() as stream:
            head = stream.read(HEAD_BYTES)
            while head[-1:] >= b"\x80" and (more := stream.read(4)):  # End on a whole character.
                head += more
        matches = from_bytes(head, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
        able = [name for match in matches for name in match.could_be_from_charset]
        return cls(file, codecs.lookup(min(able, key=_ENCODINGS.index, default="utf_8")).name)

    def compression(self) -> str | None:
        with self.file.open() as handle:
            start = handle.read(7)
        if start.startswith(b"BZh"):
            start = b"BZh9" + start[4:]  # The fourth byte is the compression level.
        return next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)

    def is_seekable(self) -> bool:
        return self.sheet is None and self.encoding == "utf-8" and not self.compression()

    @contextlib.contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        try:
            sheet = None if self.sheet is None else pa.BufferReader(sheet_as_csv(self.file, self.sheet))
            with self.file.open() if sheet is None else sheet as raw:
                stream = pa.input_stream(raw, compression=self.compression())
                yield pa.transcoding_input_stream(stream, self.encoding, "utf-8")
        except UnicodeError:
            raise self.not_in_encoding() from None
        except OSError as error:
            complaint = f"{self.file} cannot be read: {error}. Write or copy it again."
            raise classify_io_error(error, self.file, complaint) from None

    def not_in_encoding(self) -> InputError:
        remedy = "Name its encoding: --set data.encoding=cp1252."
        return InputError(f"{self.file} is not all {self.encoding} text. {remedy}")

    def head(self) -> list[str]:
        """The first lines, with their ends."""
        with self.open() as stream:
            head = stream.read(HEAD_BYTES)
            if head[:4096].count(b"\0") > 2:
                remedy = "Save it as one of those; if it is text, name its encoding: --set data.encoding=utf-16-le."
                raise InputError(f"{self.file} is neither text, Parquet nor a workbook. {remedy}")
            if len(head) == HEAD_BYTES:
                head = head[: whole_lines(head)]
                if not head:
                    limit = f"{HEAD_BYTES >> 20} MB"
                    raise InputError(f"The first line of {self.file} is over {limit} long. Is it a table?")
            return io.StringIO(head.decode(), newline="").readlines()


def whole_lines(text: bytes) -> int:
    return text.rfind(b"\n") + 1 or text.rfind(b"\r") + 1


class Chunk(NamedTuple):
    """The bytes of some whole records, which are parsed together."""

    text: bytes
    first_line: int  # From 1.
    line_end: bytes

    def count_of(self, byte: bytes) -> int:
        """Several times as fast as `bytes.count`."""
        return int(np.count_nonzero(np.frombuffer(self.text, np.uint8) == ord(byte)))

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """Those that hold anything, trimmed."""
        lines = self.text.decode().removeprefix(BYTE_ORDER_MARK).split(self.line_end.decode())
        return ((number, text) for number, line in enumerate(lines, self.first_line) if (text := line.strip()))


@dataclass(frozen=True)
class ByteRange:
    """The records from byte `start` to byte `stop`, or without one to the end of the file."""

    source: TextFile
    start: int
    first_line: int
    line_end: bytes
    whole_records: Callable[[bytes], int]  # How much of some text is whole records.
    stop: int | None = None

    @classmethod
    def below(
        cls, source: TextFile, head: list[str], n_lines: int, whole_records: Callable[[bytes], int] = whole_lines
    ) -> Self:
        line_end = b"\n" if any(line.endswith("\n") for line in head) else b"\r"
        start = len("".join(head[:n_lines]).encode())
        if not start and head[0].startswith(BYTE_ORDER_MARK):
            start = len(BYTE_ORDER_MARK.encode())
        return cls(source, start, n_lines + 1, line_end, whole_records)

    def chunks(self) -> Iterator[Chunk]:
        for chunk in self._stream(CHUNK_BYTES) if self.stop is None else [self._read_between(self.stop)]:
            try:
                chunk.text.isascii() or chunk.text.decode()
            except UnicodeError:
                raise self.source.not_in_encoding() from None
            yield chunk

    def skim(self) -> Iterator[Chunk]:
        """Small, unchecked chunks up to the end of the file, for a quick look at all of it."""
        return self._stream(min(_SCAN_BYTES, CHUNK_BYTES))

    def cut(self) -> list[Self]:
        """Ranges of about a chunk each, if the file can be entered in the middle."""
        if not self.source.is_seekable():
            return [self]
        ranges, start = list[Self](), self.start
        for chunk in self.skim():
            if not ranges or start - ranges[-1].start >= CHUNK_BYTES:
                ranges.append(replace(self, start=start, first_line=chunk.first_line))
            start += len(chunk.text)
            ranges[-1] = replace(ranges[-1], stop=start)
        return ranges

    def _read_between(self, stop: int) -> Chunk:
        with self.source.file.open() as handle:
            return Chunk(handle.read_at(stop - self.start, self.start), self.first_line, self.line_end)

    def _stream(self, n_bytes: int) -> Iterator[Chunk]:
        line, rest = self.first_line, b""
        with self.source.open() as stream:
            stream.read(self.start)
            while text := rest + (more := stream.read(n_bytes)):
                end = self.whole_records(text if more else text + b"\n")
                chunk = Chunk(text[:end], line, self.line_end)
                if end:
                    yield chunk
                line, rest = line + chunk.count_of(self.line_end), text[end:]
                if len(rest) > (MAX_RECORD_BYTES if more else 0):
                    raise InputError(
                        f"{self.source.file}, line {line + rest.startswith(self.line_end):,}: this row does not end, "
                        f"or is over {MAX_RECORD_BYTES >> 20} MB long. Look for a stray quote; if quotes mean nothing "
                        "in this file, say so with --set data.quote=none."
                    )


@dataclass(frozen=True)
class TextRows:
    """The rows in a range of bytes. Each text format adds how to read them."""

    byte_range: ByteRange

    @property
    def file(self) -> Location:
        return self.byte_range.source.file
