"""The sections about the model: its features, rebalancing, learners and goal."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from rarebird.config import section
from rarebird.config.expressions import checked_expression
from rarebird.config.history import Lengths, NearbySettings
from rarebird.config.methods import AUTO, LEARNERS, NONE, SAMPLERS, SELECTORS
from rarebird.config.section import Budget, Count, Names, PopulationSize, Positive, Section, Share, one_of, setting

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


def _number_or_column(value: Any) -> Any:
    try:
        number = float(value)
    except ValueError, TypeError:
        return value
    if not 0 < number < math.inf:
        raise ValueError("should be a number above 0, or a column's name")
    return number


Cost = Annotated[float | str | None, BeforeValidator(_number_or_column)]
SelectorName = Annotated[str, one_of([AUTO, *SELECTORS, NONE])]
SamplerName = Annotated[str, one_of([AUTO, *SAMPLERS, NONE])]
LearnerNames = Annotated[tuple[Annotated[str, one_of([AUTO, *LEARNERS, NONE])], ...], BeforeValidator(section.as_list)]

Arithmetic = Annotated[str, AfterValidator(checked_expression)]
ClassNames = Annotated[tuple[Annotated[str, Field(pattern=r"^[\w.]+:\w+$")], ...], BeforeValidator(section.as_list)]


class FeatureSettings(Section):
    """Which features are built from the columns."""

    method: Literal["auto", "none"] = setting(AUTO, "auto builds those that help on held-out rows.")
    search: Literal["evolution", "greedy", "random"] = setting("evolution", "How combinations of columns are found.")
    evaluations: Budget = setting(600, "Combinations to try in each of at most four rounds.")
    entities: Names = setting((), "Columns whose history is tried. By default they are found. With none, no history.")
    values: Names = setting((), "Numbers that a history sums up. By default they are found.")
    windows: Lengths = setting((), "Such as [1h, 7d]. By default they follow from the table's times.")
    nearby: dict[str, NearbySettings] = setting({}, "Means over earlier rows that are near, by the feature's name.")
    expressions: dict[str, Arithmetic] = setting({}, "Features of your own by name, such as margin: price - cost.")
    transformers: ClassNames = setting((), "Transformers of your own, each as module:Class.")


class SelectSettings(Section):
    """Which features are kept."""

    method: SelectorName = setting(AUTO, "defw weighs features by evolution, chc votes on them, and rank tests each.")
    keep: Count | None = setting(None, "Features to keep. By default as many as show evidence, from 90 to 400.")
    threshold: Share | None = setting(None, "Keep all that weigh at least this instead.")
    fitness: Literal["evidence", "1nn"] = setting("evidence", "What the search maximises.")
    blocks: Count | None = setting(None, "With 1nn, search all training rows in so many blocks.")
    population: PopulationSize | None = setting(None, "By default 10 for defw and 40 for chc.")
    generations: Budget = setting(200, "A block's budget for defw.")
    evaluations: Budget = setting(1000, "A block's budget for chc.")

    @model_validator(mode="after")
    def _blocks_go_with_neighbours(self) -> Self:
        if self.blocks and self.fitness != "1nn":
            raise ValueError("has blocks, which only the fitness 1nn takes. Set select.fitness=1nn")
        return self


class EncodeSettings(Section):
    """How the training rows are stored."""

    block_rows: int = setting(250_000, "Mean rows in a block, lowered to stay within 200 million cells.", ge=100)


class RebalanceSettings(section.MethodSection):
    """How the classes are evened out."""

    METHODS = SAMPLERS
    method: SamplerName = setting(AUTO, "ros and smote add rare rows, prototypes replaces all, and the rest drop some.")
    ratio: float = setting(100.0, "Rare rows per 100 common ones afterwards.", gt=0, le=1000)
    blocks: Count | None = setting(None, "For eus and prototypes. By default it follows from the rows.")

    @field_validator("ratio", mode="before")
    @classmethod
    def _without_percent_sign(cls, value: object) -> object:
        return value.removesuffix("%").strip() if isinstance(value, str) else value


class TrainSettings(section.MethodSection):
    """The learners."""

    METHODS = LEARNERS
    learners: LearnerNames = setting((AUTO,), "Those to fit and blend. With none, the run ends before training.")
    combine: Literal["blend", "best"] = setting("blend", "Blend the learners, or take the one of lowest log-loss.")

    @field_validator("learners")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(names) if name != NONE)


class DecideSettings(Section):
    """Where the probabilities are cut."""

    goal: Goal = setting("tpr_x_tnr", "What the threshold serves.")
    beta: Positive | None = setting(None, "For f_beta, how many times as much recall matters. By default 1.")
    miss_cost: Cost = setting(None, "For cost, a number or a column.")
    false_alarm_cost: Cost = setting(None, "For cost, a number or a column. By default 1.")
    fpr: Share | None = setting(None, "For max_fpr, the cap.")
    precision: Share | None = setting(None, "For min_precision, the floor.")
    recall: Share | None = setting(None, "For min_recall, the floor.")
    alerts: Count | None = setting(None, "For alerts, how many.")
    per_rows: Count | None = setting(None, "For alerts, in how many rows. By default as many as were tested.")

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
        given = {key: value for key, value in self if key != "goal" and value is not None}
        return " ".join([self.goal, *(f"{k}={v:g}" if isinstance(v, float) else f"{k}={v}" for k, v in given.items())])


class ReportSettings(Section):
    """What the report shows."""

    segments: Names = setting((), "Columns to show the results by.")
    baseline: bool = setting(True, "Also train a plain forest with no rebalancing.")
