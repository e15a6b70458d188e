"""Score a table with a model: one row out for each row in, in the same order."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa

from rarebird.arrays import MISSING, N_CODES, Codes, Floats, Ints
from rarebird.config.addresses import needs_spark
from rarebird.config.data import ReadingOptions
from rarebird.data.classes import POSITIVE, Classes
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.io import Location, load_once
from rarebird.io.discovery import find_files
from rarebird.io.formats.base import Malformed, refuse
from rarebird.io.formats.totals import totals_note
from rarebird.io.names import find_column
from rarebird.io.output import Output
from rarebird.io.parsing.cells import blank_missing
from rarebird.io.parsing.column_types import reads_any_number
from rarebird.io.parsing.notices import Notices, in_words
from rarebird.io.source import Source, SourcePart, as_files, open_source
from rarebird.model.explanations import reasons
from rarebird.model.folder import Model
from rarebird.model.reference import count_with_score
from rarebird.model.rereading import with_orders_shown


@dataclass(frozen=True)
class _Tally:
    n_predicted: Ints  # By class.
    code_counts: Ints
    notices: Notices = field(default_factory=Notices)
    n_totals: int = 0

    @classmethod
    def empty(cls, model: Model) -> _Tally:
        return cls(
            np.zeros(len(model.classes), np.int64), np.zeros((len(model.encoding.features) + 1, N_CODES), np.int64)
        )

    def __add__(self, other: _Tally) -> _Tally:
        return _Tally(*(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Scored:
    """What scoring a table came to."""

    n_predicted: list[int]  # By class.
    guesses: Sequence[str]  # About how the table is written.
    notes: list[str]  # About what could not be read as in training.
    code_counts: Ints  # See `count_with_score`.


@dataclass(frozen=True)
class Wanted:
    """What the output holds besides the probability and the prediction."""

    keep: Sequence[str] = ()
    n_reasons: int = 0
    check: Callable[[Model, Scored], None] | None = None  # May refuse the rows before the output appears.


def probability_columns(classes: Classes) -> dict[int, str]:
    """By class code."""
    names = {label: f"probability_{value}" for label, value in enumerate(classes.values().to_pylist())}
    return {POSITIVE: "probability"} if len(names) == 2 else names


def result_columns(model: Model, codes: Codes, probabilities: Floats, n_reasons: int = 0) -> dict[str, pa.Array]:
    predicted = model.decision.predict(probabilities)
    columns = {name: pa.array(probabilities[:, label]) for label, name in probability_columns(model.classes).items()}
    columns["prediction"] = model.classes.values().take(predicted)
    return columns | (reasons(model, codes, predicted, n_reasons) if n_reasons else {})


def no_results(model: Model, n_reasons: int) -> dict[str, pa.Array]:
    codes = np.empty((0, len(model.encoding.features)), np.uint8)
    return result_columns(model, codes, model.probabilities(codes), n_reasons)


def find_columns(model: Model, names: Sequence[str], keep: Sequence[str], n_reasons: int, where: str) -> list[str]:
    """Check that the features are among `names`, and return `keep` as it is spelled there."""
    if absent := sorted(set(model.encoding.columns) - set(names)):
        raise InputError(f"{where} lacks the model's feature(s) {listing(absent)}. Add them; cells may be empty.")
    keep = list(dict.fromkeys(find_column(name, names, "A column to keep", where) for name in keep))
    if keep and (clashing := sorted(no_results(model, n_reasons).keys() & keep)):
        raise InputError(f"Keeping {listing(clashing)} would clash with a result column. Rename it in {where}.")
    return keep


def blanked(model: Model, table: pa.Table) -> pa.Table:
    """For a table in memory. A file's reader blanks the missing values itself."""
    return pa.table(
        [blank_missing(column, model.missing, model.decimal) for column in table.columns], table.column_names
    )


def scoring_notes(model: Model, notices: Notices, n_missing: Ints, n_rows: int) -> list[str]:
    """What every interface tells of a table that it has scored. n_missing: by feature."""
    lost = model.lost_features(n_missing, n_rows)
    return in_words(notices) + (
        [f"No row has a known value for {listing(lost)}, as most training rows did."] if lost else []
    )


