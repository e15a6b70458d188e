"""The record of which files have been scored. A batch is one file with one content."""

import hashlib
from dataclasses import asdict, dataclass, field
from typing import Any

from rarebird.errors import newer_format
from rarebird.storage.location import Location

FORMAT = 1


@dataclass
class Batch:
    name: str
    file: str
    stamp: str
    version: str  # Of the model.
    time: str
    refusal: str | None = None
    output: str | None = None
    rows: int = 0
    alerts: int = 0
    psi: dict[str, float] = field(default_factory=dict)  # By feature.
    score_psi: float | None = None
    drifted: list[str] = field(default_factory=list)  # Features.
    score_drifted: bool = False
    is_announced: bool = False
    labels_stamp: str | None = None
    quality: dict[str, Any] | None = None
    format: int = FORMAT

    @property
    def has_drift(self) -> bool:
        return bool(self.drifted) or self.score_drifted


def batch_name(file: Location) -> str:
    """A file that is only touched keeps its name, and one that is overwritten gets a new one."""
    return hashlib.sha256(f"{file.path}\n{file.checksum()}".encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Ledger:
    folder: Location

    def batches(self) -> list[Batch]:
        """The oldest first."""
        saved = {file: file.read_json() for file in (self.folder / "batches").children() if not file.is_hidden}
        for file, own in saved.items():
            if own["format"] > FORMAT:
                raise newer_format(file, own["format"], FORMAT)
        return sorted((Batch(**own) for own in saved.values()), key=lambda batch: (batch.time, batch.file))

    def record(self, batch: Batch) -> None:
        (self.folder / "batches" / f"{batch.name}.json").write_json(asdict(batch))
