"""What each column is, and whether it is worth learning from, judged from its profile."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rarebird.arrays import N_CODES
from rarebird.errors import InputError
from rarebird.storage.names import UNNAMED
from rarebird.storage.profile import ColumnProfile, TableProfile

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|index))$|[a-z](Id|ID)$|^(?i:unnamed|id[\W_])")
_FEWEST_ROWS_TO_TELL = 30
_NEARLY_ALL = 0.9  # Four standard errors of the distinct-value sketch below all.


@dataclass(frozen=True)
class Column:
    name: str
    is_nominal: bool
    n_missing: int
    n_distinct: int
    n_infinite: int
    low: float | None
    high: float | None
    left_out: str | None  # Why it is not a feature.

    @property
    def is_padding(self) -> bool:
        """With neither a name nor a value, it is only a separator at the end of each line."""
        return self.left_out == "empty" and self.name.startswith(UNNAMED)


def _is_identifier(name: str, profile: ColumnProfile, n_rows: int) -> bool:
    if n_rows < _FEWEST_ROWS_TO_TELL or profile.n_distinct < _NEARLY_ALL * n_rows:
        return False
    if profile.n_words:
        return profile.n_words > profile.n_numbers or bool(_IDENTIFIER_NAME.search(name))
    # Amounts can all differ too, but unlike a counter they leave gaps.
    is_counter = profile.high - profile.low < 2 * n_rows
    return not profile.n_fractional and (is_counter or bool(_IDENTIFIER_NAME.search(name)))


def _describe(name: str, profile: ColumnProfile, n_rows: int, is_nominal: bool) -> Column:
    n_present = profile.n_numbers + (profile.n_words + profile.n_placeholders if is_nominal else 0)
    has_one_number = profile.n_numbers == n_rows and profile.low == profile.high and not profile.n_infinite
    has_one_word = profile.n_words == n_rows and profile.first_word == profile.last_word
    left_out = None
    if n_present == 0:
        left_out = "empty"
    elif has_one_number or has_one_word:
        left_out = "constant"
    elif _is_identifier(name, profile, n_rows):
        left_out = "identifier"
    has_range = not is_nominal and profile.low <= profile.high
    low, high = (profile.low, profile.high) if has_range else (None, None)
    return Column(name, is_nominal, n_rows - n_present, profile.n_distinct, profile.n_infinite, low, high, left_out)


def describe_columns(profile: TableProfile, names: Sequence[str], nominal: Collection[str] = ()) -> list[Column]:
    """A column is numeric if it holds no words, unless it is listed in `nominal`."""
    profiles = {name: profile.columns.get(name, ColumnProfile()) for name in names}
    return [
        _describe(name, own, profile.n_rows, name in nominal or bool(own.n_words)) for name, own in profiles.items()
    ]


def refuse_stray_words(name: str, profile: ColumnProfile) -> None:
    """Taken for categories, a column of many numbers and a few words would lose most of them."""
    if profile.n_words and profile.n_numbers > 9 * profile.n_words and profile.n_distinct >= N_CODES:
        raise InputError(
            f'Column "{name}" holds {profile.n_numbers:,} numbers, but text in {profile.n_words:,} '
            f'row(s), such as "{profile.first_word}". Mend those cells, list the text in data.missing, '
            "or list the column in data.nominal or data.ignore."
        )
