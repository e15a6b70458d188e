"""Find where records end in delimited text, whose quoted cells may hold line breaks."""

from rarebird.arrays import Codes
from rarebird.kernels.jit import kernel

_LINE_FEED, _CARRIAGE_RETURN, _SPACE = 10, 13, 32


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
