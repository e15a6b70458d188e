"""Measure a saved model on a labelled table, as if its rows had come one after another."""

import tempfile
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from rarebird.arrays import Floats, Ints, Words
from rarebird.config.data import ReadingOptions
from rarebird.data.classes import POSITIVE, UNLABELLED
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.evaluation.clusters import of_periods, of_units
from rarebird.evaluation.decision import Threshold
from rarebird.evaluation.intervals import Uncertainty
from rarebird.evaluation.metrics import Scores
from rarebird.features.history.events import times_in
from rarebird.io import Location, load_once
from rarebird.io.names import find_column
from rarebird.io.parsing.cells import Cells, hash_rows
from rarebird.io.parsing.column_types import Number
from rarebird.io.parsing.notices import Notices, in_words
from rarebird.io.parsing.spellings import as_floats
from rarebird.io.source import SourcePart
from rarebird.model.earlier_files import read_history, with_history
from rarebird.model.folder import Model, Provenance
from rarebird.model.reading import columns_to_keep, open_like_training, read_part, with_orders_of


class _Batch(NamedTuple):
    labels: Ints
    weights: Floats
    probabilities: Floats
    keys: Words
    times: Floats  # All 0 if the model knows of none.


def _score_part(
    folder: Location, label: str, weight: str | None, orders: dict[str, bool], part: SourcePart
) -> list[tuple[_Batch, Notices]]:
    model, batches = load_once(Model.load, folder), []
    encoding = model.encoding.with_day_first(orders)
    for kept, table in read_part(model, part, [label], [], [weight] if weight else []):
        codes, notices = encoding.encode(table)
        weights = as_floats(Number().read(Cells.in_table(table, weight))) if weight else np.ones(len(codes))
        times = np.zeros(len(codes))
        if encoding.history:
            times = np.nan_to_num(times_in(encoding.history.layout.read(table, encoding.types)))
        keys = hash_rows([Cells.of(table[name]).hashes() for name in encoding.columns])
        labels = model.classes.codes(kept[label])
        batches.append((_Batch(labels, weights, model.probabilities(codes), keys, times), notices))
    return batches


def _measure(model: Model, rows: _Batch) -> Scores:
    counts = np.eye(len(model.classes))[rows.labels] * rows.weights[:, None]
    scores = model.decision.measure(rows.probabilities, counts)
    if not isinstance(model.decision, Threshold):
        return scores
    clusters = of_periods(rows.times, rows.keys) if rows.times.any() else of_units(rows.keys)
    uncertainty = Uncertainty.of(rows.probabilities, counts, POSITIVE, model.decision.threshold, clusters)
    return scores.model_copy(update={"intervals": uncertainty.intervals})


def _weight_column(folder: Location, names: Sequence[str]) -> str | None:
    data = Provenance.load(folder).recipe.get("data")
    given = data.get("weight") if isinstance(data, dict) else None
    return next((name for name in names if name.casefold() == str(given).casefold()), None) if given else None


def evaluate_table(
    folder: Location, path: str, histories: Sequence[str], options: ReadingOptions, engine: Engine
) -> tuple[Scores, list[str]]:
    """Also returns notes. Rows are weighted if the table has training's column of weights."""
    model = load_once(Model.load, folder)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Location.of(temporary)
        source = open_like_training(model, path, options, scratch / "copy", engine)
        columns_to_keep(model, source.names, [], path)
        label, weight = (
            find_column(model.classes.label, source.names, "The label", path),
            _weight_column(folder, source.names),
        )
        earlier = read_history(model, histories, options, scratch, engine)
        source, notes = with_history(model, source, earlier, options, scratch, engine, replays_labels=True)

        def score(orders: dict[str, bool]) -> list[tuple[_Batch, Notices]]:
            return list(
                chain.from_iterable(engine.map(partial(_score_part, folder, label, weight, orders), source.parts))
            )

        scored = with_orders_of(score, model.encoding, source, options.day_first) if source.parts else []
    if not scored:
        raise InputError(f"{path} has no rows to evaluate. Give a table with labelled rows.")
    rows = _Batch(*map(np.concatenate, zip(*(batch for batch, _ in scored), strict=True)))
    if not (np.isfinite(rows.weights) & (rows.weights >= 0)).all():
        raise InputError(f'The weight "{weight}" needs a number of 0 or more in every row of {path}. Mend those cells.')
    is_labelled = rows.labels != UNLABELLED
    if np.unique(rows.labels[is_labelled]).size < 2:
        classes = listing(model.classes.names)
        raise InputError(f'"{label}" in {path} must hold at least two of the classes {classes}. Add labelled rows.')
    if n_unlabelled := np.count_nonzero(~is_labelled):
        notes.append(f"Left out {n_unlabelled:,} row(s) with no label, or with one that the model does not know.")
    notes += in_words(sum((notices for _, notices in scored), Notices()))
    return _measure(model, _Batch(*(column[is_labelled] for column in rows))), notes
