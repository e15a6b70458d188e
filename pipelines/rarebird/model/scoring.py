"""Score a table with a model: one row out for each row in, in the same order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from rarebird.arrays import N_CODES, Codes, Floats, Ints
from rarebird.config.addresses import needs_spark
from rarebird.config.data import ReadingOptions
from rarebird.data.classes import POSITIVE, Classes
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.features.binning import Bins
from rarebird.io import Location, load_once
from rarebird.io.discovery import find_files
from rarebird.io.names import find_column
from rarebird.io.output import Output
from rarebird.io.parsing.cells import blank_missing
from rarebird.io.source import Source, SourcePart, as_files, open_source
from rarebird.model.explanations import reasons
from rarebird.model.folder import Model
from rarebird.model.reference import count_with_score

Tallies = tuple[Ints, Ints, Ints]  # Rows by predicted class, odd cells by feature, and code counts.


@dataclass(frozen=True)
class Scored:
    """What scoring a table came to."""

    n_predicted: list[int]  # By class.
    guesses: Sequence[str]  # About how the table is written.
    n_infinite: dict[str, int]  # By feature; they are scored as its largest or smallest values.
    n_unknown: dict[str, int]  # By feature; categories with no code are scored as missing.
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


def encode_table(model: Model, table: pa.Table) -> Codes:
    """For a table in memory. A file's reader blanks the missing values itself."""
    columns = [blank_missing(column, model.missing) for column in table.columns]
    return model.encoding.encode(pa.table(columns, table.column_names))[0]


def _score_part(
    folder: Location, wanted: Wanted, day_first: bool | None, parts: Location, numbered: tuple[int, SourcePart]
) -> Tallies:
    (number, source), keep = numbered, wanted.keep
    model = load_once(Model.load, folder)
    encoding = model.encoding if day_first is None else model.encoding.with_day_first(day_first)
    features = encoding.columns
    n_predicted, n_odd, code_counts = _no_tallies(model)
    for i, table in enumerate(source.read(list(dict.fromkeys([*features, *keep])), verbatim=keep)):
        columns = {name: table[name] for name in keep}
        for name, column in columns.items():
            table = table.set_column(table.column_names.index(name), name, source.interpret(column))
        try:
            codes, n_odd_here = encoding.encode(table)
        except InputError as error:
            raise InputError(f"{source.rows.file}: {error}") from None
        probabilities = model.probabilities(codes)
        results = result_columns(model, codes, probabilities, wanted.n_reasons)
        Output.write_part(parts, f"{number:06}-{i:06}", pa.table(columns | results))
        n_predicted += np.bincount(model.decision.predict(probabilities), minlength=n_predicted.size)
        n_odd += n_odd_here
        code_counts += count_with_score(codes, probabilities)
    return n_predicted, n_odd, code_counts


def _add_tallies(a: Tallies, b: Tallies) -> Tallies:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def _no_tallies(model: Model) -> Tallies:
    n_features = len(model.encoding.features)
    code_counts = np.zeros((n_features + 1, N_CODES), np.int64)
    return np.zeros(len(model.classes), np.int64), np.zeros(n_features, np.int64), code_counts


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
        task, parts = partial(_score_part, folder, replace(wanted, keep=keep), day_first, scratch), source.parts
        tallies = engine.reduce(task, list(enumerate(parts)), _add_tallies) if parts else _no_tallies(model)
        n_predicted, n_odd, code_counts = tallies
        n_infinite, n_unknown = dict[str, int](), dict[str, int]()
        for feature, n_cells in zip(model.encoding.features, n_odd.tolist(), strict=True):
            if n_cells:
                (n_infinite if isinstance(feature, Bins) else n_unknown)[feature.name] = n_cells
        scored = Scored(n_predicted.tolist(), source.first.guesses, n_infinite, n_unknown, code_counts)
        if wanted.check:
            wanted.check(model, scored)
    return scored
