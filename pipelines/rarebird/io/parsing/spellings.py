"""What a piece of text could mean, before its column's type says which."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Bools, Codes, Floats, Ints, Words
from rarebird.io.parsing.clocks import parse_durations, parse_times
from rarebird.io.parsing.dates import Dates, parse_dates
from rarebird.io.parsing.number_styles import BOUND, ZERO_AMOUNT, parse_styled
from rarebird.kernels.hashing import hash_numbers, hash_texts

MISSING_SPELLINGS = ("", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "<null>", "<na>", "\\n")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
# Among numbers, dates or booleans these stand for a missing value; among words they may well be a category.
_BLANKS = ("none", "nil", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".")
_NO_DATES = ("nat", "0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "00.00.0000", "--:--")
_NO_ANSWERS = ("unknown", "undefined", "not available", "not applicable", "n.a.", "n.a", "n.d.", "tbd")
PLACEHOLDERS = (*_BLANKS, *_NO_DATES, *_NO_ANSWERS, "(null)", "[null]", "(blank)", "---", "..", "...")
NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
SERIAL_NUMBER = r"^-?\d{17,}$"  # A word, since a float would merge it with its neighbours.
PADDED_NUMBER = r"^-?0\d|\.\d+0$|^\d+[eE]\d"  # No program prints a number so, unless it is told to.
CODE_NUMBER = r"^0\d\d|^\d+[eE]\d{3}"  # Hours and months have but one zero in front.
FEW_VALUES = 50  # More, and a column of numbers is likelier a quantity than a set of codes.

_MISSING, _PLACEHOLDERS = pa.array(MISSING_SPELLINGS + _SPREADSHEET_ERRORS), pa.array(PLACEHOLDERS)
_TRUTHS = pa.array(["true", "false"])
# V45.1, 85123A or 12345-6789, but not 12kg.
_CODE = r"^([A-Za-z]{1,4}[-./]?\d[\w./-]*|\d{4,}[-./]?[A-Z][\w./-]*|\d{5}-\d{3,4})$"
_START_OF_QUANTITY = rf"^(\d|P[T\d-]|([^A-Za-z]|[A-Za-z]{{3}}|[A-Z]+\$|kr ).{{0,24}}\d)|{ZERO_AMOUNT}"
_LONGEST_CODE, _LONGEST_NUMBER = 2, 16
_PLAIN_WHOLE, _PLAIN_CODE = re.compile(r"\d{1,15}", re.ASCII), re.compile(r"(?=.*\d)[\w.@:-]{3,}", re.ASCII)
_FEW_SPELLINGS = 64
NO_TEXT = pa.scalar(None, pa.string())


def string_buffers(strings: pa.Array) -> tuple[Codes, Ints]:
    """Their bytes, and where each starts and stops. A null is empty."""
    filled = strings.fill_null("").cast(pa.large_string())
    _, offsets, text = filled.buffers()
    ends = np.frombuffer(offsets, np.int64)[filled.offset : filled.offset + len(filled) + 1]
    return np.frombuffer(text or b"", np.uint8), ends


def hash_strings(strings: pa.Array) -> Words:
    return hash_texts(*string_buffers(strings))


def as_floats(column: pa.Array) -> Floats:
    floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False).view()
    floats.flags.writeable = False  # One kind of array for the kernels, so they compile once.
    return floats


def tidied(text: pa.Array) -> pa.Array:
    """Trimmed. Also, an accent may be stored with its letter or after it, and a digit or letter typed full-width."""
    text = pc.utf8_trim_whitespace(text)
    return text if pc.all(pc.string_is_ascii(text), min_count=0).as_py() else pc.utf8_normalize(text, "NFKC")


def without_case(words: pa.Array) -> pa.Array:
    """Red and RED are one word. In codes of a letter or two, such as m and M, case may well matter."""
    return pc.if_else(pc.greater(pc.utf8_length(words), _LONGEST_CODE), pc.utf8_lower(words), words)


def hash_of_plain(text: str) -> Words | None:
    """`Cells.hashes` of one cell, if it is plainly a whole number or a code, such as an id. It needs no Arrow."""
    if _PLAIN_WHOLE.fullmatch(text):
        return hash_numbers(np.array([float(text)]))
    if not _PLAIN_CODE.fullmatch(text) or re.match(NUMBER, text, re.IGNORECASE):
        return None
    return hash_texts(np.frombuffer(text.lower().encode(), np.uint8), np.array([0, len(text)]))


def spell_one_number_twice(texts: Collection[str]) -> bool:
    """As codes such as 250 and 250.00 do. Programs differ on 250 and 250.0, so that pair tells nothing."""
    numbers = {text: float(text) for text in texts if re.match(NUMBER, text, re.IGNORECASE | re.ASCII)}
    n_spellings = Counter(numbers.values())
    return any(
        number and n_spellings[number] > 1 and re.search(PADDED_NUMBER, text) for text, number in numbers.items()
    )


def as_mask(flags: pa.Array) -> Bools:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Spellings:
    """Entry i is the plain number numbers[i], or else (NaN) the word words[i], or else (null) missing."""

    written: pa.Array
    texts: pa.Array  # Tidied.
    numbers: Floats
    words: pa.Array

    @staticmethod
    def of(texts: pa.Array) -> Spellings:
        """One more entry, the last, serves the rows that are null."""
        is_short = len(texts) <= _FEW_SPELLINGS and texts.nbytes <= _FEW_SPELLINGS**2
        return _read_few(*texts.to_pylist()) if is_short else _read(texts)

    def matches(self, pattern: str) -> Bools:
        return as_mask(pc.match_substring_regex(self.texts, pattern))

    @cached_property
    def is_na(self) -> Bools:
        return as_mask(pc.equal(self.texts, "NA"))

    @cached_property
    def is_none(self) -> Bools:
        return as_mask(pc.equal(self.texts, "None"))

    @cached_property
    def is_capitals(self) -> Bools:
        """Such as DE and EMEA."""
        is_short = (self.lengths >= 2) & (self.lengths <= 5)
        return is_short & as_mask(pc.and_(pc.ascii_is_upper(self.words), pc.ascii_is_alpha(self.words)))

    @cached_property
    def is_code(self) -> Bools:
        return self.matches(_CODE)

    @cached_property
    def lengths(self) -> Ints:
        return pc.binary_length(self.texts).fill_null(0).to_numpy()

    @cached_property
    def is_number(self) -> Bools:
        return ~np.isnan(self.numbers)

    @cached_property
    def is_placeholder(self) -> Bools:
        return as_mask(pc.is_in(pc.ascii_lower(self.words), _PLACEHOLDERS))

    @cached_property
    def is_word(self) -> Bools:
        """Other than a placeholder."""
        return as_mask(self.words.is_valid()) & ~self.is_placeholder

    @cached_property
    def says_something(self) -> Bools:
        """A word other than a dash or the like."""
        if not self.is_placeholder.any():
            return self.is_word
        return as_mask(pc.and_not(self.words.is_valid(), pc.is_in(pc.ascii_lower(self.words), pa.array(_BLANKS))))

    @cached_property
    def may_hold_quantities(self) -> bool:
        """If not, no word is a number, a date or a time, and each parser's pass over them is spared."""
        return bool(pc.any(pc.match_substring_regex(self.words, _START_OF_QUANTITY)).as_py())

    @cached_property
    def is_padded(self) -> Bools:
        return self.is_number & self.matches(PADDED_NUMBER) if self.is_number.any() else self.is_number

    @cached_property
    def is_serial(self) -> Bools:
        return self.matches(SERIAL_NUMBER) if (is_long := self.lengths > _LONGEST_NUMBER).any() else is_long

    @cached_property
    def is_bound(self) -> Bools:
        return self.matches(f"^{BOUND}") & ~np.isnan(self.styled).all(axis=0)

    @cached_property
    def text_hashes(self) -> Words:
        return hash_strings(without_case(self.texts))

    @cached_property
    def n_spaces(self) -> Ints:
        return pc.count_substring(self.words, " ").fill_null(0).to_numpy()

    @cached_property
    def styled(self) -> Floats:
        """(2, n): each as a number with a decimal point, and with a decimal comma. NaN where it is none."""
        with_point, with_comma = styled = np.full((2, self.numbers.size), np.nan)
        if self.may_hold_quantities and (others := self._no_dates).null_count < len(others):
            styled[:] = parse_styled(others, "."), parse_styled(others, ",")
        if self.is_number.any():
            with_point[self.is_number] = self.numbers[self.is_number]
            has_point = self.is_number & as_mask(pc.match_substring(self.texts, "."))
            with_comma[self.is_number & ~has_point] = self.numbers[self.is_number & ~has_point]
            if has_point.any():
                may_be_grouped = self.matches(r"^[+-]?[1-9]\d{0,2}\.\d{3}$")
                with_comma[may_be_grouped] = np.round(self.numbers[may_be_grouped] * 1000)
        return styled

    @cached_property
    def dates(self) -> Dates:
        return parse_dates(self.words) if self.may_hold_quantities else Dates.none(self.numbers.size)

    @cached_property
    def _no_dates(self) -> pa.Array:
        return pc.if_else(np.isnan(self.dates.clocks).all(axis=0), self.words, NO_TEXT)

    @cached_property
    def times(self) -> Floats:
        return parse_times(self._no_dates)

    @cached_property
    def seconds(self) -> Floats:
        """Each as a time of day, or else as a duration."""
        return np.fmax(self.times, parse_durations(pc.if_else(np.isnan(self.times), self._no_dates, NO_TEXT)))


def _read(texts: pa.Array) -> Spellings:
    written = pa.concat_arrays([texts, pa.nulls(1, pa.string())])
    folded = pc.ascii_lower(text := tidied(written))
    is_number = pc.match_substring_regex(folded, NUMBER)
    if is_number.true_count:
        is_number = pc.and_not(is_number, pc.match_substring_regex(folded, SERIAL_NUMBER))
    words = pc.if_else(pc.is_in(folded, _TRUTHS), folded, text)
    words = pc.if_else(pc.or_(is_number, pc.is_in(folded, _MISSING)), NO_TEXT, words)
    return Spellings(written, text, as_floats(pc.if_else(is_number, folded, NO_TEXT)), words)


@lru_cache(4096)
def _read_few(*texts: str | None) -> Spellings:
    """A column's few categories come again in every batch, and each call to Arrow has a fixed cost."""
    return _read(pa.array(texts, pa.string()))
