"""The recipe sections that methods read."""

import math
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, GetPydanticSchema, model_validator

from rarebird.methods.registry import AUTO, GENERATORS, LEARNERS, NONE, REDUCERS, SAMPLERS, SELECTORS

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Population = Annotated[int, Field(ge=3, le=1000)]
Budget = Annotated[int, Field(ge=1, le=10_000_000)]
Neighbours = Annotated[int, Field(ge=1, le=500)]
Positive = Annotated[float, Field(gt=0)]
Mode = Literal["local", "global"]
Goal = Literal["tpr_x_tnr", "g_mean", "accuracy", "f_beta", "cost", "max_fpr", "min_precision", "min_recall", "alerts"]
GOALS_FOR_ANY_CLASSES = ("tpr_x_tnr", "g_mean", "accuracy")
_SETTINGS_OF_GOALS = {
    "f_beta": ("beta",),
    "cost": ("miss_cost", "false_alarm_cost"),
    "max_fpr": ("fpr",),
    "min_precision": ("precision",),
    "min_recall": ("recall",),
    "alerts": ("alerts", "per_rows"),
}


def _one_of(names: Collection[str]) -> GetPydanticSchema:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"is unknown. Use one of: {', '.join(names)}")
        return name

    return GetPydanticSchema(AfterValidator(check).__get_pydantic_core_schema__, lambda *_: {"enum": list(names)})


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


def _distinct_learners(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name != NONE)


def _without_percent_sign(value: object) -> object:
    return value.removesuffix("%").strip() if isinstance(value, str) else value


def _cost(value: Any) -> Any:
    """A number if it spells one, or else a column's name."""
    try:
        number = float(value)
    except (ValueError, TypeError):
        return value
    if not 0 < number < math.inf:
        raise ValueError("should be a number above 0, or a column's name")
    return number


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class SelectSettings(Section):
    method: Annotated[str, _one_of([AUTO, *SELECTORS, NONE])] = AUTO
    keep: Count | None = None
    threshold: Share | None = None
    fitness: Literal["evidence", "1nn"] = "evidence"
    blocks: Count | None = None
    population: Population | None = None
    generations: Budget = 200
    evaluations: Budget = 1000

    @model_validator(mode="after")
    def _blocks_go_with_neighbours(self) -> Self:
        if self.blocks and self.fitness != "1nn":
            raise ValueError("has blocks, which only the fitness 1nn takes. Set select.fitness=1nn")
        return self


class SmoteSettings(Section):
    neighbours: Neighbours = 5


class ClusterSettings(Section):
    clusters: Annotated[int, Field(ge=2, le=10_000)] = 50
    iterations: Budget = 10


class EusSettings(Section):
    scheme: Literal["broadcast", "per_block", "global"] = "broadcast"
    population: Population = 50
    evaluations: Budget = 10_000
    windowing: bool = True
    penalty: Literal["linear", "inverse"] = "linear"


class PrototypeSettings(Section):
    generator: Annotated[str, _one_of(GENERATORS)] = "lvq3"
    reducer: Annotated[str, _one_of(REDUCERS)] = "join"
    balanced: bool | None = None
    windows: Annotated[int, Field(ge=1, le=100)] = 1
    evaluations: Budget = 10_000
    generations: Budget = 500


class RebalanceSettings(Section):
    method: Annotated[str, _one_of([AUTO, *SAMPLERS, NONE])] = AUTO
    ratio: Annotated[float, BeforeValidator(_without_percent_sign), Field(gt=0, le=1000)] = 100
    blocks: Count | None = None
    smote: SmoteSettings = SmoteSettings()
    cluster: ClusterSettings = ClusterSettings()
    eus: EusSettings = EusSettings()
    prototypes: PrototypeSettings = PrototypeSettings()


class TreeSettings(Section):
    max_depth: Count | None = 8  # With no other trees to average it out, a deep one ranks rare rows poorly.
    min_leaf: Count | None = None


class ExtraTreesSettings(TreeSettings):
    max_depth: Count | None = None
    balanced: bool = True
    trees: Annotated[int, Field(ge=1, le=100_000)] = 200
    features_per_split: Count | None = None
    rows_per_tree: Annotated[int, Field(ge=10, le=2_000_000)] = 60_000


class ForestSettings(ExtraTreesSettings):
    balanced: bool = False
    mode: Mode = "local"

    @model_validator(mode="after")
    def _balances_locally(self) -> Self:
        if self.balanced and self.mode == "global":
            raise ValueError("is balanced, but a global tree sees every row. Rebalance with ros or rus instead")
        return self


class AdditiveSettings(Section):
    pairs: bool = True
    sweeps: Annotated[int, Field(ge=1, le=1000)] = 12


