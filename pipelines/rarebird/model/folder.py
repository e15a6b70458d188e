"""A model is a folder of JSON and NumPy arrays. Nothing in it is executed when it is loaded."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any, Self

from rarebird.arrays import Codes, Floats
from rarebird.errors import InputError
from rarebird.methods import registry
from rarebird.methods.classes import Classes
from rarebird.methods.decision import Decision, decision_from_json
from rarebird.methods.encoding import Encoding
from rarebird.methods.learners.base import Learner
from rarebird.storage.location import Location, array_from_bytes

FORMAT = 1
_MANIFEST, _DESCRIPTION, _PROVENANCE = "manifest.json", "model.json", "provenance.json"


def save_learner(learner: Learner, folder: Location) -> None:
    for name, array in learner.arrays().items():
        (folder / f"{name}.npy").write_array(array)


def load_learner(name: str, folder: Location) -> Learner:
    files = [file for file in folder.children() if file.name.endswith(".npy")]
    return _build_learner(name, {file.name: file.read_bytes() for file in files})


def _build_learner(name: str, files: dict[str, bytes]) -> Learner:
    arrays = {file.removesuffix(".npy"): array_from_bytes(content) for file, content in files.items()}
    learner: Learner = registry.load(registry.LEARNERS, name)(**arrays)
    return learner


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
    learner_name: str
    learner: Learner
    decision: Decision

    def probabilities(self, codes: Codes) -> Floats:
        """Returns (n_rows, n_classes)."""
        return self.decision.calibration(self.learner.score(codes))

    def save(self, folder: Location, provenance: dict[str, Any]) -> None:
        with folder.create_folder() as draft:
            save_learner(self.learner, draft / self.learner_name)
            (draft / _DESCRIPTION).write_json(
                {
                    "classes": asdict(self.classes),
                    "learner": self.learner_name,
                    "decision": asdict(self.decision),
                    "missing": self.missing,
                    "decimal": self.decimal,
                    "n_unnamed_columns": self.n_unnamed_columns,
                    "features": self.encoding.to_json(),
                }
            )
            names = [_DESCRIPTION, *(f"{self.learner_name}/{name}.npy" for name in self.learner.arrays())]
            checksums = {name: _checksum((draft / name).read_bytes()) for name in names}
            (draft / _MANIFEST).write_json({"format": FORMAT, "sha256": checksums})
            (draft / _PROVENANCE).write_json(provenance)

    @classmethod
    def load(cls, folder: Location) -> Self:
        files = _read_checked(folder)
        described = json.loads(files.pop(_DESCRIPTION))
        name = described["learner"]
        return cls(
            classes=Classes(**described["classes"]),
            encoding=Encoding.from_json(described["features"]),
            missing=tuple(described["missing"]),
            decimal=described["decimal"],
            n_unnamed_columns=described["n_unnamed_columns"],
            learner_name=name,
            learner=_build_learner(name, {file.split("/")[-1]: content for file, content in files.items()}),
            decision=decision_from_json(described["decision"]),
        )


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_checked(folder: Location) -> dict[str, bytes]:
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
    files = {name: (folder / name).read_bytes() if (folder / name).exists() else b"" for name in checksums}
    for name, content in files.items():
        if _checksum(content) != checksums[name]:
            raise damaged(name)
    return files
