"""A model is a folder of JSON and NumPy arrays. Nothing in it is executed when it is loaded."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from rarebird.arrays import Codes, Floats
from rarebird.errors import InputError
from rarebird.methods import registry
from rarebird.methods.blend import Blend
from rarebird.methods.classes import Classes
from rarebird.methods.decision import Decision, decision_from_json
from rarebird.methods.encoding import Encoding
from rarebird.methods.learners.base import Learner
from rarebird.methods.reference import Reference
from rarebird.storage.location import Location

FORMAT = 1
_MANIFEST, _DESCRIPTION, _PROVENANCE = "manifest.json", "model.json", "provenance.json"
_REFERENCE = "reference"


def _save_arrays(holder: Learner | Reference, folder: Location) -> None:
    for field in fields(holder):
        (folder / f"{field.name}.npy").write_array(getattr(holder, field.name))


def _load_arrays(kind: Any, folder: Location) -> Any:
    return kind(*((folder / f"{field.name}.npy").read_array() for field in fields(kind)))


def save_learner(learner: Learner, folder: Location) -> None:
    _save_arrays(learner, folder)


def load_learner(name: str, folder: Location) -> Learner:
    return _load_arrays(registry.load(registry.LEARNERS, name), folder)


def find_model(path: str) -> Location:
    """`path` is a model folder, or a run folder that holds one."""
    for folder in (Location.of(path), Location.of(path) / "model"):
        if (folder / _MANIFEST).exists():
            return folder
    raise InputError(f"There is no model at {path}. Give the folder of a finished run, or its model folder.")


@dataclass(frozen=True)
class Model:
    classes: Classes
    encoding: Encoding
    missing: tuple[str, ...]  # The recipe's own spellings of a missing value.
    decimal: str  # The training files' decimal mark.
    n_unnamed_columns: int | None  # The training table's width, if it had no header.
    learners: Mapping[str, Learner]
    blend: Blend
    decision: Decision
    reference: Reference

    def probabilities(self, codes: Codes) -> Floats:
        """Returns (n_rows, n_classes)."""
        return self.blend({name: learner.score(codes) for name, learner in self.learners.items()})

    def save(self, folder: Location, provenance: dict[str, Any]) -> None:
        holders: dict[str, Learner | Reference] = {**self.learners, _REFERENCE: self.reference}
        with folder.create_folder() as draft:
            for name, holder in holders.items():
                _save_arrays(holder, draft / name)
            (draft / _DESCRIPTION).write_json(
                {
                    "classes": asdict(self.classes),
                    "blend": asdict(self.blend),
                    "decision": vars(self.decision),
                    "missing": self.missing,
                    "decimal": self.decimal,
                    "n_unnamed_columns": self.n_unnamed_columns,
                    "features": self.encoding.to_json(),
                }
            )
            arrays = [f"{name}/{field.name}.npy" for name, holder in holders.items() for field in fields(holder)]
            checksums = {name: _checksum(draft / name) for name in (_DESCRIPTION, *arrays)}
            (draft / _MANIFEST).write_json({"format": FORMAT, "sha256": checksums})
            (draft / _PROVENANCE).write_json(provenance)

    @classmethod
    def load(cls, folder: Location) -> Self:
        _check_files(folder)
        described = (folder / _DESCRIPTION).read_json()
        blend = Blend(**described["blend"])
        return cls(
            classes=Classes(**described["classes"]),
            encoding=Encoding.from_json(described["features"]),
            missing=tuple(described["missing"]),
            decimal=described["decimal"],
            n_unnamed_columns=described["n_unnamed_columns"],
            learners={name: load_learner(name, folder / name) for name in blend.slopes},
            blend=blend,
            decision=decision_from_json(described["decision"]),
            reference=_load_arrays(Reference, folder / _REFERENCE),
        )


def _checksum(file: Location) -> str:
    with file.open() as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def _check_files(folder: Location) -> None:
    def damaged(name: str) -> InputError:
        return InputError(f"{folder / name} is missing or damaged. Copy the model again, or train it again.")

    try:
        manifest = (folder / _MANIFEST).read_json()
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{folder} is a model of format {manifest['format']}, but this rarebird reads up to "
                f"format {FORMAT}. Upgrade rarebird."
            )
        checksums = {_DESCRIPTION: None, **manifest["sha256"]}
    except (ValueError, KeyError, TypeError):
        raise damaged(_MANIFEST) from None
    for name, checksum in checksums.items():
        if not (folder / name).exists() or _checksum(folder / name) != checksum:
            raise damaged(name)
