"""ARFF, dense or sparse, and KEEL's variant of it."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from rarebird.config.data import Kind
from rarebird.errors import InputError
from rarebird.io.formats.base import BATCH_CELLS, FilePlan, Malformed, Reject
from rarebird.io.formats.dialect import Dialect, ragged
from rarebird.io.formats.text import BYTE_ORDER_MARK, ByteRange, Chunk, TextFile, TextRows
from rarebird.io.names import positions_of, respell

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|[a-z]+)(.*)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_SPARSE_CELL = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|(?!['"])[^,}}]++)\s*+(,|\}}\s*+(?:%.*)?$)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS: dict[str, Kind] = {"{": "nominal", "string": "text", "date": "date"}
_KINDS |= dict.fromkeys(("numeric", "real", "integer"), "numeric")
_JAVA_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_JAVA_FIELDS |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "a": "%p", "mm": "%M", "ss": "%S", "SSS": "%f"}
_JAVA_FIELDS |= {"EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "XXX": "%z"}
_NEEDS_REWRITING = (b"'", b'"', b"%", b"{")


def looks_like_arff(head: list[str]) -> bool:
    lines = (text for line in head if (text := line.lstrip(BYTE_ORDER_MARK).strip()) and not text.startswith("%"))
    return bool(re.match(r"@+(relation|attribute)\b", next(lines, ""), re.IGNORECASE))


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell.strip()
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _matches(pattern: re.Pattern[str], line: str, start: int) -> Iterator[re.Match[str]]:
    """One match after another, up to the first that does not end in a comma."""
    while True:
        if not (match := pattern.match(line, start)):
            raise ValueError(f"the row cannot be read from character {start + 1:,} on")
        yield match
        if match.groups()[-1] != ",":
            return
        start = match.end()


def _cells(line: str, zeros: Sequence[str]) -> list[str]:
    if not line.startswith("{"):
        cells = [_unquoted(match[1]) for match in _matches(_CELL, line, 0)]
        if len(cells) != len(zeros):
            raise ValueError(ragged(len(cells), len(zeros)))
        return cells
    cells = list(zeros)
    for match in () if re.fullmatch(r"\{\s*\}\s*(%.*)?", line) else _matches(_SPARSE_CELL, line, 1):
        if int(match[1]) >= len(cells):
            raise ValueError(f"the row names attribute {match[1]}, but the last is {len(cells) - 1}")
        cells[int(match[1])] = _unquoted(match[2])
    return cells


@dataclass(frozen=True)
class ArffRows(TextRows):
    """Rows that are rewritten as CSV where they are sparse, quoted or commented."""

    dialect: Dialect
    zeros: tuple[str, ...]  # What a sparse row holds where it says nothing.

    def read(self, positions: Sequence[int], verbatim: Collection[int], reject: Reject) -> Iterator[pa.Table]:
        for chunk in self.byte_range.chunks():
            is_csv = not any(mark in chunk.text for mark in _NEEDS_REWRITING)
            for plain in [chunk] if is_csv else self._as_csv(chunk, reject):
                yield self.dialect.parse(plain, self.file, positions, verbatim, reject)

    def _rows(self, chunk: Chunk, reject: Reject) -> Iterator[list[str]]:
        for number, line in chunk.numbered_lines():
            try:
                if not line.startswith("%"):
                    yield _cells(line, self.zeros)
            except ValueError as error:
                reject(Malformed(str(self.file), number, str(error), line))

    def _as_csv(self, chunk: Chunk, reject: Reject) -> Iterator[Chunk]:
        rows = self._rows(chunk, reject)
        while True:
            text = io.StringIO()
            csv.writer(text).writerows(itertools.islice(rows, max(1, BATCH_CELLS // len(self.zeros))))
            if not text.tell():
                return
            yield chunk._replace(text=text.getvalue().encode())


def _date_format(java: str) -> str | None:
    """From Java's SimpleDateFormat to strptime. None if it has a field that strptime lacks."""
    pieces = [match[0] for match in re.finditer(r"'[^']*'|([A-Za-z])\1*|.", java)]
    if any(piece[0].isalpha() and piece not in _JAVA_FIELDS for piece in pieces):
        return None
    return "".join(_JAVA_FIELDS.get(piece, piece.strip("'")) for piece in pieces) or None


def _attribute(line: str, where: str) -> tuple[str, Kind, str, str | None]:
    """Its name, its kind, the value that a sparse row leaves out, and the format of its dates."""
    match = _ATTRIBUTE.match(line)
    if not match or match[2].lower() not in _KINDS:
        raise InputError(f"{where}: an attribute needs a name, then numeric, string, date or values in braces.")
    kind = _KINDS[match[2].lower()]
    first = re.match(rf"\s*({_QUOTED}|[^,}}]*)", match[3])
    default = "0" if kind == "numeric" else _unquoted(first[1]) if first and kind == "nominal" else ""
    return _unquoted(match[1]), kind, default, _date_format(_unquoted(match[3].strip())) if kind == "date" else None


def plan_arff(source: TextFile, head: list[str]) -> FilePlan:
    attributes, output = [], None
    for number, line in enumerate((line.lstrip(BYTE_ORDER_MARK).strip() for line in head), 1):
        keyword, rest = re.split(r"\s+", f"{line} ", maxsplit=1)
        if keyword.lower() == "@attribute":
            attributes.append(_attribute(line, f"{source.file}, line {number:,}"))
        elif keyword.lower() in ("@output", "@outputs"):
            output = _unquoted(rest.split(",")[0].strip())
        elif keyword.lower() == "@data" and attributes:
            break
    else:
        raise InputError(f"{source.file} starts like ARFF or KEEL, but has no @attribute lines followed by @data.")
    names, kinds, zeros, formats = zip(*attributes, strict=True)
    positions, dialect = positions_of(names, source.file), Dialect(tuple(kind == "numeric" for kind in kinds))
    parts = [ArffRows(byte_range, dialect, zeros) for byte_range in ByteRange.below(source, head, number).cut()]
    last = None if kinds[-1] in ("date", "text") else names[-1]
    label = respell([output], names)[0] if output else last
    date_formats = {i: written for i, written in enumerate(formats) if written}
    return FilePlan(
        positions, parts, ["format ARFF or KEEL"], dict(enumerate(kinds)), date_formats, default_label=label
    )
