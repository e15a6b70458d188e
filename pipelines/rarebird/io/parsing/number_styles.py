"""Numbers as people write them: decimal commas, grouped thousands, currencies, percentages."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Floats
from rarebird.errors import InputError
from rarebird.io.parsing.clocks import rewritten

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_SIGN = "[-+\N{MINUS SIGN}]?"
_CURRENCY = r"(?:(?:US|CA|AU|NZ|HK|MX|[ACRS])?\$|[€£¥₹₩₽₺₪₱₫฿₦₴])"
_CURRENCY_CODE = "(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|SGD|HKD|KRW|kr|zł|Kč)"
ZERO_AMOUNT = rf"^\s*(?:{_CURRENCY} *-|- *{_CURRENCY})\s*$"  # In Excel's accounting format.
BOUND = "[<>≤≥]=?"  # As a laboratory reports what lies past its range.


def _group_marks(decimal: str) -> str:
    return f"[{',' if decimal == '.' else '.'}'\N{RIGHT SINGLE QUOTATION MARK}{_SPACES}]"


def _pattern(decimal: str) -> str:
    lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}|" if decimal == "." else ""
    whole = rf"(?:[1-9]\d{{0,2}}(?:{_group_marks(decimal)}\d{{3}})+|{lakhs}\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
    before = rf"{_SIGN}(?:(?:{_CURRENCY}[{_SPACES}]*|{_CURRENCY_CODE} )-?)?"
    number = rf"{before}{digits}(?:[{_SPACES}]?(?:{_CURRENCY}|%)| {_CURRENCY_CODE})?"
    # Accountants put a negative number in brackets, or its sign last.
    unsigned = rf"{_CURRENCY}?{digits}(?: ?(?:{_CURRENCY}|%))?"
    return rf"^\s*(?:(?:{BOUND} ?)?{number}|(?:{_CURRENCY} *)?\({unsigned}\)|{unsigned}-)\s*$|{ZERO_AMOUNT}"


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


def parse_styled(words: pa.Array, decimal: str) -> Floats:
    """NaN where a word is no number in this style. A bound such as <0.2 is the nearest number within it."""
    numbers = np.full(len(words), np.nan)
    is_number = pc.match_substring_regex(words, _STYLES[decimal].pattern).fill_null(False)
    if not is_number.true_count:
        return numbers
    written = rewritten(words.filter(is_number), {ZERO_AMOUNT: "0"})
    plain = pc.replace_substring_regex(written, rf"{BOUND}|{_group_marks(decimal)}|{_CURRENCY}|{_CURRENCY_CODE}|\s", "")
    plain = rewritten(plain, {r"^\((.*)\)$|^(.*)-$": r"-\1\2"})
    for old, new in ((decimal, "."), ("\N{MINUS SIGN}", "-"), ("%", "e-2")):
        plain = pc.replace_substring(plain, old, new)
    is_plain = pc.match_substring_regex(plain, r"^[+-]?[\d.]+([eE][+-]?\d+)?$")  # Not so -$-5, or 1e3%.
    values = pc.if_else(is_plain, plain, "nan").cast(pa.float64()).to_numpy()
    for sign, towards in (("<", -np.inf), (">", np.inf)):
        is_strict = np.asarray(pc.and_not(pc.starts_with(written, sign), pc.starts_with(written, f"{sign}=")))
        values = np.where(is_strict, np.nextafter(values, towards), values)
    numbers[np.asarray(is_number)] = values
    return numbers
