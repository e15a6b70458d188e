"""Find a spreadsheet's row of totals, which is no row of its table."""

import csv
import re

from rarebird.io.formats.dialect import Dialect
from rarebird.io.formats.text import Chunk
from rarebird.io.parsing.number_styles import looks_numeric
from rarebird.io.parsing.spellings import MISSING_SPELLINGS, PLACEHOLDERS

_TOTAL = re.compile(r"((grand|overall) )?(totals?|sum|summe|gesamt\w*|totaal|totale|total général)\s?:?", re.IGNORECASE)
_BLANKS = {*MISSING_SPELLINGS, *PLACEHOLDERS}


def totals_note(n_rows: int) -> str:
    return f"Set aside {n_rows:,} last row(s) of totals."


def split_off_total(chunk: Chunk, dialect: Dialect) -> tuple[Chunk, str | None]:
    """Of a file's last chunk. The row must be the last, and hold only numbers besides a word that no other row has."""
    end = len(chunk.text.rstrip(f"{dialect.separator} \t\r\n\x1a".encode()))
    start = chunk.text.rfind(chunk.line_end, 0, end) + 1
    line = chunk.text[start:end].decode()
    if not _TOTAL.search(line) or "\r" in line:
        return chunk, None
    cells = map(str.strip, next(csv.reader([line], delimiter=dialect.separator, quotechar=dialect.quote or None)))
    words = [cell for cell in cells if cell.lower() not in _BLANKS and not looks_numeric(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0]):
        return chunk, None
    above, edge = chunk.text[:start], f"[{re.escape(dialect.separator + dialect.quote)}\r\n]"
    is_a_value = re.search(f"(?:^|{edge}){re.escape(words[0])}{edge}".encode(), above)
    if is_a_value or dialect.whole_records(above) < start:
        return chunk, None
    return chunk._replace(text=above), line
