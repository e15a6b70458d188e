"""The recipe sections that methods read."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rarebird.methods.registry import GENERATORS, LEARNERS, NONE, REDUCERS, SAMPLERS, SELECTORS

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Population = Annotated[int, Field(ge=3, le=1000)]
Budget = Annotated[int, Field(ge=1, le=10_000_000)]
Neighbours = Annotated[int, Field(ge=1, le=500)]
Positive = Annotated[float, Field(gt=0)]
Mode = Literal["local", "global"]
Goal = Literal["tpr_x_tnr", "g_mean", "accuracy"]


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
    method: Annotated[str, _one_of([*SAMPLERS, NONE])] = "ros"
    ratio: Annotated[float, BeforeValidator(_without_percent_sign), Field(ge=2, le=1000)] = 100
    blocks: Count | None = None
    smote: SmoteSettings = SmoteSettings()
    cluster: ClusterSettings = ClusterSettings()
    eus: EusSettings = EusSettings()
    prototypes: PrototypeSettings = PrototypeSettings()


class TreeSettings(Section):
    max_depth: Count | None = 8  # With no other trees to average it out, a deep one ranks rare rows poorly.
    min_leaf: Count | None = None


class ForestSettings(TreeSettings):
    max_depth: Count | None = None
    mode: Mode = "local"
    trees: Annotated[int, Field(ge=1, le=100_000)] = 200
    features_per_split: Count | None = None
    rows_per_tree: Annotated[int, Field(ge=10, le=2_000_000)] = 60_000


class BoostSettings(Section):
    mode: Mode = "local"
    rounds: Annotated[int, Field(ge=1, le=100_000)] = 300
    rate: Annotated[float, Field(gt=0, le=1)] = 0.05
    max_depth: Annotated[int, Field(ge=1, le=30)] = 6
    min_child_weight: Annotated[float, Field(ge=0)] = 1.0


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
        tuple[Annotated[str, _one_of([*LEARNERS, NONE])], ...],
        BeforeValidator(as_list),
        AfterValidator(_distinct_learners),
    ] = ("forest",)
    forest: ForestSettings = ForestSettings()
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
