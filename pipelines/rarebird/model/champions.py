"""A store of models: a copy of each that has been champion, and the history that says which one is now."""

import getpass
import hashlib
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from rarebird.errors import InputError, newer_format, suggestion
from rarebird.model.folder import MANIFEST, Model
from rarebird.storage.lease import lease
from rarebird.storage.location import Location

FORMAT = 1
_KEPT_FROM_THE_RUN = ("report.html", "metrics.json", "suite.json")


@dataclass(frozen=True)
class Event:
    action: Literal["promote", "rollback"]
    version: str  # The champion from then on.
    reason: str
    run: str | None = None
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    user: str = field(default_factory=getpass.getuser)
    format: int = FORMAT


def version_of(model: Location) -> str:
    """From the checksums, so that the same model is the same version."""
    return hashlib.sha256((model / MANIFEST).read_bytes()).hexdigest()[:12]


def succession(history: list[Event]) -> list[str]:
    """The champions that have not been rolled back, the present one last."""
    versions: list[str] = []
    for event in history:
        if event.action == "rollback":
            while versions and versions.pop() != event.version:
                pass
        versions.append(event.version)
    return versions


@dataclass(frozen=True)
class Champions:
    """Nothing in the store is ever changed or removed. A switch is one new file, which appears whole or not at all."""

    folder: Location

    def history(self) -> list[Event]:
        return [self._read_event(file) for file in (self.folder / "history").children() if not file.is_hidden]

    @staticmethod
    def _read_event(file: Location) -> Event:
        try:
            saved: dict[str, Any] = file.read_json()
            if saved["format"] <= FORMAT:
                return Event(**saved)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{file} is damaged, so the champion is not known. Restore it from a backup.") from None
        raise newer_format(file, saved["format"], FORMAT)

    def place(self, version: str) -> Location:
        return self.folder / "versions" / version

    def champion(self) -> Location | None:
        history = self.history()
        return self.place(history[-1].version) / "model" if history else None

    def keep(self, model: Location) -> str:
        """Copy a model in, with the report of its run. Returns its version."""
        Model.load(model)
        place = self.place(version := version_of(model))
        if version not in (event.version for event in self.history()):
            for name in _KEPT_FROM_THE_RUN if (model.parent / "run.json").exists() else ():
                if (model.parent / name).exists():
                    (model.parent / name).copy(place / name)
            model.copy(place / "model")
        return version

    def switch(self, event: Event, history: list[Event]) -> bool:
        """Record the event, unless the history has moved on from the one that it was decided on."""
        Model.load(self.place(event.version) / "model")
        with lease(self.folder / "claims"):
            if len(self.history()) != len(history):
                return False
            (self.folder / "history" / f"{len(history) + 1:06}-{event.version}.json").write_json(asdict(event))
            return True

    def promote(self, model: Location, reason: str) -> str:
        """With no comparison."""
        event = Event("promote", self.keep(model), reason, model.parent.path)
        while succession(history := self.history())[-1:] != [event.version] and not self.switch(event, history):
            pass
        return event.version

    def roll_back(self, version: str | None, reason: str) -> str:
        """To that version, or to the champion before the present one."""
        history = self.history()
        known, line = dict.fromkeys(event.version for event in history), succession(history)
        if version is None and len(line) < 2:
            raise InputError(f"{self.folder} has no earlier champion to go back to.")
        if version is not None and version not in known:
            raise InputError(f'"{version}" has never been champion in {self.folder}. {suggestion(version, known)}')
        event = Event("rollback", version or line[-2], reason)
        if not self.switch(event, history):
            raise InputError("The champion changed meanwhile. See `rarebird models list`, and try again.")
        return event.version


def find_model(path: str) -> Location:
    """`path` is a model folder, a run folder that holds one, or a store, which gives its champion."""
    place = Location.of(path)
    for folder in (place, place / "model"):
        if (folder / MANIFEST).exists():
            return folder
    if champion := Champions(place).champion():
        return champion
    raise InputError(f"There is no model at {path}. Give the folder of a finished run, of a model, or of champions.")
