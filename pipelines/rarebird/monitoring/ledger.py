"""The record of which files have been scored."""

import hashlib
from dataclasses import dataclass, field

from rarebird.evaluation.metrics import Scores
from rarebird.io import Location, Omittable

FORMAT = 1


@dataclass(frozen=True)
class Times:
    """Roughly when a file's events happened."""

    first: float
    middle: float
    last: float


@dataclass
class Batch:
    """One file with one content, and what came of scoring it."""

    name: str
    file: str
    stamp: str
    version: str  # Of the model.
    time: str
    refusal: str | None = None
    output: str | None = None
    rows: int = 0
    alerts: int = 0
    notes: list[str] = field(default_factory=list)  # About what could not be read as in training.
    psi: dict[str, float] = field(default_factory=dict)  # By feature.
    score_psi: float | None = None
    drifted: list[str] = field(default_factory=list)  # Features.
    score_drifted: bool = False
    is_announced: bool = False
    labels_stamp: str | None = None
    quality: Scores | None = None
    times: Omittable[Times] = None  # Once a champion with history features has read it.
    format: int = FORMAT

    @property
    def has_drift(self) -> bool:
        return bool(self.drifted) or self.score_drifted


def batch_name(file: Location) -> str:
    """A file that is only touched keeps its name, and one that is overwritten gets a new one."""
    return hashlib.sha256(f"{file.path}\n{file.checksum()}".encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Ledger:
    """A JSON file for each batch."""

    folder: Location

    def batches(self) -> list[Batch]:
        """The oldest first."""
        files = [file for file in (self.folder / "batches").children() if not file.is_hidden]
        batches = (file.read_versioned(Batch, FORMAT) for file in files)
        return sorted(batches, key=lambda batch: (batch.time, batch.file))

    def copy_of(self, name: str) -> Location:
        """The folder for a batch's file, while that is history."""
        return self.folder / "recent" / name

    def copies(self) -> list[Location]:
        return (self.folder / "recent").children()

    def record(self, batch: Batch) -> None:
        (self.folder / "batches" / f"{batch.name}.json").write_json(batch)
