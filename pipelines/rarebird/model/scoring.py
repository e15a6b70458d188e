"""Score a table with a model: one row out for each row in, in the same order."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from rarebird.arrays import MISSING, N_CODES, Codes, Floats, Ints
from rarebird.config.data import ReadingOptions
from rarebird.data.classes import POSITIVE, Classes
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.features.history.exchange import StoredEvents
from rarebird.io import Location, load_once
from rarebird.io.formats.base import Malformed
from rarebird.io.formats.totals import totals_note
from rarebird.io.output import Output
from rarebird.io.parsing.notices import Notices, in_words
from rarebird.io.source import SourcePart
from rarebird.model.earlier_files import read_history, with_history
from rarebird.model.explanations import reasons
from rarebird.model.folder import Model
from rarebird.model.reading import columns_to_keep, files_to_read, open_like_training, read_part, with_orders_of
from rarebird.model.reference import count_with_score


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
    """As `columns_to_keep`, none of which may have the name of a result."""
    keep = columns_to_keep(model, names, keep, where)
    if keep and (clashing := sorted(no_results(model, n_reasons).keys() & keep)):
        raise InputError(f"Keeping {listing(clashing)} would clash with a result column. Rename it in {where}.")
    return keep


def scoring_notes(model: Model, notices: Notices, n_missing: Ints, n_rows: int) -> list[str]:
    """What every interface tells of a table that it has scored. n_missing: by feature."""
    lost = model.lost_features(n_missing, n_rows)
    return in_words(notices) + (
        [f"No row has a known value for {listing(lost)}, as most training rows did."] if lost else []
    )


def _score_part(
    folder: Location, wanted: Wanted, orders: dict[str, bool], parts: Location, numbered: tuple[int, SourcePart]
) -> _Tally:
    model, (number, source), totals = load_once(Model.load, folder), numbered, list[Malformed]()
    encoding, tally = model.encoding.with_day_first(orders), _Tally.empty(model)
    for i, (kept, table) in enumerate(read_part(model, source, wanted.keep, totals)):
        codes, notices = encoding.encode(table)
        probabilities = model.probabilities(codes)
        results = result_columns(model, codes, probabilities, wanted.n_reasons)
        Output.write_part(parts, f"{number:06}-{i:06}", pa.table(kept | results))
        n_predicted = np.bincount(model.decision.predict(probabilities), minlength=len(model.classes))
        tally += _Tally(n_predicted, count_with_score(encoding.only_known(codes), probabilities), notices)
    return replace(tally, n_totals=len(totals))


def score_table(
    folder: Location,
    path: str,
    out: str,
    wanted: Wanted,
    options: ReadingOptions,
    engine: Engine,
    within: str | None = None,
    histories: Sequence[str] = (),
    earlier: StoredEvents | None = None,
) -> tuple[Model, Scored]:
    """within: the folder or glob that `path` was found by. earlier: events besides those of the histories."""
    files, model = files_to_read(path, wanted.keep, histories), load_once(Model.load, folder)
    output = Output.at(out, files)
    with output.place.temporary() as scratch:
        source = open_like_training(model, path, options, scratch / "copy", engine, within)
        keep = find_columns(model, source.names, wanted.keep, wanted.n_reasons, path)
        known = read_history(model, histories, options, scratch, engine) + (earlier or StoredEvents())
        source, holes = with_history(model, source, known, options, scratch, engine)
        if_empty = dict.fromkeys(keep, pa.array([], pa.string())) | no_results(model, wanted.n_reasons)
        with output.collect(pa.table(if_empty)) as parts:

            def score(orders: dict[str, bool]) -> _Tally:
                task, numbered = (
                    partial(_score_part, folder, replace(wanted, keep=keep), orders, parts),
                    list(enumerate(source.parts)),
                )
                return engine.reduce(task, numbered, operator.add) if numbered else _Tally.empty(model)

            tally = with_orders_of(score, model.encoding, source, options.day_first)
            notes = holes + ([totals_note(tally.n_totals)] if tally.n_totals else [])
            notes += scoring_notes(model, tally.notices, tally.code_counts[:-1, MISSING], int(tally.n_predicted.sum()))
            scored = Scored(tally.n_predicted.tolist(), source.first.guesses, notes, tally.code_counts)
            if wanted.check:
                wanted.check(model, scored)
    return model, scored
