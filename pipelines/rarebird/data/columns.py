"""Each column's type and role, and whether it is worth learning from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pyarrow as pa

from rarebird.arrays import Ints
from rarebird.config.data import Kind
from rarebird.data.column_profile import ColumnProfile
from rarebird.data.inference import Declared, Evidence
from rarebird.data.profile import TableProfile
from rarebird.data.table import Part
from rarebird.errors import InputError
from rarebird.io.names import UNNAMED
from rarebird.io.parsing.cells import Cells, decoded
from rarebird.io.parsing.column_types import Category, ColumnType, Datetime, Number, Seconds, Text
from rarebird.io.parsing.spellings import tidied
from rarebird.io.parsing.unreadable import UnreadableCell

IDENTIFIER, SAVED_INDEX = "identifier", "a saved index"
Role = Literal["weight", "row id", "event time", "entity"]


@dataclass(frozen=True)
class Column:
    """What a column holds, and whether it is learnt from."""

    name: str
    type: ColumnType
    kind: Kind  # How it is written, which is how the gate's suites see it. An id may be numeric.
    reason: str = ""  # For its type.
    role: Role | None = None
    n_missing: int = 0
    n_distinct: int = 0
    n_infinite: int = 0
    low: float | None = None
    high: float | None = None
    left_out: str | None = None  # Why it is not a feature.

    @property
    def is_padding(self) -> bool:
        """With neither a name nor a value, it is only a separator at the end of each line."""
        return self.left_out == "empty" and self.name.startswith(UNNAMED)

    @property
    def is_plain(self) -> bool:
        """Whether its values are a feature as they are."""
        return not isinstance(self.type, Datetime | Text)

    def values(self, table: pa.Table) -> pa.Array:
        """As floats, timestamps or text."""
        return decoded(self.type.read(Cells.in_table(table, self.name)))

    def tidy_values(self, table: pa.Table) -> pa.Array:
        """For people to read or to test."""
        values = self.values(table)
        return tidied(values) if values.type == pa.string() else values

    def is_a(self, expected: str) -> bool:
        """expected: a type or a kind."""
        also = {"datetime": "date", "id": "category"}.get(self.type.name)
        return expected in (self.type.name, self.kind, also) or (expected, self.kind) == ("number", "numeric")

    def as_written(self) -> Column:
        """The same column, read by its kind alone."""
        if self.kind == "numeric" and not isinstance(self.type, Number | Seconds):
            return replace(self, type=Number())
        return (
            replace(self, type=Category()) if self.kind == "nominal" and not isinstance(self.type, Category) else self
        )


@dataclass(frozen=True)
class Given:
    """What the user and the files say of the columns, by name."""

    declared: Mapping[str, Declared] = field(default_factory=dict)
    roles: Mapping[str, Role] = field(default_factory=dict)
    kept: Sequence[str] = ()
    day_first: bool | None = None
    decimal: str | None = None


def _kind(column_type: ColumnType, profile: ColumnProfile, declared: Declared | None) -> Kind:
    match column_type:
        case Number():
            return "numeric" if profile.n_words == profile.n_styled + profile.n_serial else "nominal"
        case Seconds():
            return "numeric"
        case Text():
            return "text"
        case Datetime() if declared or profile.n_dates:
            return "date"
    is_declared_nominal = declared is not None and declared.type in ("category", "id", "nominal")
    return "nominal" if profile.n_words or is_declared_nominal else "numeric"


def _why_left_out(evidence: Evidence, column_type: ColumnType, n_present: int) -> str | None:
    profile, n_rows = evidence.profile, evidence.n_rows
    has_one_number = profile.n_numbers == n_rows and profile.low == profile.high and not profile.n_infinite
    has_one_word = profile.n_words == n_rows and profile.first_word == profile.last_word
    if n_present == 0:
        return "empty"
    if has_one_word or (has_one_number and not (isinstance(column_type, Category) and len(profile.spellings) > 1)):
        return "constant"
    if isinstance(column_type, Category):
        return IDENTIFIER if evidence.names_each_row else SAVED_INDEX if evidence.is_saved_index else None
    return None


def _describe(name: str, profile: ColumnProfile, n_rows: int, given: Given) -> Column:
    role, declared = given.roles.get(name), given.declared.get(name)
    is_quantity = role in ("weight", "event time") or name in given.kept
    evidence = Evidence(name, profile, n_rows, role == "event time", is_quantity)
    column_type, reason = evidence.decide(declared)
    if isinstance(column_type, Datetime) and given.day_first is not None:
        column_type = replace(column_type, day_first=given.day_first)
    if isinstance(column_type, Number) and given.decimal and not (profile.n_comma_only or profile.n_point_only):
        column_type = Number(given.decimal)

    n_present = profile.n_filled
    if isinstance(column_type, Category | Text):
        n_present += profile.n_placeholders + profile.n_na * getattr(column_type, "keeps_na", False)
    left_out = _why_left_out(evidence, column_type, n_present)
    if role is None and left_out in (IDENTIFIER, SAVED_INDEX):
        role = "row id"
    elif role is None and column_type.name == "id" and (declared or evidence.is_named_as_id):
        role = "entity"
    kind, n_distinct = _kind(column_type, profile, declared), profile.n_distinct
    if isinstance(column_type, Category) and profile.n_numbers:
        n_distinct = max(n_distinct, len(profile.few_spellings))
    n_distinct += isinstance(column_type, Category) and column_type.keeps_na
    low, high = (profile.low, profile.high) if kind == "numeric" and profile.low <= profile.high else (None, None)
    n_infinite = 0 if isinstance(column_type, Category) else profile.n_infinite
    return Column(
        name, column_type, kind, reason, role, n_rows - n_present, n_distinct, n_infinite, low, high, left_out
    )


def describe_columns(profile: TableProfile, names: Sequence[str], given: Given) -> list[Column]:
    return [_describe(name, profile.columns.get(name, ColumnProfile()), profile.n_rows, given) for name in names]


def may_have_strays(column: Column, profile: ColumnProfile) -> bool:
    """False if the profile shows that every cell can be read."""
    match column.type:
        case Number():
            may_mix_marks = profile.n_marks_in_doubt and (profile.n_comma_only or column.type.decimal == ",")
            return bool(profile.n_words > profile.n_styled or may_mix_marks)
        case Seconds():
            return profile.n_times + profile.n_durations < profile.n_filled
        case Datetime(day_first):
            n_unfit = {
                None: profile.n_dates_in_doubt,
                True: profile.n_dates_month_first,
                False: profile.n_dates_day_first,
            }
            return bool(profile.n_dates < profile.n_filled or n_unfit[day_first])
    return False


def refuse_strays(name: str, column_type: ColumnType, tables: Iterable[pa.Table], where: object) -> None:
    """Name the first row that cannot be read, counting through all the tables."""
    n_rows = 0
    for table in tables:
        try:
            column_type.read(Cells.in_table(table, name))
        except UnreadableCell as error:
            raise InputError(f"{where}: {error.below(n_rows)}") from None
        n_rows += table.num_rows


def values_of(table: pa.Table, columns: Sequence[Column]) -> pa.Table:
    return pa.table({column.name: column.values(table) for column in columns})


def read_rows(columns: Sequence[Column], wanted: tuple[Part, Ints]) -> pa.Table:
    """The values of some of a part's rows, ascending."""
    part, rows = wanted
    return pa.concat_tables(values_of(table, columns) for table in part.take([each.name for each in columns], rows))
