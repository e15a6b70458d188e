"""Read a new table as the training table was read."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import groupby

import pyarrow as pa

from rarebird.config.addresses import needs_spark
from rarebird.config.data import ReadingOptions
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.features.encoding import Encoding
from rarebird.io import Location
from rarebird.io.discovery import find_files
from rarebird.io.formats.base import Malformed, refuse
from rarebird.io.names import find_column, respell
from rarebird.io.parsing.cells import blank_missing
from rarebird.io.parsing.column_types import reads_any_number
from rarebird.io.source import Source, SourcePart, as_files, open_source
from rarebird.model.folder import Inputs
from rarebird.model.rereading import with_orders_shown


def files_to_read(path: str, keep: Sequence[str], histories: Sequence[str] = ()) -> list[Location]:
    """None for a table that only Spark reads."""
    if needs_spark(path) and not keep:
        raise InputError(f"The rows of {path} have no order, so name a column that identifies them with --keep.")
    return [file for each in (path, *histories) if not needs_spark(each) for file in find_files(each)]


def columns_to_keep(model: Inputs, names: Sequence[str], keep: Sequence[str], where: str) -> list[str]:
    """Check that the model's columns are among `names`, and return `keep` as it is spelled there."""
    if absent := sorted(set(model.encoding.columns) - set(names)):
        raise InputError(f"{where} lacks the model's feature(s) {listing(absent)}. Add them; cells may be empty.")
    return list(dict.fromkeys(find_column(name, names, "A column to keep", where) for name in keep))


def blanked(model: Inputs, table: pa.Table) -> pa.Table:
    """For a table in memory. A file's reader blanks the missing values itself."""
    return pa.table(
        [blank_missing(column, model.missing, model.decimal) for column in table.columns], table.column_names
    )


def _named_as_in_training(source: Source, model: Inputs, path: str) -> Source:
    """With no header, columns go by position, and those after a dropped label have moved up."""
    width = model.n_unnamed_columns
    if width is None or not source.goes_by_position or len(source.names) == width:
        return source
    if len(source.names) != width - 1:
        raise InputError(
            f"{path} has no header and {len(source.names)} columns, but the model was trained on "
            f"{width} (or {width - 1} without the label). Give the same columns in the same order."
        )
    return source.renamed([str(i + 1) for i in range(width) if str(i + 1) != model.classes.label])


def open_like_training(
    model: Inputs, path: str, options: ReadingOptions, scratch: Location, engine: Engine, within: str | None = None
) -> Source:
    """within: the folder or glob that `path` was found by."""
    options = options.model_copy(update={"missing": model.missing + options.missing})
    known = [] if model.n_unnamed_columns else model.encoding.columns
    source = open_source(as_files(path, scratch, engine), options, known, model.decimal, within)
    if known and (history := model.encoding.history):
        return source.renamed(respell(source.names, [*known, *history.layout.optional_columns]))
    return _named_as_in_training(source, model, path)


def read_part(
    model: Inputs, source: SourcePart, keep: Sequence[str], totals: list[Malformed], also: Collection[str] = ()
) -> Iterator[tuple[dict[str, pa.Array], pa.Table]]:
    """Yield the columns to keep, as they are written, and the model's with those in `also`.

    Rows of totals are added to `totals`.
    """

    def reject(row: Malformed) -> None:
        refuse(row)
        totals.append(row)

    # The file's reader must not parse the numbers of these.
    as_text = {name for name, kind in model.encoding.types.items() if not reads_any_number(kind)}
    for table in source.read(list(dict.fromkeys([*model.encoding.inputs, *also, *keep])), keep, reject, as_text):
        kept = {name: table[name] for name in keep}
        for name, column in kept.items():
            table = table.set_column(table.column_names.index(name), name, source.blanked(column))
        yield kept, table


def _column_by_file(source: Source, name: str) -> dict[str, Iterator[pa.Table]]:
    files = {str(file): list(parts) for file, parts in groupby(source.parts, lambda part: part.rows.file)}
    return {
        file: (table for part in parts for table in part.read([name], as_text=[name])) for file, parts in files.items()
    }


def with_orders_of[Result](
    work: Callable[[dict[str, bool]], Result], encoding: Encoding, source: Source, day_first: bool | None
) -> Result:
    """`with_orders_shown` for files. day_first: the user's word."""
    given = {} if day_first is None else dict.fromkeys(encoding.types, day_first)
    return with_orders_shown(work, encoding, given, partial(_column_by_file, source))
