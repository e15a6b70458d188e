"""The sections of a recipe that stages read. Those that methods read are in `methods.settings`."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from rarebird.methods.registry import AUTO
from rarebird.methods.settings import (
    Count,
    Positive,
    Section,
    Share,
    as_list,
)
from rarebird.storage.addresses import is_remote, needs_spark
from rarebird.storage.reading_options import ReadingOptions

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
