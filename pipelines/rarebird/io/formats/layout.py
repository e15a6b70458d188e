"""Work out from its first lines how a delimited file is laid out."""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rarebird.config.data import ReadingOptions
from rarebird.io.formats.base import Expected
from rarebird.io.formats.dialect import Dialect
from rarebird.io.formats.text import BYTE_ORDER_MARK, HEAD_BYTES
from rarebird.io.names import folded
from rarebird.io.parsing.number_styles import guess_decimal, looks_numeric
from rarebird.io.parsing.spellings import (
    CODE_NUMBER,
    FEW_VALUES,
    MISSING_SPELLINGS,
    NUMBER,
    PLACEHOLDERS,
    SERIAL_NUMBER,
    spell_one_number_twice,
)

_SEPARATORS = "\t;|,"  # A comma is the likeliest to stand inside a cell, so it loses ties.
_MOST_RECORDS, _FEWEST_RECORDS, _ENOUGH_CELLS = 500, 40, 30_000
_BLANKS = frozenset(MISSING_SPELLINGS + PLACEHOLDERS)
_PLAIN_NUMBER = re.compile(NUMBER, re.IGNORECASE | re.ASCII)
_LOSES_ITS_TEXT = re.compile(f"{SERIAL_NUMBER}|{CODE_NUMBER}")
_SINGLY_QUOTED = re.compile(r"(?:^|[\t;|,])'[^'\n]*'(?=[\t;|,]|\r?$)", re.MULTILINE)

csv.field_size_limit(HEAD_BYTES)


@dataclass(frozen=True)
class Layout:
    """A delimited file's dialect, its header, and where its rows start."""

    dialect: Dialect
    header: bool
    skip_lines: int  # Above the header, or above the first row if there is none.
    body_line: int  # How many lines come before the rows.
    names: tuple[str, ...]  # Empty for a column with no name.

    def guesses(self) -> list[str]:
        """How the file differs from plain CSV."""
        differences = {
            "quotes as plain text": not self.dialect.quote,
            "single quotes": self.dialect.quote == "'",
            f"separator {self.dialect.separator!r}": self.dialect.separator != ",",
            "decimal commas": self.dialect.decimal == ",",
            "no header": not self.header,
            f"{self.skip_lines} line(s) skipped at the top": self.skip_lines > 0,
        }
        return [difference for difference, holds in differences.items() if holds]


class _Record(NamedTuple):
    cells: list[str]
    first_line: int
    next_line: int


def _split(lines: list[str], skip: int, separator: str, quote: str, escape: str | None) -> list[_Record]:
    """The first records that hold anything."""
    quoting: Any = {"quotechar": quote} if quote else {"quoting": csv.QUOTE_NONE}
    reader = csv.reader(itertools.islice(lines, skip, None), delimiter=separator, escapechar=escape, **quoting)
    records, line, n_cells = list[_Record](), skip, 0
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            records.append(_Record(cells, line, skip + reader.line_num))
            n_cells += len(cells)
        line = skip + reader.line_num
        if len(records) >= (_FEWEST_RECORDS if n_cells > _ENOUGH_CELLS else _MOST_RECORDS):
            break
    return records


def _usual_width(records: Sequence[_Record]) -> int:
    # By cells rather than by records, so that a long preamble cannot outvote a short table.
    n_cells = Counter[int]()
    for record in records:
        n_cells[len(record.cells)] += len(record.cells)
    return n_cells.most_common(1)[0][0]


def _is_full(record: _Record, width: int) -> bool:
    """A title, even one padded with separators, fills few cells."""
    n_filled = sum(map(bool, record.cells[1:])) + 1  # An index column has no name.
    return abs(len(record.cells) - width) <= 1 and 2 * n_filled > min(width, 8)


def _find_named(records: Sequence[_Record], known: set[str], width: int) -> int | None:
    named = [i for i, record in enumerate(records) if known.intersection(map(_fold, record.cells))]
    return next((i for i in named if _is_full(records[i], width)), named[0] if named else None)


def _fold(name: str) -> str:
    return folded(name.strip().strip("\"'"))


def _fit(records: Sequence[_Record], known: set[str]) -> tuple[bool, bool, float, int]:
    """How table-like the records are; the separator that gives the most is chosen."""
    width = _usual_width(records)
    rows = [record.cells for record in records if len(record.cells) == width]
    after_preamble = itertools.dropwhile(lambda record: len(record.cells) != width, records)
    is_table = width > 1 and len(rows) >= 0.8 * len(list(after_preamble)) and 10 * len(rows) >= len(records)
    cells = [cell for row in rows[-10:] for cell in row]
    numeric_share = sum(map(looks_numeric, cells)) / len(cells)
    return _find_named(records, known, width) is not None, is_table, numeric_share, len(rows) * (width > 1)


def _looks_like_header(top: list[str], body: Sequence[list[str]]) -> bool:
    if top == [str(i) for i in range(len(top))] and len(top) > 2:  # As pandas names columns.
        return True
    columns = [[cell for cell in column if cell.lower() not in _BLANKS] for column in zip(*body, strict=True)]
    pairs = [(name, column) for name, column in zip(top, columns, strict=False) if name.lower() not in _BLANKS]
    over_numbers = [name for name, column in pairs if column and all(map(looks_numeric, column))]
    if over_numbers:
        return not all(map(looks_numeric, over_numbers))
    return sum(name in column or looks_numeric(name) for name, column in pairs) <= len(pairs) // 8


