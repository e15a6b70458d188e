"""A run folder: the recipe, a folder per step, and the marks that say which steps are done."""

import hashlib
import json
import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from rarebird import __version__
from rarebird.errors import InputError, newer_format
from rarebird.recipe import Recipe, parse_recipe
from rarebird.stages.plan import SHARED_STAGES, STAGES, Step
from rarebird.storage.addresses import needs_spark
from rarebird.storage.discovery import find_files
from rarebird.storage.location import Location

FORMAT = 1
RECIPE_FILE, _RUN_FILE, _MARK_FILE = "recipe.yaml", "run.json", "done.json"
OUTCOME_FILE = "promotion.json"
_CHOICES_FILE = "choices.json"


@dataclass(frozen=True)
class Mark:
    signature: str
    seconds: float
    megabytes: float  # The most memory that the process and its children held.
    notes: list[str] = field(default_factory=list)  # What the user should know about the step.


def _input_stamps(recipe: Recipe) -> dict[str, str]:
    if not recipe.data.path:
        raise InputError("The run has no table. Give DATA, or set data.path in the recipe.")
    stamps = dict[str, str]()
    for path in filter(None, (recipe.data.path, recipe.data.test, *recipe.gate.suites)):
        # Nothing tells whether a database has changed, so it is read anew each time.
        stamps |= (
            {path: uuid.uuid4().hex} if needs_spark(path) else {file.path: file.stamp() for file in find_files(path)}
        )
    return stamps


def new_folder(name: str) -> str:
    return f"runs/{name}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]


def _check_format(folder: Location) -> None:
    if (folder / _RUN_FILE).exists() and (found := (folder / _RUN_FILE).read_json()["format"]) > FORMAT:
        raise newer_format(folder, found, FORMAT)


@dataclass(frozen=True)
class Run:
    folder: Location
    recipe: Recipe
    fold: int | None = None
    inner_fold: int | None = None  # The fold of the training rows that is held out for validation.
    parent: "Run | None" = None  # The run of which this is a fold of either kind.

    @classmethod
    def create(cls, folder: Location, recipe: Recipe) -> Self:
        """Start a run, or take up an earlier one in the same folder with this recipe."""
        run = cls(folder, recipe)
        run.pin_inputs()
        return run.with_recipe(recipe, [])

    def with_recipe(self, recipe: Recipe, choices: list[str]) -> Self:
        """choices: what was chosen for the user, and why."""
        (self.folder / _CHOICES_FILE).write_json(choices)
        (self.folder / RECIPE_FILE).write_text(recipe.to_yaml())
        return replace(self, recipe=recipe)

    @property
    def choices(self) -> list[str]:
        choices: list[str] = (self.folder / _CHOICES_FILE).read_json()
        return choices

    @staticmethod
    def check_place(folder: Location, recipe: Recipe) -> None:
        """Refuse a folder where a run would replace, or be read as, something of the user's."""
        _input_stamps(recipe)
        Run.check_folder(folder)
        for path in filter(None, (recipe.data.path, recipe.data.test)):
            if f"{folder}/".startswith(f"{path}/") or path.startswith(f"{folder / 'stages'}/"):
                raise InputError(f"The run folder {folder} and the data {path} overlap. Choose another --out.")

    @staticmethod
    def check_folder(folder: Location) -> None:
        holds_other = any(not child.is_hidden for child in folder.children())
        if (holds_other and not Run.exists(folder)) or (folder.exists() and not folder.is_folder()):
            raise InputError(f"{folder} holds something other than a run. Choose a new or empty folder.")
        _check_format(folder)

    @staticmethod
    def exists(folder: Location) -> bool:
        return (folder / _RUN_FILE).exists()

    @staticmethod
    def started(folder: Location) -> float | None:
        """In seconds since 1970, if it is a run."""
        written = (folder / _RUN_FILE).info().mtime_ns if folder.is_folder() else None
        return written and written / 1e9

    @staticmethod
    def remove(folder: Location) -> None:
        """It is known as a run until the rest has gone, so removing it can be taken up after a fault."""
        for child in folder.children():
            if child.name not in (_RUN_FILE, OUTCOME_FILE):
                child.remove()
        folder.remove()

    @classmethod
    def open(cls, folder: Location) -> Self:
        file = folder / RECIPE_FILE
        if not (cls.exists(folder) and file.exists()):
            raise InputError(f"{folder} is not a run folder. `rarebird run` or a DAG makes one.")
        _check_format(folder)
        return cls(folder, parse_recipe(file.read_bytes(), Path(file.path)))

    def pin_inputs(self) -> None:
        """Record the input files as they are now. Later stages go by this record, whatever arrives."""
        (self.folder / _RUN_FILE).write_json({"format": FORMAT, "inputs": _input_stamps(self.recipe)})

    def for_fold(self, fold: int) -> "Run":
        """A run of its own that shares this one's ingest and gate."""
        return Run(self.place("crossvalidate") / str(fold), self.recipe, fold, None, self)

    def for_inner_fold(self, fold: int) -> "Run":
        return Run(self.place("predict") / str(fold), self.recipe, self.fold, fold, self)

    @property
    def root(self) -> "Run":
        return self.parent.root if self.parent else self

    def place(self, step: str) -> Location:
        return (self.root if step in SHARED_STAGES else self).folder / "stages" / step

    @property
    def spark_log(self) -> Path:
        return self.folder.local_stand_in / "spark.log"

    def signature(self, step: Step) -> str:
        basis = [__version__, (self.root.folder / _RUN_FILE).read_json(), step.settings(self.recipe)]
        return hashlib.sha256(json.dumps(basis, sort_keys=True).encode()).hexdigest()

    def mark(self, step: Step) -> Mark | None:
        """None unless the step has finished with the present inputs and settings."""
        file = self.place(step.name) / _MARK_FILE
        if not file.exists():
            return None
        mark = Mark(**file.read_json())
        is_whole = self.parent or all((self.folder / name).exists() for name in STAGES[step.stage].publishes)
        return mark if is_whole and mark.signature == self.signature(step) else None

    def clear(self, step: Step) -> None:
        (self.place(step.name) / _MARK_FILE).remove()  # First, in case the rest is cut short.
        self.place(step.name).remove()

    def set_mark(self, step: Step, mark: Mark) -> None:
        (self.place(step.name) / _MARK_FILE).write_json(vars(mark))
