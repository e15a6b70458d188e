"""The terms of a text: its runs of up to four characters, its words, and its pairs of words."""

import numpy as np

from rarebird.arrays import Codes, Ints, Ints32, Words
from rarebird.kernels.hashing import mix
from rarebird.kernels.jit import kernel

_LONGEST_RUN, _MOST_WORDS, _LONGEST_TERM = 4, 2, 64  # In characters, words and bytes.
_SPACE = 32


@kernel
def find_terms(text: Codes, offsets: Ints) -> tuple[Words, Ints32, Ints32, Ints]:
    """For texts in UTF-8, each with a single space before, between and after its words.

    Returns each term's hash, which is that of `hash_texts`, its first byte and the one past its last; and where each
    text's terms start and stop. A word's term takes in the spaces around it.
    """
    most = (_LONGEST_RUN + _MOST_WORDS) * (offsets[-1] - offsets[0])
    hashes, starts, stops = np.empty(most, np.uint64), np.empty(most, np.int32), np.empty(most, np.int32)
    bounds, n_terms = np.zeros(offsets.size, np.int64), 0
    for row in range(offsets.size - 1):
        end = offsets[row + 1]
        for start in range(offsets[row], end):
            if text[start] & 0xC0 == 0x80:
                continue  # Within a character.
            term, n_characters, n_words = np.uint64(0), 0, 0 if text[start] == _SPACE else _MOST_WORDS
            for at in range(start, min(end, start + _LONGEST_TERM)):
                term = mix(term ^ np.uint64(text[at]))
                if at + 1 < end and text[at + 1] & 0xC0 == 0x80:
                    continue
                n_characters += 1
                ends_word = at > start and text[at] == _SPACE and n_words < _MOST_WORDS
                n_words += ends_word
                if n_characters <= _LONGEST_RUN or ends_word:
                    hashes[n_terms], starts[n_terms], stops[n_terms] = term, start, at + 1
                    n_terms += 1
                if n_characters >= _LONGEST_RUN and n_words == _MOST_WORDS:
                    break
        bounds[row + 1] = n_terms
    return hashes[:n_terms], starts[:n_terms], stops[:n_terms], bounds
