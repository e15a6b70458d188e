"""A model is a folder of JSON and NumPy arrays. Nothing in it is executed when it is loaded."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from rarebird.arrays import Codes, Floats
from rarebird.errors import InputError, newer_format
from rarebird.methods import registry
from rarebird.methods.blend import Blend
from rarebird.methods.classes import Classes
from rarebird.methods.decision import Decision, decision_from_json
from rarebird.methods.encoding import Encoding
from rarebird.methods.learners.base import Learner
from rarebird.methods.reference import Reference
from rarebird.storage.location import Location

FORMAT = 1
MANIFEST, _DESCRIPTION, _PROVENANCE = "manifest.json", "model.json", "provenance.json"
_REFERENCE = "reference/shares.npy"


def save_learner(learner: Learner, folder: Location) -> None:
    for name, array in learner.arrays().items():
        (folder / f"{name}.npy").write_array(array)


def load_learner(name: str, folder: Location) -> Learner:
    kind = registry.load(registry.LEARNERS, name)
    learner: Learner = kind(*((folder / f"{field.name}.npy").read_array() for field in fields(kind)))
    return learner


def load_provenance(folder: Location) -> dict[str, Any]:
    try:
        provenance: dict[str, Any] = (folder / _PROVENANCE).read_json()
    except (ValueError, FileNotFoundError):
        raise _damaged(folder / _PROVENANCE) from None
    return provenance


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
        with folder.create_folder() as draft:
            for name, learner in self.learners.items():
                save_learner(learner, draft / name)
            (draft / _REFERENCE).write_array(self.reference.shares)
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
            arrays = [f"{name}/{key}.npy" for name, learner in self.learners.items() for key in learner.arrays()]
            checksums = {name: (draft / name).checksum() for name in (_DESCRIPTION, *arrays, _REFERENCE)}
            (draft / MANIFEST).write_json({"format": FORMAT, "sha256": checksums})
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
            reference=Reference((folder / _REFERENCE).read_array()),
        )


def _damaged(file: Location) -> InputError:
    return InputError(f"{file} is missing or damaged. Copy the model again, or train it again.")


def _check_files(folder: Location) -> None:
    try:
        manifest = (folder / MANIFEST).read_json()
        is_newer = manifest["format"] > FORMAT
        checksums = {} if is_newer else {_DESCRIPTION: None, **manifest["sha256"]}
    except (ValueError, KeyError, TypeError, FileNotFoundError):
        raise _damaged(folder / MANIFEST) from None
    if is_newer:
        raise newer_format(folder, manifest["format"], FORMAT)
    for name, checksum in checksums.items():
        if not (folder / name).exists() or (folder / name).checksum() != checksum:
            raise _damaged(folder / name)
