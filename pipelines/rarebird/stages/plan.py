"""The stages in order, and which settings each one's output depends on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rarebird.errors import InputError, suggestion
from rarebird.methods.registry import NONE
from rarebird.recipe import Recipe
from rarebird.storage.reading_options import ReadingOptions


@dataclass(frozen=True)
class Stage:
    name: str
    depends_on: tuple[str, ...]  # Dotted recipe keys, those of the stages that it reads included.
    publishes: tuple[str, ...] = ()  # At the top of the run folder.
    is_idle: Callable[[Recipe], bool] = lambda recipe: False  # Then it needs no engine.


_READING = tuple(f"data.{key}" for key in ("path", "test", "label", *ReadingOptions.model_fields))
_SPLIT = ("data", "split", "seed", "promote.method")
_REBALANCED = (*_SPLIT, "select", "encode", "rebalance")

STAGES = {
    stage.name: stage
    for stage in (
        Stage("ingest", _READING),
        Stage("gate", ("data", "gate", "split.group", "split.time")),
        Stage("split", (*_SPLIT, "gate"), ("suite.json",)),
        Stage("select", (*_SPLIT, "select", "encode"), ("features.json",), lambda recipe: recipe.select.method == NONE),
        Stage("encode", (*_SPLIT, "select", "encode")),
        Stage("rebalance", _REBALANCED, (), lambda recipe: recipe.rebalance.method == NONE),
        Stage("train", _REBALANCED),
        Stage("crossvalidate", (*_REBALANCED, "train"), (), lambda recipe: not recipe.split.folds),
        Stage("predict", (*_REBALANCED, "train", "report.baseline")),
        Stage(
            "evaluate",
            (*_REBALANCED, "name", "gate", "train", "decide", "report"),
            ("model", "metrics.json", "report.html"),
            lambda recipe: not recipe.train.learners,
        ),
        Stage(
            "track",
            (*_REBALANCED, "train", "decide", "mlflow"),
            ("mlflow.json",),
            lambda recipe: not (recipe.mlflow.experiment and recipe.train.learners),
        ),
        Stage(
            "promote",
            (*_REBALANCED, "train", "decide", "promote"),
            ("promotion.json",),
            lambda recipe: recipe.promote.method == NONE,
        ),
    )
}

SHARED_STAGES = ("ingest", "gate")  # By a run and its folds. What is left to `auto` is chosen after them.
FOLD_STAGES = ("split", "select", "encode", "rebalance", "train")


@dataclass(frozen=True)
class Step:
    """One run of a stage: training has a step per learner."""

    stage: str
    learner: str | None = None

    @property
    def name(self) -> str:
        return f"{self.stage}-{self.learner}" if self.learner else self.stage

    def settings(self, recipe: Recipe) -> dict[str, Any]:
        keys = STAGES[self.stage].depends_on + ((f"train.{self.learner}",) if self.learner else ())
        whole = recipe.with_implied().model_dump(mode="json")
        return {
            key: whole[section][inner] if inner else whole[section]
            for key, (section, _, inner) in ((key, key.partition(".")) for key in keys)
        }


def steps_up_to(recipe: Recipe, last: str = "evaluate", only: Sequence[str] = ()) -> list[Step]:
    if last not in STAGES:
        raise InputError(f'There is no stage "{last}". {suggestion(last, STAGES)}')
    if only and (last != "train" or not set(only) <= set(recipe.train.learners)):
        raise InputError(f"--learner goes with the train stage and one of {list(recipe.train.learners)}.")
    learners = only or recipe.train.learners
    names = list(STAGES)[: list(STAGES).index(last) + 1]
    names = [
        name for name in names if name not in ("crossvalidate", "track", "promote") or not STAGES[name].is_idle(recipe)
    ]
    return [Step(name, each) for name in names for each in (learners if name == "train" else [None])]