def _as_text(model: Model) -> set[str]:
    """The columns whose numbers must not be parsed by the file's reader."""
    return {name for name, kind in model.encoding.types.items() if not reads_any_number(kind)}


def _score_part(
    folder: Location, wanted: Wanted, orders: dict[str, bool], parts: Location, numbered: tuple[int, SourcePart]
) -> _Tally:
    (number, source), keep, totals = numbered, wanted.keep, list[Malformed]()

    def reject(row: Malformed) -> None:
        refuse(row)
        totals.append(row)

    model = load_once(Model.load, folder)
    encoding, tally = model.encoding.with_day_first(orders), _Tally.empty(model)
    names = list(dict.fromkeys([*encoding.columns, *keep]))
    for i, table in enumerate(source.read(names, keep, reject, _as_text(model))):
        columns = {name: table[name] for name in keep}
        for name, column in columns.items():
            table = table.set_column(table.column_names.index(name), name, source.blanked(column))
        codes, notices = encoding.encode(table)
        probabilities = model.probabilities(codes)
        results = result_columns(model, codes, probabilities, wanted.n_reasons)
        Output.write_part(parts, f"{number:06}-{i:06}", pa.table(columns | results))
        n_predicted = np.bincount(model.decision.predict(probabilities), minlength=len(model.classes))
        tally += _Tally(n_predicted, count_with_score(codes, probabilities), notices)
    return replace(tally, n_totals=len(totals))


def _column_by_file(source: Source, name: str) -> dict[str, Iterator[pa.Table]]:
    files = {str(file): list(parts) for file, parts in groupby(source.parts, lambda part: part.rows.file)}
    return {
        file: (table for part in parts for table in part.read([name], as_text=[name])) for file, parts in files.items()
    }


def _named_as_in_training(source: Source, model: Model, path: str) -> Source:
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


def score_table(
    folder: Location,
    path: str,
    out: str,
    wanted: Wanted,
    options: ReadingOptions,
    engine: Engine,
    within: str | None = None,
) -> tuple[Model, Scored]:
    """within: the folder or glob that `path` was found by."""
    if needs_spark(path) and not wanted.keep:
        raise InputError(f"The rows of {path} have no order, so name a column that identifies them with --keep.")
    model, output = load_once(Model.load, folder), Output.at(out, [] if needs_spark(path) else find_files(path))
    options = options.model_copy(update={"missing": model.missing + options.missing})
    with output.place.temporary() as scratch:
        known = [] if model.n_unnamed_columns else model.encoding.columns
        source = open_source(as_files(path, scratch, engine), options, known, model.decimal, within)
        source = _named_as_in_training(source, model, path)
        return model, _score_source(folder, source, path, output, wanted, options.day_first, engine)


def _score_source(
    folder: Location, source: Source, path: str, output: Output, wanted: Wanted, day_first: bool | None, engine: Engine
) -> Scored:
    model = load_once(Model.load, folder)
    keep = find_columns(model, source.names, wanted.keep, wanted.n_reasons, path)
    if_empty = dict.fromkeys(keep, pa.array([], pa.string())) | no_results(model, wanted.n_reasons)
    with output.collect(pa.table(if_empty)) as scratch:

        def score(orders: dict[str, bool]) -> _Tally:
            task, parts = partial(_score_part, folder, replace(wanted, keep=keep), orders, scratch), source.parts
            return engine.reduce(task, list(enumerate(parts)), operator.add) if parts else _Tally.empty(model)

        given = {} if day_first is None else dict.fromkeys(model.encoding.columns, day_first)
        tally = with_orders_shown(score, model.encoding, given, partial(_column_by_file, source))
        notes = [totals_note(tally.n_totals)] if tally.n_totals else []
        notes += scoring_notes(model, tally.notices, tally.code_counts[:-1, MISSING], int(tally.n_predicted.sum()))
        scored = Scored(tally.n_predicted.tolist(), source.first.guesses, notes, tally.code_counts)
        if wanted.check:
            wanted.check(model, scored)
    return scored
