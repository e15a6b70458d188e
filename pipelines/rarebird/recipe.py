"""A recipe: every setting of a run, read from YAML and checked before anything starts."""

import os
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from rarebird.errors import InputError, suggestion
from rarebird.methods.registry import AUTO, FROM_MLLIB, NONE
from rarebird.methods.settings import (
    Count,
    DecideSettings,
    Positive,
    RebalanceSettings,
    Section,
    SelectSettings,
    Share,
    TrainSettings,
    as_list,
)
from rarebird.storage.addresses import is_remote, needs_spark
from rarebird.storage.reading_options import ReadingOptions

FORMAT = 1
DEFAULT_RECIPE = "auto"
_BUILT_IN = resources.files("rarebird") / "recipes"
_PATHS = {"data": ("path", "test"), "gate": ("suites",), "promote": ("models",), "score": ("path", "out", "labels")}
_SECRET = re.compile(r"secret|passw|token|access[._]?key|account[._]?key|private[._]?key|://[^/]*@", re.IGNORECASE)
_CREDENTIALS = re.compile(r"//[^/]*@|:\w+/[^/@]+@|(secret|passw\w*|pwd|token|sig\w*|key)=", re.IGNORECASE)


def _without_credentials(path: str) -> str:
    if is_remote(path) and _CREDENTIALS.search(path.partition("#")[0]):
        raise ValueError("holds credentials, which would be saved with the run. Put them in the environment")
    return path


def _none_if_auto(value: object) -> object:
    return None if value == AUTO else value


def _days_or_word(value: object) -> object:
    if value in (None, "all", "interval"):
        return value
    if not re.fullmatch(r"\d+\.?\d*", str(value)) or not float(str(value)):
        raise ValueError("should be a number of days, all or interval")
    return float(str(value))


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
DataPath = Annotated[str, Field(min_length=1), AfterValidator(_without_credentials)]


class DataSettings(ReadingOptions, Section):
    path: DataPath | None = None
    test: DataPath | None = None
    label: str | None = None
    positive: str | None = None
    ignore: Names = ()
    always_keep: Names = ()
    nominal: Names = ()
    weight: str | None = None
    connections: Names = ()
    window: Annotated[float | Literal["all", "interval"] | None, BeforeValidator(_days_or_word)] = None
    since: datetime | None = None
    until: datetime | None = None

    @property
    def has_window(self) -> bool:
        return any((self.window, self.since, self.until))


class SplitSettings(Section):
    test: Annotated[float, Field(ge=0, le=0.9)] = 0.2
    validation: Annotated[float, Field(gt=0, le=0.9)] = 0.2
    inner_folds: Annotated[Annotated[int, Field(ge=1, le=20)] | None, BeforeValidator(_none_if_auto)] = None
    group: str | None = None
    time: str | None = None
    gap: Annotated[float, Field(ge=0)] = 0
    folds: Annotated[int, Field(ge=2, le=100)] | None = None

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.group and self.time:
            raise ValueError("has both a group and a time. Choose one")
        if self.gap and not self.time:
            raise ValueError("has a gap but no time. Name the column in split.time")
        if self.time and self.is_out_of_fold:
            raise ValueError("has inner_folds and a time, but folds would learn from the future. Leave them out")
        return self

    @property
    def is_out_of_fold(self) -> bool:
        return (self.inner_folds or 1) > 1


Check = Literal[
    "malformed",
    "unlabelled",
    "missing",
    "types",
    "ranges",
    "few_positives",
    "duplicates",
    "conflicts",
    "overlap",
    "suites",
]


class GateSettings(Section):
    min_rows: Count = 10
    min_class_rows: Count = 3
    few_positives: Count = 50
    max_malformed: Share = 0.01
    max_unlabelled: Share = 0.1
    max_missing: Share | None = None
    max_duplicates: Share = 0.2
    max_conflicts: Share = 0.05
    max_overlap: Share = 0
    types: dict[str, Literal["numeric", "nominal", "date", "text"]] = Field(default_factory=dict)
    ranges: dict[str, tuple[float | None, float | None]] = Field(default_factory=dict)
    suites: Names = ()
    actions: dict[Check, Literal["block", "warn"]] = Field(default_factory=dict)

    def blocks(self, check: Check) -> bool:
        only_warns = check in ("few_positives", "duplicates", "conflicts", "overlap")
        return self.actions.get(check, "warn" if only_warns else "block") == "block"


