"""Numeric features drawn from dates and free text."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Codes, Floats
from rarebird.kernels.evidence import g_statistic
from rarebird.methods.columns import Column
from rarebird.storage.cells import Cells

_DATE_PARTS = {"month": pc.month, "day": pc.day, "weekday": pc.day_of_week, "hour": pc.hour}
_BETWEEN_WORDS = r"[^\pL\pN]"
_MOST_WORDS, _FEWEST_ROWS_WITH_WORD = 40, 5


@dataclass(frozen=True)
class View:
    column: str
    part: str  # Of a date: "time" or one of _DATE_PARTS. Of text: "length" or "word".
    day_first: bool | None = None
    word: str = ""


def column_of(feature: str, views: Mapping[str, View]) -> str:
    return views[feature].column if feature in views else feature


def columns_of(features: Sequence[str], views: Mapping[str, View]) -> list[str]:
    return list(dict.fromkeys(column_of(name, views) for name in features))


def as_timestamps(seconds: Floats) -> pa.Array:
    return pa.array(np.round(seconds * 1000), from_pandas=True).cast(pa.int64(), safe=False).cast(pa.timestamp("ms"))


def _apply_views(views: Mapping[str, View], table: pa.Table) -> dict[str, pa.Array]:
    """Each view's values as floats."""

    @cache
    def times(column: str, day_first: bool | None) -> pa.Array:
        return as_timestamps(Cells.of(table[column]).as_seconds(column, day_first))

    @cache
    def texts(column: str) -> pa.Array:
        return pc.utf8_lower(Cells.of(table[column]).as_text())

    def values(view: View) -> pa.Array:
        if view.part == "length":
            return pc.utf8_length(texts(view.column))
        if view.part == "word":
            return pc.match_substring_regex(texts(view.column), f"(^|{_BETWEEN_WORDS}){view.word}($|{_BETWEEN_WORDS})")
        when = times(view.column, view.day_first)
        return when.cast(pa.int64()) if view.part == "time" else _DATE_PARTS[view.part](when)

    return {name: values(view).cast(pa.float64(), safe=False) for name, view in views.items()}


def as_features(features: Sequence[str], views: Mapping[str, View], table: pa.Table) -> pa.Table:
    columns = dict(zip(table.column_names, table.columns, strict=True)) | _apply_views(views, table)
    return pa.table({name: columns[name] for name in features})


def _telling_words(texts: pa.ChunkedArray, labels: Codes) -> list[str]:
    """The words whose presence says most about the class, by G-test."""
    lists = pc.split_pattern_regex(pc.utf8_lower(texts.combine_chunks()), f"{_BETWEEN_WORDS}+")
    words = lists.flatten().dictionary_encode()
    n_words = len(words.dictionary)
    uses = np.unique(pc.list_parent_indices(lists).to_numpy() * n_words + words.indices.to_numpy())
    rows, numbers = np.divmod(uses, max(1, n_words))
    present = np.array([np.bincount(numbers[labels[rows] == label], minlength=n_words) for label in np.unique(labels)])
    counts = np.stack([present, np.bincount(labels)[:, None] - present], axis=-1)
    usual = np.flatnonzero(present.sum(axis=0) >= _FEWEST_ROWS_WITH_WORD).tolist()
    evidence = {words.dictionary[i].as_py(): g_statistic(counts[:, i : i + 1].copy())[0] for i in usual}
    return sorted(filter(None, evidence), key=lambda word: (-evidence[word], word))[:_MOST_WORDS]


def _views_of(column: Column, sample: pa.Table, labels: Codes) -> dict[str, View]:
    name = column.name
    if column.kind == "date":
        parts = {f"{name}: {part}": part for part in _DATE_PARTS}
        return {feature: View(name, part, column.day_first) for feature, part in ({name: "time"} | parts).items()}
    words = {f"{name}: has {word}": View(name, "word", word=word) for word in _telling_words(sample[name], labels)}
    return {f"{name}: length": View(name, "length")} | words


def choose_views(columns: Sequence[Column], sample: pa.Table, labels: Codes, taken: Set[str]) -> dict[str, View]:
    """The features that stand for date and text columns. taken: the names of the others."""
    views = dict[str, View]()
    for column in columns:
        offered = _views_of(column, sample, labels)
        own = {name: view for name, view in offered.items() if name not in taken and name not in views}
        for name, values in _apply_views(own, sample).items():
            # A part that never varies, such as the hour of plain dates, is no feature.
            if name == column.name or len(values.unique()) > 1:
                views[name] = own[name]
    return views
