"""A run's tables once they are ingested."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any

import pyarrow as pa
from pydantic import AfterValidator, ConfigDict, WrapSerializer

from rarebird.config.data import Kind
from rarebird.data.classes import Classes, count_classes
from rarebird.data.columns import Column
from rarebird.data.parts import Part
from rarebird.data.profile import TableProfile
from rarebird.errors import InputError
from rarebird.io.names import find_column
from rarebird.io.parsing.cells import Cells
from rarebird.io.records import Record
from rarebird.io.source import Source


def _save_positions_once(parts: list[Part], save: Callable[[list[Part]], Any]) -> Any:
    """A part that has its columns where the one before it does is saved with none."""
    later = [replace(b, positions={}) if a.positions == b.positions else b for a, b in pairwise(parts)]
    return save(parts[:1] + later)


def _restore_positions(parts: list[Part]) -> list[Part]:
    return list(itertools.accumulate(parts, lambda a, b: b if b.positions else replace(b, positions=a.positions)))


class Table(Record):
    """The table to learn from, whose role is "data", or a supplied test set, whose role is "test"."""

    model_config = ConfigDict(ser_json_inf_nan="constants")  # The range of a column with no numbers.
    role: str
    names: list[str]
    label: str
    goes_by_position: bool
    decimal: str
    declared: dict[str, Kind]
    n_malformed: int
    first_malformed: str | None
    profile: TableProfile
    parts: Annotated[list[Part], WrapSerializer(_save_positions_once), AfterValidator(_restore_positions)]

    @property
    def n_unlabelled(self) -> int:
        return self.profile.n_rows - sum(count_classes(self.profile.label_counts).values())

    def class_rows(self, classes: Classes) -> Counter[int | None]:
        """By class code, and under None those of no class."""
        rows = Counter[int | None]()
        for value, count in self.profile.label_counts.items():
            rows[classes.code_of(value)] += count
        return rows

    def label_column(self) -> Column:
        labels = Cells.of(pa.array(map(str, self.profile.label_counts), pa.string()))
        kind: Kind = "nominal" if (labels.is_word | labels.is_placeholder).any() else "numeric"
        return Column(self.label, kind, n_distinct=len(self.profile.label_counts))


Tables = dict[str, Table]  # By role.


def find_label(source: Source, label: str | None, path: str) -> str | None:
    label = label or source.first.default_label
    if label is None:
        return None
    if not source.first.has_header and label.isdigit() and 1 <= int(label) <= len(source.names):
        return source.names[int(label) - 1]
    if source.goes_by_position:
        raise InputError(
            f'The label is "{label}", but no line near the top of {path} has such a column. If the file '
            f"has no header, give the label's position, from 1 to {len(source.names)}."
        )
    return find_column(label, source.names, "The label", path)
