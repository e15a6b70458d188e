"""Numbers as people write them: decimal commas, grouped thousands, currencies, percentages."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from rarebird.errors import InputError

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_SIGN = "[-+\N{MINUS SIGN}]?"
_CURRENCY = "[$€£¥₹]"


def _group_marks(decimal: str) -> str:
    return f"[{',' if decimal == '.' else '.'}'\N{RIGHT SINGLE QUOTATION MARK}{_SPACES}]"


def _pattern(decimal: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:{_group_marks(decimal)}\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
    before = rf"{_SIGN}(?:{_CURRENCY}[{_SPACES}]?-?)?"
    number = rf"{before}{digits}(?:[{_SPACES}]?(?:{_CURRENCY}|%))?"
    # Accountants put a negative number in brackets, or its sign last.
    unsigned = rf"{_CURRENCY}?{digits}"
    return rf"^\s*(?:{number}|\({unsigned}\)|{unsigned}-)\s*$"


_STYLES = {decimal: re.compile(_pattern(decimal), re.ASCII) for decimal in ".,"}


def looks_numeric(cell: str) -> bool:
    return any(style.match(cell) for style in _STYLES.values())


def guess_decimal(cells: Iterable[str], separator: str, usual: str, file: object) -> str:
    """Decide from the cells that only one of the two styles can read."""
    n_telling, ambiguous = dict.fromkeys(_STYLES, 0), dict[str, str]()
    for cell in sorted(set(cells)):
        fitting = [decimal for decimal, style in _STYLES.items() if style.match(cell)]
        if len(fitting) == 1:
            n_telling[fitting[0]] += 1
        elif fitting:
            ambiguous |= {mark: cell for mark in _STYLES if mark in cell}
    if separator == ",":
        # Here a quoted 1,2 is as likely a list as a number, so it cannot make thousands of 1.021.
        doubt = ambiguous.get(".") if n_telling[","] and not n_telling["."] else None
        decimal = "," if n_telling[","] and not n_telling["."] else "."
    else:
        doubt = ambiguous.get(",") if usual == "." and not any(n_telling.values()) else None
        decimal = max(n_telling, key=lambda mark: (n_telling[mark], mark == usual))
    if doubt:
        remedy = "Name the decimal mark: --set data.decimal=, or --set data.decimal=."
        raise InputError(f'In {file}, the mark in "{doubt}" could set off decimals or thousands. {remedy}')
    return decimal


def respell_numbers(column: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Rewrite the text cells that are numbers in this style as plain ones; leave the rest."""
    if not pa.types.is_dictionary(column.type):
        return column
    whole = column.combine_chunks()
    text = whole.dictionary
    is_number = pc.match_substring_regex(text, _STYLES[decimal].pattern)
    if not is_number.true_count:
        return column
    plain = pc.replace_substring_regex(text, rf"{_group_marks(decimal)}|{_CURRENCY}|\s", "")
    plain = pc.replace_substring_regex(plain, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    for old, new in ((decimal, "."), ("\N{MINUS SIGN}", "-"), ("%", "e-2")):
        plain = pc.replace_substring(plain, old, new)
    return pa.chunked_array([pc.if_else(is_number, plain, text).dictionary_encode().take(whole.indices)])
