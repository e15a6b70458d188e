"""The error for a cell that cannot be read as its column's type."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from rarebird.errors import InputError

_TOO_SHORT_TO_IDENTIFY, _LONGEST_SHAPE = 4, 24


def disguised(cell: str) -> str:
    """For a message. A cell may be personal, so all but the shortest show only their shape."""
    if len(cell) <= _TOO_SHORT_TO_IDENTIFY:
        return f'"{cell}"'
    return f'a cell of the form "{re.sub(r"\d", "9", re.sub(r"[^\W\d]", "x", cell[:_LONGEST_SHAPE]))}"'


@dataclass
class UnreadableCell(InputError):
    """It can be moved to its place in a larger table."""

    column: str
    row: int  # From 0.
    holds: str
    cell: str  # Already disguised.
    remedy: str

    def __str__(self) -> str:
        return f'Column "{self.column}" holds {self.holds}, but row {self.row + 1:,} has {self.cell}. {self.remedy}'

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.column, self.row, self.holds, self.cell, self.remedy)

    def below(self, n_rows: int) -> Self:
        return replace(self, row=self.row + n_rows)
