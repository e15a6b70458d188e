"""Write a table's features, for other models to learn from: one row out for each row in, in the same order."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Codes
from rarebird.config.data import ReadingOptions
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.features.encoding import Encoding
from rarebird.features.learnt_rows import LearntRows
from rarebird.io import Location
from rarebird.io.output import Output
from rarebird.io.parsing.cells import decoded
from rarebird.io.parsing.notices import Notices
from rarebird.io.source import SourcePart
from rarebird.model.earlier_files import read_history, with_history
from rarebird.model.folder import Inputs
from rarebird.model.reading import columns_to_keep, files_to_read, open_like_training, read_part, with_orders_of


@dataclass(frozen=True)
class Job:
    """Whose features to write, and where."""

    path: str
    out: str
    keep: Sequence[str] = ()
    histories: Sequence[str] = ()

    def also_knowing(self, path: str) -> Job:
        return replace(self, histories=list(dict.fromkeys([path, *self.histories])))


@dataclass(frozen=True)
class Written:
    """What writing some features came to."""

    n_rows: int = 0
    notices: Notices = field(default_factory=Notices)
    holes: Sequence[str] = ()

    def __add__(self, other: Written) -> Written:
        return Written(self.n_rows + other.n_rows, self.notices + other.notices)


def _write_batch(
    encoding: Encoding, kept: dict[str, pa.Array], table: pa.Table, views: Codes | None, parts: Location, name: str
) -> Written:
    """A kept column that is also a feature appears once, as the feature."""
    values = encoding.read(table, views)
    features = dict(zip(encoding.public_names, map(decoded, encoding.as_features(values).columns), strict=True))
    for feature, column in features.items():
        if pa.types.is_floating(column.type):
            features[feature] = pc.if_else(pc.is_nan(column), None, column).cast(pa.float64())
    Output.write_part(parts, name, pa.table({key: kept[key] for key in kept if key not in features} | features))
    return Written(table.num_rows, encoding.notices(values))


def _no_features(encoding: Encoding, keep: Sequence[str]) -> pa.Table:
    kinds = [pa.string() if is_nominal else pa.float64() for is_nominal in encoding.is_nominal]
    features = dict(zip(encoding.public_names, kinds, strict=True))
    return pa.schema({name: pa.string() for name in keep if name not in features} | features).empty_table()


def _write_part(
    model: Inputs, learnt: LearntRows | None, keep: Sequence[str], parts: Location, numbered: tuple[int, SourcePart]
) -> Written:
    (number, source), encoding, written = numbered, model.encoding, Written()
    for i, (kept, table) in enumerate(read_part(model, source, keep, [], learnt.types if learnt else ())):
        views = learnt.views(table, encoding.types) if learnt else None
        written += _write_batch(encoding, kept, table, views, parts, f"{number:06}-{i:06}")
    return written


def write_features(
    model: Inputs, job: Job, options: ReadingOptions, engine: Engine, learnt: LearntRows | None = None
) -> Written:
    """With `learnt`, those rows get their own views, which the model's encoding must still have."""
    path = job.path
    output = Output.at(job.out, files_to_read(path, job.keep, job.histories), model.encoding.public_names)
    if learnt:
        model = replace(model, encoding=replace(model.encoding, types=learnt.types | model.encoding.types))
    with output.place.temporary() as scratch:
        source = open_like_training(model, path, options, scratch / "copy", engine)
        keep = columns_to_keep(model, source.names, job.keep, path)
        if learnt and (absent := [name for name in learnt.types if name not in source.names]):
            raise InputError(
                f"{path} lacks {listing(absent)}, by which the rows that were learnt from are told. "
                "Add the column(s), or name them in data.ignore."
            )
        earlier = read_history(model, job.histories, options, scratch, engine)
        source, holes = with_history(model, source, earlier, options, scratch, engine)
        numbered = list(enumerate(source.parts))
        with output.collect(_no_features(model.encoding, keep)) as parts:

            def write(orders: dict[str, bool]) -> Written:
                ordered = replace(model, encoding=model.encoding.with_day_first(orders))
                task = partial(_write_part, ordered, learnt, keep, parts)
                return engine.reduce(task, numbered, operator.add) if numbered else Written()

            return replace(with_orders_of(write, model.encoding, source, options.day_first), holes=holes)
