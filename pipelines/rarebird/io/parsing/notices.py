"""What a user should be told when cells were read, but not as training's were."""

from collections import Counter
from enum import StrEnum

from rarebird.errors import listing


class Notice(StrEnum):
    """Each is the start of a sentence."""

    UNKNOWN = "Took unknown categories as missing"
    OTHER = 'Took unknown categories as "other", which is not missing'
    NOT_BOOLEAN = "Took what is neither true nor false as missing"
    INFINITE = "Took infinite values as extremes"
    BOUND = "Took bounds such as <0.2 as the nearest number within them"
    AMBIGUOUS = "Could not tell which category a number is, as with 0389 and 389, so give the column as text"
    NUMBER_AS_DATE = "Took numbers as dates, in the format that their size suggests"
    NUMBER_AS_SECONDS = "Took numbers as seconds, where training had times or durations"
    TIME_AS_NUMBER = "Took dates, times or durations as seconds, in a column of numbers"
    NO_LOCAL_HOUR = "Took times in UTC as they are, where training had local times"


Notices = Counter[tuple[Notice, str]]  # Cells, by notice and column.


def in_words(notices: Notices) -> list[str]:
    sentences = []
    for notice in Notice:
        if cells := {name: n for (kind, name), n in sorted(notices.items()) if kind == notice and n}:
            sentences.append(f"{notice}: {sum(cells.values()):,} cell(s) in {listing(cells)}.")
    return sentences
