"""A model is a folder of JSON and NumPy arrays. Nothing in it is executed when it is loaded."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import JsonValue, ValidationError

from rarebird.arrays import MISSING, Codes, Floats, Ints
from rarebird.config.methods import LEARNERS
from rarebird.config.recipe import Recipe
from rarebird.data.classes import Classes
from rarebird.data.splitting.seen_rows import SeenRows
from rarebird.data.table import Table
from rarebird.errors import InputError
from rarebird.evaluation.blend import Blend
from rarebird.evaluation.decision import Decision, Threshold
from rarebird.features.encoding import Encoding
from rarebird.features.history.exchange import StoredEvents
from rarebird.features.history.tables import Windowed
from rarebird.features.vocabulary import Vocabulary
from rarebird.io import Location, Record, Versioned, adapter
from rarebird.io.parsing.column_types import UTC, Category, ColumnType, Datetime, Number, Text
from rarebird.learners.base import Learner
from rarebird.model.reference import Reference, UsualRows

FORMAT = 2
MANIFEST, _DESCRIPTION, _PROVENANCE = "manifest.json", "model.json", "provenance.json"
_REFERENCE, _STATE = "reference/shares.npy", "events"
_FEWEST_ROWS_TO_TELL = 20  # A column that is mostly filled is not empty in so many rows by chance.


class _Manifest(Versioned):
    sha256: dict[str, str]


@dataclass(frozen=True)
class Inputs:
    """How a table becomes features."""

    classes: Classes
    missing: tuple[str, ...]  # The recipe's own spellings of a missing value.
    decimal: str  # The training files' decimal mark.
    n_unnamed_columns: int | None  # The training table's width, if it had no header.
    encoding: Encoding
    state: StoredEvents  # The last events of training, if any feature reads earlier ones.

    @classmethod
    def of(cls, classes: Classes, encoding: Encoding, state: StoredEvents, data: Table, recipe: Recipe) -> Inputs:
        width = len(data.names) if data.goes_by_position else None
        return Inputs(classes, recipe.data.missing, data.decimal, width, encoding.for_scoring(), state)


def state_for(encoding: Encoding, windowed: Windowed | None) -> StoredEvents:
    """No events, if the selection has left no feature that reads them."""
    return windowed.state if windowed and encoding.history else StoredEvents()


@dataclass(frozen=True)
class Description(Inputs):
    """`model.json`: all of a model but its learners' arrays."""

    blend: Blend
    decision: Decision
    vocabularies: dict[str, Vocabulary]  # By column.


class Provenance(Record):
    """`provenance.json`: how a model came about. It is no part of the model's version."""

    versions: dict[str, str]
    trained: str
    data_fingerprint: str
    recipe: dict[str, JsonValue]
    seen: SeenRows
    usual: UsualRows

    @classmethod
    def load(cls, folder: Location) -> Self:
        try:
            return (folder / _PROVENANCE).read_json(cls)
        except ValidationError, FileNotFoundError:
            raise _damaged(folder / _PROVENANCE) from None


