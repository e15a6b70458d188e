"""pandas, Polars, Arrow and Spark frames, as Arrow tables and back. None of those libraries is imported for it."""

import contextlib
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from rarebird.errors import InputError
from rarebird.io.names import positions_of
from rarebird.io.parsing.cells import is_readable


def library_of(frame: object) -> str:
    libraries = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((name for name in libraries if name in ("pandas", "polars", "pyspark")), "pyarrow")


def column_names(frame: Any) -> list[str]:
    if library_of(frame) == "pandas" and frame.ndim == 2:
        names = list(map(str, frame.columns))
    elif library_of(frame) == "polars" and hasattr(frame, "collect_schema"):
        names = frame.collect_schema().names()
    elif library_of(frame) == "pyspark" or isinstance(frame, pa.Table | pa.RecordBatch):
        names = frame.schema.names
    else:
        raise InputError(f"The data is a {type(frame).__name__}. Give a pandas, Polars, Arrow or Spark frame.")
    return list(positions_of(names, "The frame"))


def _mixes_dates(column: Any, kind: pa.DataType) -> bool:
    """Arrow gives all objects the first one's zone, and drops their times if it is a plain date."""
    if column.dtype != object or not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        return False
    return len({str(getattr(cell, "tzinfo", "date")) for cell in column.dropna()}) > 1


def _from_pandas(column: Any) -> pa.Array:
    """What Arrow has no plain type for, such as intervals or numbers among text, is taken as text."""
    with contextlib.suppress(pa.ArrowException, TypeError, OverflowError):
        converted = pa.array(column, from_pandas=True)
        kind = converted.type
        is_known = is_readable(getattr(kind, "value_type", kind)) or pa.types.is_nested(kind)
        if is_known and not _mixes_dates(column, kind):
            return converted
    return pa.array(column.astype(str).where(column.notna(), None), pa.string())


def _from_polars(column: Any) -> pa.Array:
    """Arrow has no 128-bit integers, and would get only the addresses of Python objects."""
    if str(column.dtype) in ("Int128", "UInt128", "Object"):
        return pa.array([None if cell is None else str(cell) for cell in column], pa.string())
    return column.to_arrow()


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Polars hands over string views, which few of Arrow's functions take."""
    kind = getattr(column.type, "value_type", None) if pa.types.is_dictionary(column.type) else column.type
    if kind != pa.string_view():
        return column
    is_coded = pa.types.is_dictionary(column.type)
    return column.cast(pa.dictionary(pa.int32(), pa.large_string()) if is_coded else pa.large_string())


def as_table(frame: Any, names: Sequence[str] | None = None) -> pa.Table:
    """Only the named columns are converted."""
    position_of = {name: i for i, name in enumerate(column_names(frame))}
    names = list(position_of if names is None else names)
    if library_of(frame) == "pandas":
        return pa.table([_from_pandas(frame.iloc[:, position_of[name]]) for name in names], names)
    if library_of(frame) == "polars":
        frame = pa.table(list(map(_from_polars, frame.lazy().select(names).collect())), names)
    return pa.table([_plain(frame.column(name)) for name in names], names)


def beside(frame: Any, keep: Sequence[str], results: pa.Table) -> Any:
    """A frame of the same kind: its `keep` columns as they are, and then the results."""
    if library_of(frame) == "pandas":
        kept = frame.iloc[:, list(map(column_names(frame).index, keep))]
        return kept.assign(**{name: column.to_numpy() for name, column in results.to_pandas().items()})
    if library_of(frame) == "polars":
        import polars

        return polars.DataFrame([*frame.lazy().select(keep).collect(), *polars.DataFrame(results)])
    return pa.table([*map(frame.column, keep), *results.columns], [*keep, *results.column_names])
