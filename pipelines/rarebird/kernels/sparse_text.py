"""Take LIBSVM text apart. The values stay text, for Arrow to convert exactly."""

import numpy as np

from rarebird.arrays import Codes, Floats, Ints
from rarebird.kernels.jit import kernel

EMPTY_LINE, ROW, BAD_LINE = 0, 1, 2
_SPACE, _HASH, _ZERO, _NINE, _COLON, _Q = (ord(mark) for mark in " #09:q")
_MOST_DIGITS = 9


@kernel
def split_sparse_lines(text: Codes, line_end: int) -> tuple[Codes, Codes, Ints, Ints, Ints, Codes, Ints]:
    """Returns, per line: its state, its label (text and ends) and its first entry;
    then per entry: its index and its value (text and ends). Only good rows have entries.
    """
    n_lines, n_colons = 1, 0
    for byte in text:
        n_lines += byte == line_end
        n_colons += byte == _COLON
    states = np.zeros(n_lines, np.uint8)
    label_text, label_ends = np.empty(text.size, np.uint8), np.zeros(n_lines + 1, np.int64)
    value_text, value_ends = np.empty(text.size, np.uint8), np.zeros(n_colons + 1, np.int64)
    firsts, indices = np.zeros(n_lines + 1, np.int64), np.empty(n_colons, np.int64)
    i = n_entries = n_label_bytes = 0
    for line in range(n_lines):
        while i < text.size and text[i] != line_end and text[i] != _HASH:
            if text[i] <= _SPACE:
                i += 1
                continue
            start, index = i, 0
            while i < text.size and _ZERO <= text[i] <= _NINE and i - start < _MOST_DIGITS:
                index = 10 * index + (text[i] - _ZERO)
                i += 1
            colon = i
            has_colon = False
            while i < text.size and text[i] > _SPACE and text[i] != _HASH:
                has_colon |= text[i] == _COLON
                i += 1
            if states[line] == EMPTY_LINE:
                states[line] = BAD_LINE if has_colon else ROW
                for j in range(start, i):
                    label_text[n_label_bytes] = text[j]
                    n_label_bytes += 1
            elif start < colon < i and text[colon] == _COLON:
                end = value_ends[n_entries]
                for j in range(colon + 1, i):
                    value_text[end] = text[j]
                    end += 1
                indices[n_entries], value_ends[n_entries + 1] = index, end
                n_entries += 1
            elif not (has_colon and text[start] == _Q):  # A query id is no feature.
                states[line] = BAD_LINE
        while i < text.size and text[i] != line_end:
            i += 1
        i += 1
        n_entries = firsts[line] if states[line] == BAD_LINE else n_entries
        firsts[line + 1], label_ends[line + 1] = n_entries, n_label_bytes
    return states, label_text, label_ends, firsts, indices[:n_entries], value_text, value_ends[: n_entries + 1]


@kernel
def scatter_values(lines: Ints, firsts: Ints, indices: Ints, values: Floats, slot_of: Ints, dense: Floats) -> None:
    """Fill dense: (n_slots, lines.size). slot_of: per index, its row there, or -1."""
    dense[:] = 0
    for row in range(lines.size):
        for entry in range(firsts[lines[row]], firsts[lines[row] + 1]):
            if indices[entry] < slot_of.size and slot_of[indices[entry]] >= 0:
                dense[slot_of[indices[entry]], row] = values[entry]
