"""Find where records end in delimited text, whose quoted cells may hold line breaks."""

from rarebird.arrays import Codes
from rarebird.kernels.jit import kernel

_LINE_FEED, _CARRIAGE_RETURN = 10, 13


@kernel
def end_of_last_record(text: Codes, separator: int, quote: int, escape: int) -> int:
    """The length of the whole records in text, which begins at a record's start.

    As in Arrow's parser, a quote opens a quoted cell only as the cell's first character.
    """
    end, i, at_cell_start = 0, 0, True
    while i < text.size:
        byte = text[i]
        if byte == quote and at_cell_start:
            i += 1
            while i < text.size:
                if text[i] == escape or (text[i] == quote and i + 1 < text.size and text[i + 1] == quote):
                    i += 1
                elif text[i] == quote:
                    break
                i += 1
        elif byte == escape:
            i += 1
        is_break = (byte == _LINE_FEED) | (byte == _CARRIAGE_RETURN)
        at_cell_start = is_break | (byte == separator)
        i += 1
        end = i if is_break else end
    return end
