"""A whole recipe, and how its settings are checked."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, get_args, get_origin

import yaml
from pydantic import ValidationError, model_validator

from rarebird.config import training
from rarebird.config.addresses import is_remote
from rarebird.config.data import DataSettings, GateSettings, SplitSettings
from rarebird.config.methods import AUTO, LEARNERS, NONE, SAMPLERS
from rarebird.config.production import MlflowSettings, PromoteSettings, ScoreSettings, SparkSettings
from rarebird.config.section import MethodSection, Names, Positive, Section, setting
from rarebird.errors import InputError, suggestion

FORMAT = 1
_PATHS = {"data": ("path", "test"), "gate": ("suites",), "promote": ("models",), "score": ("path", "out", "labels")}


class Recipe(Section):
    """Every setting of a run."""

    format: int = setting(FORMAT, "The recipe format.", ge=1, le=FORMAT)
    name: str = setting("custom", "Names the DAG and the runs. By default the file's.", pattern=r"^[A-Za-z0-9][\w.-]*$")
    schedule: str | None = setting(None, "The DAG's schedule, as cron in UTC or a preset such as @daily.")
    assets: Names = setting((), "URIs of Airflow assets whose updates also start the DAG.")
    seed: int = setting(0, "Sets the split and every random choice.", ge=0)
    budget: Positive | None = setting(None, "Seconds for auto to plan for.")
    data: DataSettings = DataSettings()
    gate: GateSettings = GateSettings()
    split: SplitSettings = SplitSettings()
    features: training.FeatureSettings = training.FeatureSettings()
    select: training.SelectSettings = training.SelectSettings()
    encode: training.EncodeSettings = training.EncodeSettings()
    rebalance: training.RebalanceSettings = training.RebalanceSettings()
    train: training.TrainSettings = training.TrainSettings()
    decide: training.DecideSettings = training.DecideSettings()
    report: training.ReportSettings = training.ReportSettings()
    promote: PromoteSettings = PromoteSettings()
    score: ScoreSettings = ScoreSettings()
    mlflow: MlflowSettings = MlflowSettings()
    spark: SparkSettings = SparkSettings()

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if (self.data.window or self.data.since or self.data.until) and self.split.time == NONE:
            raise ValueError("has a window of data but no time. Name the column in split.time")
        if self.promote.method != NONE and (self.data.test or not self.split.test or not self.train.learners):
            needs = "a learner and test rows of the table's own: split.test, not data.test"
            raise ValueError(f"promotes, which needs {needs}")
        return self

    def changed(self, changes: Mapping[str, object], origin: str = "--set") -> Recipe:
        """Apply dotted keys, such as `select.keep`. Paths are taken from the working folder."""
        settings = self.model_dump()
        for key, value in changes.items():
            # Spark's own keys and columns' names may hold dots too.
            *sections, last = key.split(
                ".",
                2
                if key.startswith(("spark.conf.", "gate.", "data.types.", "data.formats.", "features.expressions."))
                else -1,
            )
            section = settings
            for name in sections:
                section = section.setdefault(name, {})
                if not isinstance(section, dict):
                    raise InputError(f"{origin}: {name} is a single setting, so {key} does not exist.")
            is_section = isinstance(value, dict) and isinstance(section.get(last), dict)
            section[last] = section[last] | value if is_section else value
        return checked(settings, origin, Path.cwd())

    @property
    def open_settings(self) -> list[str]:
        """Those that are left to `auto`."""
        is_open = {
            "select.method": self.select.method == AUTO,
            "rebalance.method": self.rebalance.method == AUTO,
            "train.learners": AUTO in self.train.learners,
            "split.inner_folds": self.split.inner_folds is None,
        }
        return [key for key in is_open if is_open[key]]

    @property
    def uses_spark_libraries(self) -> bool:
        if self.rebalance.method in SAMPLERS and SAMPLERS.load(self.rebalance.method).needs_spark:
            return True
        return any(LEARNERS.load(name).needs_spark(self.train.of(name)) for name in self.train.learners if name != AUTO)

    def with_implied(self) -> Recipe:
        """Fill in the defaults that follow from another section, since a method sees only its own."""
        implied: dict[str, object] = {}
        if self.rebalance.method == "prototypes":
            if self.rebalance.prototypes.balanced is None:
                implied["rebalance.prototypes.balanced"] = self.decide.goal != "accuracy"
            if self.train.knn.neighbours is None:
                implied["train.knn.neighbours"] = 1
        return self.changed(implied) if implied else self

    def to_dict(self) -> dict[str, Any]:
        """Every setting, with each method's defaults. That imports all methods, which `model_dump` does not."""
        settings = self.model_dump(mode="json")
        for name, section in self:
            if isinstance(section, MethodSection):
                settings[name] = section.complete().model_construct(**dict(section)).model_dump(mode="json")
        return settings

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.to_dict(), sort_keys=False, allow_unicode=True)

    def to_short_yaml(self) -> str:
        """Without the methods' defaults."""
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def _keys_at(location: Iterable[str | int]) -> list[str]:
    section: Any = Recipe
    for name in location:
        is_by_name = get_origin(section) is dict  # Then the name is the user's own.
        section = get_args(section)[1] if is_by_name else section.complete().model_fields[name].annotation
    return list(section.complete().model_fields)


def _explain(error: Any) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        return f"{key} is not a setting. {suggestion(str(error['loc'][-1]), _keys_at(error['loc'][:-1]))}"
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if key == "format":
        return f"the recipe has format {error['input']}, but this rarebird reads up to {FORMAT}. Upgrade rarebird."
    if error["type"] == "model_type":
        return f"{key or 'a recipe'} needs settings by name: {', '.join(_keys_at(error['loc']))}."
    value = error["input"]
    is_quotable = isinstance(value, str | int | float) and not is_remote(str(value))
    subject = f'{key} is "{value}", which' if is_quotable else key or "the recipe"
    return f"{subject} {re.sub(r'^(Value error,|Input|String) ', '', error['msg'])}."


def _from_folder(folder: Path, path: Any) -> Any:
    if isinstance(path, tuple):
        return tuple(_from_folder(folder, each) for each in path)
    return path if not path or is_remote(path) else os.path.abspath(folder / os.path.expanduser(path))


def checked(settings: object, origin: str, folder: Path) -> Recipe:
    try:
        recipe = Recipe.model_validate(settings)
    except ValidationError as errors:
        raise InputError("\n".join(f"{origin}: {_explain(error)}" for error in errors.errors())) from None
    sections = {}
    for name, keys in _PATHS.items():
        section = getattr(recipe, name)
        sections[name] = section.model_copy(update={key: _from_folder(folder, getattr(section, key)) for key in keys})
    return recipe.model_copy(update=sections)
