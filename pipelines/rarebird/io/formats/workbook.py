"""Spreadsheets. A sheet is turned into CSV, so that titles and headers are found as in any text."""

import contextlib
import csv
import functools
import io
from collections.abc import Collection, Iterator

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from rarebird.errors import InputError, listing, suggestion
from rarebird.io.location import Location
from rarebird.io.names import folded

MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOP_ROWS = 50


@contextlib.contextmanager
def _opened(file: Location) -> Iterator[CalamineWorkbook]:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(file.read_bytes())) as book:
            yield book
    except CalamineError as error:
        raise InputError(f"{file} cannot be read as a workbook ({error}). If it is an archive, unpack it.") from None


def choose_sheet(file: Location, wanted: str | None, known_names: Collection[str]) -> str:
    with _opened(file) as book:
        if wanted is not None:
            if wanted not in book.sheet_names:
                raise InputError(f'{file} has no sheet "{wanted}". {suggestion(wanted, book.sheet_names)}')
            return wanted
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if len(book.sheet_names) == 1:
            return book.sheet_names[0]
        sheets = ((name, book.get_sheet_by_name(name, load_merged_cells=False)) for name in shown)
        tops = {name: sheet.to_python(nrows=_TOP_ROWS) for name, sheet in sheets}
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
        rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
    csv.writer(text, lineterminator="\n").writerows(map(_spelled, row) for row in rows)
    return text.getvalue().encode()


def sheet_as_csv(file: Location, sheet: str) -> bytes:
    return _as_csv(file, sheet, file.stamp())