@dataclass(frozen=True)
class Model(Description):
    """All that scoring needs."""

    learners: Mapping[str, Learner]
    reference: Reference

    @property
    def threshold(self) -> float | None:
        return self.decision.threshold if isinstance(self.decision, Threshold) else None

    def probabilities(self, codes: Codes) -> Floats:
        """Returns (n_rows, n_classes)."""
        return self.blend({name: learner.score(codes) for name, learner in self.learners.items()})

    def lost_features(self, n_missing: Ints, n_rows: int) -> list[str]:
        """Those of which none of the rows has a known value, though most training rows did. n_missing: by feature."""
        is_lost = (n_missing == n_rows) & (self.reference.shares[:, MISSING] < 0.5) & (n_rows >= _FEWEST_ROWS_TO_TELL)
        lost = [self.encoding.public_names[feature] for feature in np.flatnonzero(is_lost)]
        return [name for name in lost if name not in self.encoding.history_names]  # Those are no fault of the rows'.

    def save(self, folder: Location, provenance: Provenance) -> None:
        """Into a new folder."""
        for name, learner in self.learners.items():
            learner.save(folder / name)
        (folder / _REFERENCE).write_array(self.reference.shares)
        state = self.state.copied(folder / _STATE)
        (folder / _DESCRIPTION).write_json(replace(self, state=state), Description, root=folder)
        arrays = [f"{name}/{key}.npy" for name, learner in self.learners.items() for key in learner.arrays()]
        arrays += [f"{_STATE}/{part.file.name}" for part in state.parts]
        checksums = {name: (folder / name).checksum() for name in (_DESCRIPTION, *arrays, _REFERENCE)}
        (folder / MANIFEST).write_json(_Manifest(format=FORMAT, sha256=checksums))
        (folder / _PROVENANCE).write_json(provenance)

    @classmethod
    def load(cls, folder: Location) -> Self:
        if _check_files(folder).format == FORMAT:
            described = _read_description(folder)
        else:
            saved = (folder / _DESCRIPTION).read_json(dict)
            saved["encoding"] = encoding_of_format_1(saved["features"])
            described = adapter(Description).validate_python(saved | {"vocabularies": {}, "state": {}})
        learners = {name: LEARNERS.load(name).load(folder / name) for name in described.blend.slopes}
        return cls(**vars(described), learners=learners, reference=Reference((folder / _REFERENCE).read_array()))


def _read_description(folder: Location) -> Description:
    try:
        return (folder / _DESCRIPTION).read_json(Description, root=folder)
    except ValidationError as error:
        cause = error.errors()[0].get("ctx", {}).get("error")  # As when a transformer of the user's is not installed.
        raise cause if isinstance(cause, InputError) else _damaged(folder / _DESCRIPTION) from None


def type_of_format_1(kind: str, day_first: bool | None) -> ColumnType:
    """There, every time with an offset was moved to UTC."""
    types: dict[str, ColumnType] = {"numeric": Number(), "nominal": Category(), "text": Text()}
    return types.get(kind, Datetime(day_first, UTC))


def encoding_of_format_1(features: list[Any]) -> Encoding:
    """There, each feature from a date or a text carried its own `view` of the column."""
    viewed, types = defaultdict(list), dict[str, ColumnType]()
    for feature in features:
        if "view" in feature:
            viewed[feature["view"]["column"]].append({"name": feature["name"], **feature["view"]})
        else:
            types[feature["name"]] = type_of_format_1("numeric" if "edges" in feature else "nominal", None)
    derived = []
    for column, views in viewed.items():
        words = [view["word"] for view in views if view["word"]]
        method = "text" if views[0]["part"] in ("length", "word") else "dates"
        types[column] = type_of_format_1(method, views[0]["day_first"])
        fitted = {"column": column, "words": words}
        names = [view["name"] for view in views]
        derived.append({"method": method, "columns": [column], "names": names, "fitted": fitted})
    return adapter(Encoding).validate_python({"features": features, "derived": derived, "types": types})


def _damaged(file: Location) -> InputError:
    return InputError(f"{file} is missing or damaged. Copy the model again, or train it again.")


def _check_files(folder: Location) -> _Manifest:
    try:
        manifest = (folder / MANIFEST).read_versioned(_Manifest, FORMAT)
    except ValidationError, FileNotFoundError:
        raise _damaged(folder / MANIFEST) from None
    for name, checksum in {_DESCRIPTION: "", **manifest.sha256}.items():
        if not (folder / name).exists() or (folder / name).checksum() != checksum:
            raise _damaged(folder / name)
    return manifest


def files_of(folder: Location) -> list[str]:
    """A sound model's own files, without any that the user keeps among them."""
    return [name for name in (*_check_files(folder).sha256, _PROVENANCE, MANIFEST) if (folder / name).exists()]


def copy_model(folder: Location, target: Location) -> None:
    """If the model is replaced meanwhile, the copy is of the new one, and never of some of each."""
    while True:
        before = (folder / MANIFEST).stamp()
        try:
            with target.create_folder() as temporary:
                for name in files_of(folder):
                    (folder / name).copy(temporary / name)
        except InputError, FileNotFoundError:
            if (folder / MANIFEST).stamp() == before:
                raise
        if (folder / MANIFEST).stamp() == before:
            return
