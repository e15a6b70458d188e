"""Scans of delimited text, whose quoted cells may hold separators and line breaks."""

import numpy as np

from rarebird.arrays import Bools, Codes
from rarebird.kernels.jit import kernel

_LINE_FEED, _CARRIAGE_RETURN, _SPACE, _DOUBLE_QUOTE, _ZERO, _NINE = 10, 13, 32, 34, 48, 57


@kernel
def end_of_last_record(text: Codes, separator: int, quote: int, escape: int) -> int:
    """The length of the whole records in text, which begins at a record's start.

    As in Arrow's parser, a quote opens a quoted cell only as the cell's first character. One that
    closes in the middle of a later line is two stray quotes, so its record counts as unfinished.
    """
    end, i, at_cell_start = 0, 0, True
    while i < text.size:
        byte = text[i]
        if byte == quote and at_cell_start:
            i += 1
            spans_lines = False
            while i < text.size:
                if text[i] == escape or (text[i] == quote and i + 1 < text.size and text[i + 1] == quote):
                    i += 1
                elif text[i] == quote:
                    break
                spans_lines |= text[min(i, text.size - 1)] == _LINE_FEED
                i += 1
            if spans_lines and i + 1 < text.size and text[i + 1] > _SPACE and text[i + 1] != separator:
                return end
        elif byte == escape:
            i += 1
        is_break = (byte == _LINE_FEED) | (byte == _CARRIAGE_RETURN)
        at_cell_start = is_break | (byte == separator)
        i += 1
        end = i if is_break else end
    return end


@kernel
def has_leading_zero(text: Codes, separator: np.uint8) -> bool:
    """Whether any cell may start as 007 does. With no branch, this is far quicker than finding in which column."""
    found, before, first, second = False, text[:-2], text[1:-1], text[2:]
    for i in range(second.size):
        follows_a_break = (before[i] == separator) | (before[i] <= _DOUBLE_QUOTE)
        found |= follows_a_break & (first[i] == _ZERO) & (second[i] >= _ZERO) & (second[i] <= _NINE)
    return found or (text.size > 1 and text[0] == _ZERO and _ZERO <= text[1] <= _NINE)


@kernel
def columns_with_leading_zeros(text: Codes, separator: int, quote: int, n_columns: int) -> Bools:
    found = np.zeros(n_columns + 1, np.bool_)
    column, at_cell_start, is_quoted = 0, True, False
    for i in range(text.size - 1):
        byte = text[i]
        if byte == quote and (at_cell_start or is_quoted or text[i - 1] == quote):
            is_quoted = not is_quoted
        elif not is_quoted and (byte == separator or byte in (_LINE_FEED, _CARRIAGE_RETURN)):
            column, at_cell_start = min(column + 1, n_columns) if byte == separator else 0, True
        elif at_cell_start and byte != _SPACE:
            found[column] |= byte == _ZERO and _ZERO <= text[i + 1] <= _NINE
            at_cell_start = False
    return found[:n_columns]
