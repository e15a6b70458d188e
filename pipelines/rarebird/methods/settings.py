"""The recipe sections that methods read."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from rarebird.methods.registry import LEARNERS, NONE, SAMPLERS, SELECTORS

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]


def _one_of(names: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"is unknown. Use one of: {', '.join(names)}")
        return name

    return AfterValidator(check)


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


def _distinct_learners(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name != NONE)


def _without_percent_sign(value: object) -> object:
    return value.removesuffix("%").strip() if isinstance(value, str) else value


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class SelectSettings(Section):
    method: Annotated[str, _one_of([*SELECTORS, NONE])] = "defw"
    keep: Count = 90
    threshold: Share | None = None
    fitness: Literal["evidence", "1nn"] = "evidence"
    population: Annotated[int, Field(ge=3, le=1000)] = 10
    generations: Annotated[int, Field(ge=1, le=100_000)] = 200


class RebalanceSettings(Section):
    method: Annotated[str, _one_of([*SAMPLERS, NONE])] = "ros"
    ratio: Annotated[float, BeforeValidator(_without_percent_sign), Field(ge=2, le=1000)] = 100


class ForestSettings(Section):
    trees: Annotated[int, Field(ge=1, le=100_000)] = 200
    features_per_split: Count | None = None
    max_depth: Count | None = None
    min_leaf: Count = 3
    rows_per_tree: Annotated[int, Field(ge=10, le=2_000_000)] = 60_000


class AodeSettings(Section):
    levels: Annotated[int, Field(ge=2, le=255)] = 8
    smoothing: Annotated[float, Field(gt=0)] = 1.0
    min_parent_rows: Count = 1


class TrainSettings(Section):
    learners: Annotated[
        tuple[Annotated[str, _one_of([*LEARNERS, NONE])], ...],
        BeforeValidator(as_list),
        AfterValidator(_distinct_learners),
    ] = ("forest",)
    forest: ForestSettings = ForestSettings()
    aode: AodeSettings = AodeSettings()
