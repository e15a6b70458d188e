"""A run folder: the recipe, a folder per step, and the markers that say which steps are done."""

import contextlib
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError

from rarebird import __version__
from rarebird.config.addresses import needs_spark
from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.config.section import as_list
from rarebird.errors import InputError
from rarebird.io import Location, Record, Versioned
from rarebird.io.discovery import find_files
from rarebird.io.ownership import check_outside_working_files, publish
from rarebird.pipeline.backup import Backup
from rarebird.pipeline.graph import Signatures, Step
from rarebird.recipe import parse_recipe

FORMAT = 2
RECIPE_FILE, RUN_FILE, MARKER_FILE, RESULT_FILE = "recipe.yaml", "run.json", "done.json", "result.json"
OUTCOME_FILE = "promotion.json"
CHOICES_FILE = "choices.json"


class CompletionMarker(Record):
    """Written last, when a step is done."""

    signature: str
    seconds: float
    megabytes: float  # The most memory that the process and its children held.
    notes: list[str]
    finished: datetime = Field(default_factory=lambda: datetime.now(UTC))


class _AnyRunFile(Versioned, extra="forbid"):
    """What `run.json` holds in every format so far. Other tools use that name too."""

    version: str = ""
    inputs: dict[str, object]


class Pinned(Record):
    """`run.json`: what the run was started with. Later stages go by this, whatever arrives or is installed."""

    format: int = FORMAT
    version: str = __version__
    inputs: dict[str, dict[str, str]]  # By setting, a stamp for each file.

    @classmethod
    def now(cls, recipe: Recipe) -> Self:
        if not recipe.data.path:
            raise InputError("The run has no table. Give DATA, or set data.path in the recipe.")
        paths = {"data.path": recipe.data.path, "data.test": recipe.data.test, "gate.suites": recipe.gate.suites}
        return cls(inputs={key: dict(chain.from_iterable(map(_stamps, as_list(paths[key])))) for key in paths})

    @classmethod
    def record(cls, folder: Location, recipe: Recipe) -> Self:
        (folder / RUN_FILE).write_json(pinned := cls.now(recipe))
        return pinned


def _stamps(path: str) -> list[tuple[str, str]]:
    # Nothing tells whether a database has changed, so it is read anew each time.
    return [(path, uuid.uuid4().hex)] if needs_spark(path) else [(file.path, file.stamp()) for file in find_files(path)]


def new_folder(name: str) -> str:
    return f"runs/{name}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]


def step_folder(run_folder: Location, step: Step) -> Location:
    return run_folder / "stages" / step.name


def spark_log(folder: Location) -> Path:
    return folder.local_stand_in / "spark.log"


def is_run(folder: Location) -> bool:
    """Whether rarebird made the folder, in a format that it knows."""
    try:
        return (folder / RUN_FILE).exists() and (folder / RUN_FILE).read_json(_AnyRunFile).format <= FORMAT
    except ValidationError:
        return False


def _refuse_newer(folder: Location) -> None:
    with contextlib.suppress(ValidationError):
        if (folder / RUN_FILE).exists():
            (folder / RUN_FILE).read_versioned(Versioned, FORMAT)


def check_folder(folder: Location) -> None:
    check_outside_working_files(folder)
    _refuse_newer(folder)
    if is_run(folder):
        return
    if any(not child.is_hidden for child in folder.children()) or (folder.exists() and not folder.is_folder()):
        raise InputError(f"{folder} holds something other than a run. Choose a new or empty folder.")


def check_place(folder: Location, recipe: Recipe) -> None:
    """Refuse a folder where a run would replace, or be read as, something of the user's."""
    Pinned.now(recipe)
    check_folder(folder)
    for path in filter(None, (recipe.data.path, recipe.data.test)):
        if f"{folder}/".startswith(f"{path}/") or path.startswith(f"{folder / 'stages'}/"):
            raise InputError(f"The run folder {folder} and the data {path} overlap. Choose another --out.")


def read_recipe(folder: Location) -> Recipe:
    _refuse_newer(folder)
    file = folder / RECIPE_FILE
    if not (is_run(folder) and file.exists()):
        raise InputError(f"{folder} is not a run folder. `rarebird run` or a DAG makes one.")
    recipe = parse_recipe(file.read_bytes(), Path(file.path))
    # A run's recipe has every section, but for one that was trained in format 1, when no feature was built.
    return recipe if "features" in recipe.model_fields_set else recipe.changed({"features.method": NONE})


@dataclass(frozen=True)
class Run:
    """A folder with the recipe and the inputs that its steps must match to count as done."""

    folder: Location
    recipe: Recipe
    pinned: Pinned
    choices: list[str]  # What `auto` chose, and why.

    @classmethod
    def create(cls, folder: Location, recipe: Recipe) -> Self:
        """Start a run, or take up an earlier one in the same folder with this recipe."""
        Backup(folder).begin_rerun()
        return cls(folder, recipe, Pinned.record(folder, recipe), []).saved()

    @classmethod
    def read(cls, folder: Location, pinned: Pinned | None = None) -> Self:
        recipe, choices = read_recipe(folder), (folder / CHOICES_FILE).read_json(list[str])
        return cls(folder, recipe, pinned or (folder / RUN_FILE).read_json(Pinned), choices)

    def write_settings(self, outbox: Location) -> None:
        (outbox / CHOICES_FILE).write_json(self.choices)
        (outbox / RECIPE_FILE).write_text(self.recipe.to_yaml())

    def saved(self) -> Self:
        with (self.folder / "outbox").temporary() as outbox:
            self.write_settings(outbox)
            self.publish(outbox)
        return self

    def publish(self, outbox: Location, withdrawn: Iterable[str] = ()) -> list[str]:
        """A file that the run also reads, as it may its own suite, stays as it is."""
        for file in outbox.children():
            if any((self.folder / file.name).path in stamps for stamps in self.pinned.inputs.values()):
                file.remove()
        return publish(outbox, self.folder, withdrawn)

    @cached_property
    def signatures(self) -> Signatures:
        return Signatures(self.recipe, {"version": self.pinned.version, "history": self.choices, **self.pinned.inputs})

    def marker(self, step: Step) -> CompletionMarker | None:
        """None unless the step has finished with the present inputs and settings, and what it published is there."""
        file = step_folder(self.folder, step) / MARKER_FILE
        if not all(place.exists() for place in (file, *(self.folder / name for name in step.stage.publishes.split()))):
            return None
        marker = file.read_json(CompletionMarker)
        return marker if marker.signature == self.signatures.of(step) else None

    def clear(self, step: Step) -> None:
        Backup(self.folder).keep(step_folder(self.folder, step))
        (step_folder(self.folder, step) / MARKER_FILE).remove()  # First, in case the rest is cut short.
        step_folder(self.folder, step).remove()

    def finish(self, step: Step, result: object, kind: Any, marker: CompletionMarker) -> None:
        (step_folder(self.folder, step) / RESULT_FILE).write_json(result, kind, self.folder)
        (step_folder(self.folder, step) / MARKER_FILE).write_json(marker)

    def result(self, step: Step, kind: Any) -> Any:
        return (step_folder(self.folder, step) / RESULT_FILE).read_json(kind, self.folder)