def _find_header(records: Sequence[_Record], known: set[str], header: bool | None) -> int | None:
    width = _usual_width(records)
    if header is False:
        return None
    if (named := _find_named(records, known, width)) is not None:
        return named
    full = [i for i, record in enumerate(records) if _is_full(record, width)]
    top = next((i for i in full if len(records[i].cells) == width), 0)
    # A header may be a cell short or long, but not by being a line of prose.
    top = top - 1 if top - 1 in full and width > 3 else top
    body = [record.cells for record in records[top + 1 :] if len(record.cells) == width]
    return top if header or _looks_like_header(records[top].cells, body) else None


def _is_preamble(record: _Record, width: int) -> bool:
    return len(record.cells) != width and not all(map(looks_numeric, record.cells))


def _align_names(header: list[str], body: Sequence[_Record]) -> list[str]:
    names = [name[1:-1] if re.fullmatch(r"\".*\"|'.*'", name) else name for name in header]
    widths = {len(record.cells) for record in body}
    if widths == {len(names) + 1} and len(names) > 1:
        # Either every row ends in a separator, or it starts with a row name, as R writes them.
        return ["", *names] if any(record.cells[-1] for record in body) else [*names, ""]
    return names[:-1] if widths == {len(names) - 1} and not names[-1] else names


def _guess_quote(lines: list[str]) -> str:
    text = "".join(lines)
    if '"' in text or "'" not in text:
        return '"'
    unquoted, n_quoted = _SINGLY_QUOTED.subn("", text)
    return "'" if n_quoted > 1 and "'" not in unquoted else '"'


def _has_stray_quotes(lines: list[str], separator: str) -> bool:
    """True if quotes make no sense as such, while every line has its full number of cells."""
    quoted = [line for line in lines if '"' in line]
    if not quoted or len({line.count(separator) for line in lines if line.strip()}) > 1:
        return False
    try:
        deque(csv.reader((re.sub(r'" +', '"', line) for line in quoted), delimiter=separator, strict=True), maxlen=0)
    except csv.Error:
        return True
    return False


def _header_names(lines: list[str], names: Collection[str]) -> set[str]:
    """A number marks the header only if one line holds all the names, since it could be a value."""
    folded_names = set(map(_fold, names))
    if len(names) > 1 and folded_names <= set(map(_fold, re.split(f"[{_SEPARATORS}]", lines[0]))):
        return folded_names
    return {name for name in folded_names if not looks_numeric(name)}


def guess_layout(lines: list[str], options: ReadingOptions, expected: Expected, file: object) -> Layout | None:
    """None for lines that hold nothing."""
    lines = [lines[0].removeprefix(BYTE_ORDER_MARK), *lines[1:]]
    quote = "" if options.quote == "none" else options.quote or _guess_quote(lines)
    known = _header_names(lines, expected.names)
    escape = "\\" if any(re.search(r'\\"[^\t;|,"\r\n]', line) for line in lines if "\\" in line) else None
    separators, n_skipped = options.separator or _SEPARATORS, options.skip_lines or 0
    splits = {separator: _split(lines, n_skipped, separator, quote, escape) for separator in separators}
    fits = {separator: _fit(records, known) for separator, records in splits.items() if records}
    if not fits:
        return None
    if not options.separator and not any(named or is_table for named, is_table, *_ in fits.values()):
        splits[" "] = _split(lines, options.skip_lines or 0, " ", quote, escape)
        fits[" "] = _fit(splits[" "], known)
    separator = max(fits, key=lambda separator: fits[separator])
    records = splits[separator]
    if not options.quote and not escape and _has_stray_quotes(lines, separator):
        quote, records = "", _split(lines, options.skip_lines or 0, separator, "", None)

    top = _find_header(records, known, options.header)
    if top is None:
        width = _usual_width(records)
        body = list(itertools.dropwhile(lambda record: _is_preamble(record, width), records))
        names, skip_lines, body_line = [""] * width, body[0].first_line, body[0].first_line
    else:
        body = records[top + 1 :]
        names = _align_names(records[top].cells, body)
        skip_lines, body_line = records[top].first_line, records[top].next_line
    rows = [record.cells for record in body if len(record.cells) == len(names)]
    decimal = options.decimal or guess_decimal(itertools.chain(*rows), separator, expected.decimal, file)
    blanks = {*MISSING_SPELLINGS, *map(str.lower, options.missing)}
    columns = [set(column) for column in zip(*rows, strict=True)] or [set() for _ in names]
    plainly_numeric = tuple(_is_plainly_numeric(column, blanks, decimal) for column in columns)
    dialect = Dialect(plainly_numeric, separator, quote, escape, decimal)
    return Layout(dialect, top is not None, skip_lines, body_line, tuple(names))


def _is_plainly_numeric(cells: set[str], blanks: set[str], decimal: str) -> bool:
    numbers = [cell for cell in cells if cell.lower() not in blanks]
    if decimal == ",":
        numbers = [cell.translate({ord(","): ".", ord("."): ","}) for cell in numbers]
    if len(numbers) <= FEW_VALUES and spell_one_number_twice(numbers):
        return False
    return bool(numbers) and all(_PLAIN_NUMBER.match(cell) and not _LOSES_ITS_TEXT.match(cell) for cell in numbers)
