"""Join labels that arrive later to the scored rows, and measure how the champion really did."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rarebird.arrays import Ints, Words
from rarebird.config.recipe import Recipe
from rarebird.data.classes import UNLABELLED, Classes
from rarebird.engine import Engine
from rarebird.errors import InputError, NoFilesError
from rarebird.evaluation.metrics import Scores
from rarebird.io import Location
from rarebird.io.names import find_column
from rarebird.io.parsing.cells import Cells, hash_rows
from rarebird.io.source import SourcePart, open_source
from rarebird.model.folder import Model
from rarebird.model.scoring import probability_columns


def _keys(table: pa.Table, names: list[str]) -> Words:
    """A row with no key has 0."""
    by_column = [Cells.of(table[name]).hashes() for name in names]
    return np.where(np.any(by_column, axis=0), hash_rows(by_column), np.uint64(0))


def _read_labels(key: list[str], label: str, classes: Classes, part: SourcePart) -> list[tuple[Words, Ints]]:
    return [(_keys(table, key), classes.codes(table[label])) for table in part.read([*key, label], [*key, label])]


@dataclass(frozen=True)
class Labels:
    """The known labels, by the hash of their key."""

    keys: Words  # Ascending.
    codes: Ints

    @classmethod
    def read(cls, recipe: Recipe, classes: Classes, engine: Engine) -> Self:
        """Of two labels for one key, that of the file written last holds."""
        path = recipe.score.labels
        assert path
        source = open_source(path, recipe.data, [*recipe.score.key, classes.label])
        wanted = (*recipe.score.key, classes.label)
        *key, label = (find_column(name, source.names, "A key or the label", path) for name in wanted)
        parts = sorted(source.parts, key=lambda part: part.rows.file.info().mtime_ns)
        read = [batch for part in engine.map(partial(_read_labels, key, label, classes), parts) for batch in part]
        keys, codes = map(np.concatenate, zip((np.empty(0, np.uint64), np.empty(0, np.int64)), *read, strict=True))
        is_known = (codes != UNLABELLED) & (keys != 0)
        distinct, latest = np.unique(keys[is_known][::-1], return_index=True)
        return cls(distinct, codes[is_known][::-1][latest])

    @classmethod
    def read_any(cls, recipe: Recipe, classes: Classes, engine: Engine) -> Self | None:
        """None until there are files."""
        try:
            return cls.read(recipe, classes, engine) if recipe.score.labels else None
        except NoFilesError:
            return None

    def codes_of(self, keys: Words) -> Ints:
        """UNLABELLED for a key that it lacks."""
        if not self.keys.size:
            return np.full(keys.size, UNLABELLED)
        places = np.searchsorted(self.keys, keys).clip(max=self.keys.size - 1)
        return np.where(self.keys[places] == keys, self.codes[places], UNLABELLED)

    def of_rows(self, key: list[str], table: pa.Table) -> Ints:
        return self.codes_of(_keys(table, key))

    def measure(self, output: Location, key: list[str], model: Model) -> Scores | None:
        """None until two classes are among the labelled rows."""
        if not (self.keys.size and output.exists()):
            return None
        with output.open() as handle:
            stored, shown = pq.ParquetFile(handle), probability_columns(model.classes)
            try:
                key = [find_column(name, stored.schema_arrow.names, "A key", output) for name in key]
            except InputError:
                return None  # It was scored before the recipe had this key.
            table = stored.read([*key, *shown.values()])
        codes = self.of_rows(key, table)
        labels = codes[is_labelled := codes != UNLABELLED]
        if np.unique(labels).size < 2:
            return None
        probabilities = np.zeros((labels.size, len(model.classes)))
        for label, name in shown.items():
            probabilities[:, label] = table[name].to_numpy()[is_labelled]
        return model.decision.measure(probabilities, np.eye(len(model.classes))[labels])
