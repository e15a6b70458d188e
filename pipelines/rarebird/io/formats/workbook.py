"""Spreadsheets. A sheet is turned into CSV, so that titles and headers are found as in any text."""

import contextlib
import csv
import functools
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rarebird.errors import InputError, listing, suggestion
from rarebird.io.location import Location
from rarebird.io.names import folded

MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOP_ROWS = 50
_SMALL_AREA, _MOST_AREA_PER_VALUE = 2_000_000, 100  # In cells.
_SMALL_WIDTH = 1000  # Beyond it, empty columns make reading slow.
_XML_BYTES = 1 << 20
_ADDRESS = re.compile(rb" r=.([A-Z]{1,3})(\d+)")


@contextlib.contextmanager
def _opened(file: Location) -> Iterator[CalamineWorkbook]:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(file.read_bytes())) as book:
            yield book
    except CalamineError as error:
        raise InputError(f"{file} cannot be read as a workbook ({error}). If it is an archive, unpack it.") from None


def _rows_as_xml(archive: zipfile.ZipFile, sheet: str) -> Iterator[bytes]:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = [link for each in sheets if each.get("name") == sheet for key, link in each.items() if key.endswith("}id")]
    parts = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {part.get("Id"): part.attrib["Target"] for part in parts}[links[0]]
    with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as xml:
        rest = b""
        while chunk := xml.read(_XML_BYTES):
            *rows, rest = (rest + chunk).split(b"row>")
            yield from rows


def _check_area(file: Location, sheet: str) -> None:
    """calamine holds the whole rectangle around a sheet's values, and aborts the process if that does not fit."""
    n_values, ends = 0, []  # Of each row, the column and the row of its last value.
    # Whatever is no sound xlsx is left for calamine to read or refuse.
    unsound = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, LookupError)
    with contextlib.suppress(*unsound), file.open() as handle, zipfile.ZipFile(handle) as archive:
        for row in _rows_as_xml(archive, sheet):
            last_value = max(row.rfind(b"v>"), row.rfind(b"is>"))
            if last_value > 0 and (address := _ADDRESS.match(row, row.rfind(b" r=", 0, last_value))):
                n_values += (row.count(b"v>") + row.count(b"is>")) // 2
                ends.append((address[1].decode(), int(address[2])))
    if not ends:
        return
    rightmost, lowest = max(ends, key=lambda end: (len(end[0]), end[0])), ends[-1]
    width = functools.reduce(lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, rightmost[0], 0)
    if width * lowest[1] > max(_SMALL_AREA, _MOST_AREA_PER_VALUE * n_values) or width > max(_SMALL_WIDTH, n_values):
        cells = " and ".join(dict.fromkeys(f"{column}{row}" for column, row in (rightmost, lowest)))
        found = f'Sheet "{sheet}" of {file} has only {n_values:,} values, but reaches as far as {cells}.'
        raise InputError(f"{found} Delete the cells outside the table, or name another sheet in data.sheet.")


def _load(book: CalamineWorkbook, file: Location, sheet: str) -> CalamineSheet:
    _check_area(file, sheet)
    return book.get_sheet_by_name(sheet, load_merged_cells=False)


def choose_sheet(file: Location, wanted: str | None, known_names: Collection[str]) -> str:
    with _opened(file) as book:
        if wanted is not None:
            if wanted not in book.sheet_names:
                raise InputError(f'{file} has no sheet "{wanted}". {suggestion(wanted, book.sheet_names)}')
            return wanted
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if len(book.sheet_names) == 1:
            return book.sheet_names[0]
        tops = {name: _load(book, file, name).to_python(nrows=_TOP_ROWS) for name in shown}
    known = set(map(folded, known_names))
    filled = [name for name, rows in tops.items() if rows] or shown[:1]
    naming = [name for name in filled if any(folded(str(cell)) in known for row in tops[name] for cell in row)]
    if len(naming or filled) != 1:
        names = listing(naming or filled)
        raise InputError(f"{file} has tables on the sheets {names}. Choose one: --set data.sheet=NAME.")
    return (naming or filled)[0]


def _spelled(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    # With exactly three decimals, the point could be taken to group thousands.
    return int(cell) if cell.is_integer() else f"{cell!r}0" if repr(cell)[-4:-3] == "." else cell


@functools.lru_cache(maxsize=1)
def _as_csv(file: Location, sheet: str, stamp: str) -> bytes:
    text = io.StringIO()
    with _opened(file) as book:
        rows = _load(book, file, sheet).to_python()
    csv.writer(text, lineterminator="\n").writerows(map(_spelled, row) for row in rows)
    return text.getvalue().encode()


def sheet_as_csv(file: Location, sheet: str) -> bytes:
    return _as_csv(file, sheet, file.stamp())