class BoostSettings(Section):
    mode: Mode = "local"
    rounds: Annotated[int, Field(ge=1, le=100_000)] = 250
    rate: Annotated[float, Field(gt=0, le=1)] = 0.07
    max_depth: Annotated[int, Field(ge=1, le=30)] = 6
    min_child_weight: Annotated[float, Field(ge=0)] = 0.1


class CountingSettings(Section):
    levels: Annotated[int, Field(ge=2, le=255)] = 8
    discretise: Literal["mass", "mdl"] = "mass"
    smoothing: Positive = 1.0


class KdbSettings(CountingSettings):
    parents: Annotated[int, Field(ge=1, le=6)] = 1


class AodeSettings(CountingSettings):
    min_parent_rows: Count = 1
    subsumption: bool = False
    weighted: bool = False


class A2deSettings(AodeSettings):
    megabytes: Annotated[float, Field(gt=0, le=2000)] = 200


class LinearSettings(Section):
    penalty: Annotated[float, Field(ge=0)] = 1e-4
    iterations: Budget = 100


class KernelSvmSettings(LinearSettings):
    dimensions: Annotated[int, Field(ge=2, le=10_000)] = 300
    gamma: Positive | None = None


class MlpSettings(Section):
    hidden: Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], BeforeValidator(as_list)] = (32,)
    iterations: Budget = 50


class GmmSettings(Section):
    components: Annotated[int, Field(ge=2, le=100)] = 2
    iterations: Budget = 20
    noise: Annotated[float, Field(ge=0.01, le=10)] = 0.3


class KnnSettings(Section):
    neighbours: Neighbours | None = None
    vote: Literal["plain", "gaussian_sum", "gaussian_product"] = "plain"
    bandwidth: Annotated[float, Field(ge=1e-3, le=1e3)] = 1.0


class BlockTreesSettings(Section):
    vote: Literal["plain", "weighted"] = "plain"
    confidence: Annotated[float, Field(gt=0, le=0.5)] = 0.25
    min_leaf: Count = 2


class TrainSettings(Section):
    learners: Annotated[
        tuple[Annotated[str, _one_of([AUTO, *LEARNERS, NONE])], ...],
        BeforeValidator(as_list),
        AfterValidator(_distinct_learners),
    ] = (AUTO,)
    combine: Literal["blend", "best"] = "blend"
    forest: ForestSettings = ForestSettings()
    extra_trees: ExtraTreesSettings = ExtraTreesSettings()
    additive: AdditiveSettings = AdditiveSettings()
    tree: TreeSettings = TreeSettings()
    boost: BoostSettings = BoostSettings()
    nb: CountingSettings = CountingSettings()
    tan: CountingSettings = CountingSettings()
    kdb: KdbSettings = KdbSettings()
    aode: AodeSettings = AodeSettings()
    a2de: A2deSettings = A2deSettings()
    knn: KnnSettings = KnnSettings()
    block_trees: BlockTreesSettings = BlockTreesSettings()
    logistic: LinearSettings = LinearSettings()
    svm: LinearSettings = LinearSettings()
    kernel_svm: KernelSvmSettings = KernelSvmSettings()
    mlp: MlpSettings = MlpSettings()
    gmm: GmmSettings = GmmSettings()


class DecideSettings(Section):
    goal: Goal = "tpr_x_tnr"
    beta: Positive | None = None
    miss_cost: Annotated[float | str | None, BeforeValidator(_cost)] = None
    false_alarm_cost: Annotated[float | str | None, BeforeValidator(_cost)] = None
    fpr: Share | None = None
    precision: Share | None = None
    recall: Share | None = None
    alerts: Count | None = None
    per_rows: Count | None = None

    @model_validator(mode="after")
    def _settings_go_with_the_goal(self) -> Self:
        for goal, keys in _SETTINGS_OF_GOALS.items():
            if goal != self.goal and (stray := [key for key in keys if getattr(self, key) is not None]):
                raise ValueError(f"has {stray[0]}, which only the goal {goal} takes. Set decide.goal={goal}")
            if goal == self.goal != "f_beta" and getattr(self, keys[0]) is None:
                raise ValueError(f"has the goal {goal}, which needs decide.{keys[0]}")
        return self

    @property
    def level(self) -> float:
        """The goal's own number: its beta, cap, floor or count."""
        given = (self.beta, self.fpr, self.precision, self.recall, self.alerts)
        return next((level for level in given if level is not None), 1.0)

    def __str__(self) -> str:
        """As it would be given on the command line."""
        own = {key: value for key, value in self if key != "goal" and value is not None}
        return " ".join([self.goal, *(f"{k}={v:g}" if isinstance(v, float) else f"{k}={v}" for k, v in own.items())])
