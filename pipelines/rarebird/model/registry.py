"""The model registry: a copy of each that has been champion, and the history that says which one is now."""

import getpass
import hashlib
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import ValidationError

from rarebird.config.recipe import Recipe
from rarebird.errors import InputError, suggestion
from rarebird.io import Location
from rarebird.io.conditional import write_if_absent
from rarebird.io.records import as_json
from rarebird.model.folder import MANIFEST, Model, copy_model

FORMAT = 1
BACKTEST = "backtest"
_KEPT_FROM_THE_RUN = ("report.html", "metrics.json", "suite.json")
_ENTRY = re.compile(r"\d{6}(-\w+)?\.json")  # Earlier releases put the version after the number.


@dataclass(frozen=True)
class Event:
    """A switch of the champion."""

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


def lineage(history: list[Event]) -> list[str]:
    """The champions that have not been rolled back, the present one last."""
    versions: list[str] = []
    for event in history:
        if event.action == "rollback":
            while versions and versions.pop() != event.version:
                pass
        versions.append(event.version)
    return versions


def _move_in(new: Location, place: Location) -> None:
    """File by file, since another promotion of the same model may be at it too, or may have left some."""
    for child in new.children():
        (_move_in if child.is_folder() else Location.move)(child, place / child.name)


@dataclass(frozen=True)
class ModelRegistry:
    """Nothing in it is ever changed or removed. A switch is one new file, which appears whole or not at all."""

    folder: Location

    @classmethod
    def of(cls, recipe: Recipe, runs: Location) -> Self:
        """runs: the folder that holds the recipe's runs."""
        return cls(Location.of(recipe.promote.models) if recipe.promote.models else runs / "models")

    def _entries(self) -> list[Location]:
        return [file for file in (self.folder / "history").children() if _ENTRY.fullmatch(file.name)]

    def history(self) -> list[Event]:
        return list(map(self._read_event, self._entries()))

    @staticmethod
    def _read_event(file: Location) -> Event:
        try:
            return file.read_versioned(Event, FORMAT)
        except ValidationError:
            raise InputError(f"{file} is damaged, so the champion is not known. Restore it from a backup.") from None

    def place(self, version: str) -> Location:
        return self.folder / "versions" / version

    def champion(self) -> Location | None:
        history = self.history()
        return self.place(history[-1].version) / "model" if history else None

    def keep(self, model: Location, backtest: Location | None = None) -> str:
        """Copy a model in, with its run's report and any model that was tested in its place. Returns its version."""
        with (self.folder / "versions" / "new").temporary() as new:
            copy_model(model, new / "model")
            if backtest and backtest.exists():
                copy_model(backtest, new / BACKTEST)
            for name in _KEPT_FROM_THE_RUN if (model.parent / "run.json").exists() else ():
                if (model.parent / name).exists():
                    (model.parent / name).copy(new / name)
            version = version_of(new / "model")
            if version not in (event.version for event in self.history()):
                _move_in(new, self.place(version))
        return version

    def switch(self, event: Event, history: list[Event]) -> bool:
        """Record the event, unless the history has moved on from the one that it was decided on."""
        Model.load(self.place(event.version) / "model")
        if len(entries := self._entries()) != len(history):
            return False
        # All who decided on this history try for the same name, and the store lets one of them have it.
        number = int(entries[-1].name[:6]) + 1 if entries else 1
        return write_if_absent(self.folder / "history" / f"{number:06}.json", as_json(event))

    def promote(self, model: Location, reason: str) -> str:
        """With no comparison."""
        event = Event("promote", self.keep(model), reason, model.parent.path)
        while lineage(history := self.history())[-1:] != [event.version] and not self.switch(event, history):
            pass
        return event.version

    def roll_back(self, version: str | None, reason: str) -> str:
        """To that version, or to the champion before the present one."""
        history = self.history()
        known, earlier = dict.fromkeys(event.version for event in history), lineage(history)
        if version is None and len(earlier) < 2:
            raise InputError(f"{self.folder} has no earlier champion to go back to.")
        if version is not None and version not in known:
            raise InputError(f'"{version}" has never been champion in {self.folder}. {suggestion(version, known)}')
        event = Event("rollback", version or earlier[-2], reason)
        if not self.switch(event, history):
            raise InputError("The champion changed meanwhile. See `rarebird models list`, and try again.")
        return event.version


def find_model(path: str) -> Location:
    """`path` is a model folder, a run folder that holds one, or a registry, which gives its champion."""
    place = Location.of(path)
    for folder in (place, place / "model"):
        if (folder / MANIFEST).exists():
            return folder
    if champion := ModelRegistry(place).champion():
        return champion
    raise InputError(f"There is no model at {path}. Give the folder of a finished run, a model or a registry.")
