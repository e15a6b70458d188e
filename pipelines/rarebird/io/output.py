"""Write results as CSV, Parquet or a folder of Parquet parts: whole, or not at all."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from rarebird.errors import InputError
from rarebird.io.formats.parquet import write_parquet
from rarebird.io.formats.text import HEAD_BYTES
from rarebird.io.location import Location
from rarebird.io.ownership import check_outside_working_files, foreign_file
from rarebird.io.parsing.cells import as_strings
from rarebird.io.parsing.spellings import NUMBER

_PART = re.compile(r"part-\d{6}-\d{6}\.parquet")
_RESULTS = re.compile(r"(^|\n)(probability|probability_.*)\nprediction(\nreason_\d+\neffect_\d+)*\Z")
_FORMULA = r"^[=+\-@\t\r]."


def _as_inert_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not re.search("string|binary", str(column.type)):
        return column
    column = as_strings(column)
    is_number = pc.match_substring_regex(column, NUMBER, ignore_case=True)
    is_formula = pc.and_not(pc.match_substring_regex(column, f"(?s){_FORMULA}"), is_number)
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    names = _as_inert_text(pa.array(table.column_names)).to_pylist()
    return pa.table(list(map(_as_inert_text, table.columns)), names=names)


def _read_part(file: Location) -> pa.Table:
    with file.open() as handle:
        return pq.ParquetFile(handle).read()


def _ends_with(file: Location, extension: str, columns: re.Pattern[str]) -> bool:
    """Whether its last columns are those that rarebird writes. They are not once the user has added one."""
    with file.open() as handle, contextlib.suppress(pa.ArrowInvalid, UnicodeError):
        if extension == ".csv":
            # Few other programs quote every name. Only the header is parsed, whatever follows.
            header = handle.read(HEAD_BYTES).partition(b'"\n')[0] + b'"\n'
            names = arrow_csv.read_csv(pa.py_buffer(header)).column_names if header.startswith(b'"') else []
        else:
            names = pq.read_schema(handle).names
        return bool(columns.search("\n".join(names)))
    return False


def _common_schema(parts: list[Location]) -> pa.Schema:
    """A kept column is text if the input files store it in different types."""
    schemas = []
    for part in parts:
        with part.open() as handle:
            schemas.append(pq.read_schema(handle))
    types = [set(kinds) for kinds in zip(*(schema.types for schema in schemas), strict=True)]
    return pa.schema(field.with_type(pa.string()) if len(types[i]) > 1 else field for i, field in enumerate(schemas[0]))


def _extension(place: Location) -> str:
    return os.path.splitext(place.name)[1].lower()


def check_place_of_output(path: str, inputs: list[Location]) -> Location:
    """What can be checked before the columns are known."""
    place = Location.of(path)
    extension = _extension(place)
    if extension not in ("", ".csv", ".parquet"):
        raise InputError(f"--out is {path}. End it in .csv or .parquet, or in no extension for a folder.")
    real = os.path.realpath(place.path)
    if any(f"{os.path.realpath(file.path)}/".startswith(f"{real}/") for file in inputs):
        raise InputError(f"--out is {path}, which would overwrite the input. Choose another place.")
    holds_other = any(not _PART.fullmatch(file.name) for file in place.children())
    if place.exists() and (holds_other or place.is_folder() == bool(extension)):
        raise InputError(f"--out is {path}, which already holds something else. Choose another place.")
    check_outside_working_files(place)
    return place


@dataclass(frozen=True)
class Output:
    """Where scores or features go, and in which format."""

    place: Location
    extension: str

    @classmethod
    def at(cls, path: str, inputs: list[Location], features: Sequence[str] = ()) -> Self:
        """Refuse a place where writing would destroy anything but earlier scores, or these same features."""
        place = check_place_of_output(path, inputs)
        extension = _extension(place)
        columns = re.compile(re.escape("\n".join(features)) + r"\Z") if features else _RESULTS
        if extension and place.exists() and place.size() and not _ends_with(place, extension, columns):
            raise foreign_file(place, "file of these features" if features else "file of scores")
        return cls(place, extension)

    @staticmethod
    def write_part(parts: Location, name: str, table: pa.Table) -> None:
        plain = [field.with_type(getattr(field.type, "value_type", field.type)) for field in table.schema]
        write_parquet(table.cast(pa.schema(plain)), parts / f"part-{name}.parquet")

    @contextlib.contextmanager
    def collect(self, if_empty: pa.Table) -> Iterator[Location]:
        """Yield a folder for `write_part`; afterwards put the parts in place, ordered by name."""
        with self.place.temporary() if self.extension else self.place.create_folder() as parts:
            yield parts
            if not parts.children():
                self.write_part(parts, "000000-000000", if_empty)
            if self.extension:
                self._join([file for file in parts.children() if _PART.fullmatch(file.name)])

    def _join(self, parts: list[Location]) -> None:
        schema = _common_schema(parts)
        with self.place.create() as stream:
            if self.extension == ".parquet":
                with pq.ParquetWriter(stream, schema) as writer:
                    for part in parts:
                        writer.write_table(_read_part(part).cast(schema))
            else:
                for i, part in enumerate(parts):
                    options = arrow_csv.WriteOptions(include_header=i == 0)
                    arrow_csv.write_csv(_for_spreadsheets(_read_part(part)), stream, options)
