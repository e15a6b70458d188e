"""What a piece of text means: it is missing, a number or a word."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Bools, Floats, Ints, Words
from rarebird.io.parsing.dates import parse_dates
from rarebird.kernels.hashing import hash_texts

MISSING_SPELLINGS = ("", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "<null>", "<na>", "\\n")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
# Among numbers these stand for a missing value; among words they may well be a category.
PLACEHOLDERS = ("none", "nil", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".")
NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
SERIAL_NUMBER = r"^-?\d{17,}$"  # A word, since a float would merge it with its neighbours.

_MISSING, _PLACEHOLDERS = pa.array(MISSING_SPELLINGS + _SPREADSHEET_ERRORS), pa.array(PLACEHOLDERS)
_TRUTHS = pa.array(["true", "false"])
_LONGEST_CODE = 2
_FEW_SPELLINGS = 64
_NO_TEXT = pa.scalar(None, pa.string())


def hash_strings(strings: pa.Array) -> Words:
    filled = strings.fill_null("").cast(pa.large_string())
    _, offsets, text = filled.buffers()
    ends = np.frombuffer(offsets, np.int64)[filled.offset : filled.offset + len(filled) + 1]
    return hash_texts(np.frombuffer(text or b"", np.uint8), ends)


def as_floats(column: pa.Array) -> Floats:
    floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False).view()
    floats.flags.writeable = False  # One kind of array for the kernels, so they compile once.
    return floats


def _composed(text: pa.Array) -> pa.Array:
    """An accent may be stored with its letter or after it, and a digit or letter typed full-width."""
    return text if pc.all(pc.string_is_ascii(text), min_count=0).as_py() else pc.utf8_normalize(text, "NFKC")


def without_case(words: pa.Array) -> pa.Array:
    """Red and RED are one word. In codes of a letter or two, such as m and M, case may well matter."""
    return pc.if_else(pc.greater(pc.utf8_length(words), _LONGEST_CODE), pc.utf8_lower(words), words)


def _as_mask(flags: pa.Array) -> Bools:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class Spellings:
    """Entry i is the number numbers[i], or else (NaN) the word words[i], or else (null) missing."""

    numbers: Floats
    words: pa.Array

    @staticmethod
    def of(texts: pa.Array) -> Spellings:
        """One more entry, the last, serves the rows that are null."""
        is_short = len(texts) <= _FEW_SPELLINGS and texts.nbytes <= _FEW_SPELLINGS**2
        return _read_few(*texts.to_pylist()) if is_short else _read(texts)

    @cached_property
    def is_placeholder(self) -> Bools:
        return _as_mask(pc.is_in(pc.ascii_lower(self.words), _PLACEHOLDERS))

    @cached_property
    def is_word(self) -> Bools:
        """Other than a placeholder."""
        return _as_mask(self.words.is_valid()) & ~self.is_placeholder

    @cached_property
    def word_hashes(self) -> Words:
        return hash_strings(without_case(self.words))

    @cached_property
    def n_spaces(self) -> Ints:
        return pc.count_substring(self.words, " ").fill_null(0).to_numpy()

    @cached_property
    def dates(self) -> Floats:
        """See `parse_dates`."""
        return parse_dates(self.words)


def _read(texts: pa.Array) -> Spellings:
    text = _composed(pc.utf8_trim_whitespace(pa.concat_arrays([texts, pa.nulls(1, pa.string())])))
    folded = pc.ascii_lower(text)
    is_number = pc.and_not(pc.match_substring_regex(folded, NUMBER), pc.match_substring_regex(folded, SERIAL_NUMBER))
    words = pc.if_else(pc.is_in(folded, _TRUTHS), folded, text)
    words = pc.if_else(pc.or_(is_number, pc.is_in(folded, _MISSING)), _NO_TEXT, words)
    return Spellings(as_floats(pc.if_else(is_number, folded, _NO_TEXT)), words)


@lru_cache(4096)
def _read_few(*texts: str | None) -> Spellings:
    """A column's few categories come again in every batch, and each call to Arrow has a fixed cost."""
    return _read(pa.array(texts, pa.string()))