class EncodeSettings(Section):
    block_rows: Annotated[int, Field(ge=100)] = 250_000


class ReportSettings(Section):
    segments: Names = ()
    baseline: bool = True


class PromoteSettings(Section):
    method: Literal["none", "better"] = "none"
    models: DataPath | None = None
    metric: Literal["tpr_x_tnr", "g_mean", "accuracy", "f1", "average_precision", "roc_auc"] | None = None
    margin: Annotated[float, Field(ge=0)] = 0
    min_rare_rows: Count = 5
    keep_runs: Count | None = 30


class ScoreSettings(Section):
    path: DataPath | None = None
    out: DataPath | None = None
    schedule: str | None = None
    assets: Names = ()
    key: Names = ()
    keep: Names = ()
    reasons: Annotated[int, Field(ge=0, le=100)] = 0
    labels: DataPath | None = None
    max_psi: Positive = 0.25
    settle: Annotated[float, Field(ge=0, le=3600)] = 5

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if self.labels and not self.key:
            raise ValueError("has labels but no key to join them by. Name its columns in score.key")
        if any(map(needs_spark, filter(None, (self.path, self.labels)))):
            raise ValueError("takes files, since only they show what is new. Give a folder or a glob")
        return self


class MlflowSettings(Section):
    experiment: str | None = None
    uri: DataPath | None = None


class SparkSettings(Section):
    connection: str = "spark_default"
    conf: dict[str, str] = Field(default_factory=dict)

    @field_validator("conf")
    @classmethod
    def _holds_no_secret(cls, conf: dict[str, str]) -> dict[str, str]:
        for key, value in conf.items():
            if _SECRET.search(f"{key}={value}"):
                raise ValueError(
                    f"sets {key}, which looks secret. A recipe is saved with the run and passed to "
                    "spark-submit as arguments, so put that in spark-defaults.conf instead"
                )
        return conf


class Recipe(Section):
    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*$")] = "custom"
    schedule: str | None = None
    assets: Names = ()
    seed: Annotated[int, Field(ge=0)] = 0
    budget: Positive | None = None
    data: DataSettings = DataSettings()
    gate: GateSettings = GateSettings()
    split: SplitSettings = SplitSettings()
    select: SelectSettings = SelectSettings()
    encode: EncodeSettings = EncodeSettings()
    rebalance: RebalanceSettings = RebalanceSettings()
    train: TrainSettings = TrainSettings()
    decide: DecideSettings = DecideSettings()
    report: ReportSettings = ReportSettings()
    promote: PromoteSettings = PromoteSettings()
    score: ScoreSettings = ScoreSettings()
    mlflow: MlflowSettings = MlflowSettings()
    spark: SparkSettings = SparkSettings()

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.data.has_window and not self.split.time:
            raise ValueError("has a window of data but no time. Name the column in split.time")
        if self.promote.method != NONE and (self.data.test or not self.split.test or not self.train.learners):
            raise ValueError(
                "promotes, which needs a learner and test rows of the table's own: split.test, not data.test"
            )
        return self

    def changed(self, changes: Mapping[str, object], origin: str = "--set") -> "Recipe":
        """Apply dotted keys, such as `select.keep`. Paths are taken from the working folder."""
        settings = self.model_dump()
        for key, value in changes.items():
            # Spark's own keys and columns' names may hold dots too.
            *sections, last = key.split(".", 2 if key.startswith(("spark.conf.", "gate.")) else -1)
            section = settings
            for name in sections:
                section = section.setdefault(name, {})
                if not isinstance(section, dict):
                    raise InputError(f"{origin}: {name} is a single setting, so {key} does not exist.")
            is_section = isinstance(value, dict) and isinstance(section.get(last), dict)
            section[last] = section[last] | value if is_section else value
        return _checked(settings, origin, Path.cwd())

    @property
    def uses_spark_libraries(self) -> bool:
        boosts_globally = "boost" in self.train.learners and self.train.boost.mode == "global"
        return boosts_globally or bool(FROM_MLLIB & {self.rebalance.method, *self.train.learners})

    def with_implied(self) -> "Recipe":
        """Fill in the defaults that follow from another section, since a method sees only its own."""
        implied: dict[str, object] = {}
        if self.rebalance.method == "prototypes":
            if self.rebalance.prototypes.balanced is None:
                implied["rebalance.prototypes.balanced"] = self.decide.goal != "accuracy"
            if self.train.knn.neighbours is None:
                implied["train.knn.neighbours"] = 1
        return self.changed(implied) if implied else self

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for the schema to convert, so a label called `no` or `007` survives."""


_TextLoader.yaml_implicit_resolvers = {}
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), ["~", "n", ""])


def _parse(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{origin}, line {line}: this is not valid YAML ({error.problem}).") from None
    except yaml.YAMLError:
        raise InputError(f"{origin} is not YAML text in UTF-8.") from None


def _keys_at(location: Iterable[str | int]) -> list[str]:
    section: Any = Recipe
    for name in location:
        section = section.model_fields[name].annotation
    return list(section.model_fields) if issubclass(section, BaseModel) else []


def _explain(error: Any) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        return f"{key} is not a setting. {suggestion(str(error['loc'][-1]), _keys_at(error['loc'][:-1]))}"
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
        return tuple(_from_folder(folder, own) for own in path)
    return path if not path or is_remote(path) else os.path.abspath(folder / os.path.expanduser(path))


def _checked(settings: object, origin: str, folder: Path) -> Recipe:
    try:
        recipe = Recipe.model_validate(settings)
    except ValidationError as errors:
        raise InputError("\n".join(f"{origin}: {_explain(error)}" for error in errors.errors())) from None
    sections = {}
    for name, keys in _PATHS.items():
        section = getattr(recipe, name)
        sections[name] = section.model_copy(update={key: _from_folder(folder, getattr(section, key)) for key in keys})
    return recipe.model_copy(update=sections)


def name_from(text: str) -> str:
    return re.sub(r"[^\w.-]+", "-", text, flags=re.ASCII).strip("._-") or "custom"


def parse_recipe(text: str | bytes, file: Path) -> Recipe:
    """Paths in a recipe are taken from its own folder, and its name defaults to its file's."""
    settings = _parse(text, str(file)) or {}
    if isinstance(settings, dict):
        settings = {key: value for key, value in settings.items() if value is not None}
        settings.setdefault("name", name_from(file.stem))
    return _checked(settings, str(file), file.parent)


def example_folder() -> Path:
    """A wheel holds a copy of the checkout's `include`."""
    package = Path(__file__).parent
    return package / "example" if (package / "example").is_dir() else package.parents[1] / "include"


def load_recipe(recipe: str | os.PathLike[str] = DEFAULT_RECIPE) -> Recipe:
    """Load a built-in recipe by name, or a YAML file."""
    built_in = {file.name.removesuffix(".yaml"): Path(str(file)) for file in _BUILT_IN.iterdir()}
    built_in["example"] = example_folder() / "recipes" / "hypothyroid.yaml"
    file = built_in.get(str(recipe), Path(recipe))
    if not file.is_file():
        raise InputError(f'The recipe "{recipe}" is neither a file nor built in. {suggestion(str(recipe), built_in)}')
    return parse_recipe(file.read_bytes(), file)


def parse_changes(assignments: Iterable[str]) -> dict[str, object]:
    """Read KEY=VALUE arguments, whose values are YAML."""
    changes: dict[str, object] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f'A setting is given as KEY=VALUE, such as select.keep=50, not "{assignment}".')
        # A lone mark, such as a separator, means itself and not YAML's syntax.
        changes[key.strip()] = value if len(value) == 1 and value != "~" else _parse(value, f"--set {key}")
    return changes
