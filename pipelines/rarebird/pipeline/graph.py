"""The stages in order: what each is given, reads and gives. Light enough for DAG files."""

import hashlib
import operator
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from rarebird.config.data import ReadingOptions
from rarebird.config.methods import NONE
from rarebird.config.recipe import Recipe
from rarebird.errors import InputError, suggestion


@dataclass(frozen=True)
class Stage:
    """A function in `pipeline.stages`, and its place in the graph. In lists, names are set apart by spaces."""

    function: str  # As `module:name`.
    task: str  # Light stages share an Airflow task, and so one spark-submit.
    needs: str = ""  # Results of earlier stages; see `Artifacts`.
    gives: str = ""
    settings: str = ""  # Dotted keys of the recipe, other than those that what it needs already depends on.
    inputs: str = ""  # From outside the graph: the files that a setting names, or the run's `history`.
    publishes: str = ""  # Files of the run folder. It is not done while one is missing.
    may_publish: str = ""  # Those that go if it has no new ones.
    outdates: str = ""  # Later stages, whose published files speak of its earlier result.
    is_wanted: Callable[[Recipe], object] = lambda recipe: True
    is_trivial: Callable[[Recipe], object] = lambda recipe: False  # Then it needs no Spark.
    reruns: str = ""  # A stage that it reaches anew for each fold...
    fold_changes: Mapping[str, object] = field(default_factory=dict)  # ...under these changes to the recipe.

    @property
    def name(self) -> str:
        return self.function.partition(":")[2]

    def load(self) -> Callable[..., Any]:
        return pkgutil.resolve_name(f"rarebird.pipeline.stages.{self.function}")

    def steps(self, recipe: Recipe) -> list[Step]:
        if self.name == "train":
            return [Step(self, learner) for learner in recipe.train.learners]
        lacks_a_model = not recipe.train.learners and self.task in TASKS[TASKS.index("train") :]
        return [] if lacks_a_model or not self.is_wanted(recipe) else [Step(self)]


_READING = " ".join(f"data.{key}" for key in ReadingOptions.model_fields if key != "day_first")
# fmt: off
_STAGES = (
    Stage("ingest:ingest", task="ingest", gives="tables", inputs="data.path data.test",
          settings=f"data.path data.test data.label data.nominal data.types data.formats {_READING}"),
    Stage("gate:schema", task="gate", needs="tables", gives="schema",
          settings="data.positive data.ignore data.always_keep data.nominal data.weight data.day_first "
                   "data.types data.formats data.row_id split.group split.time split.copies"),
    Stage("gate:gate", task="gate", needs="tables schema", gives="checks", inputs="gate.suites",
          settings="gate.min_rows gate.min_class_rows gate.few_positives gate.max_malformed gate.max_unlabelled "
                   "gate.max_missing gate.types gate.ranges gate.suites gate.actions", may_publish="data_docs"),
    Stage("gate:preflight", task="gate", needs="tables schema", gives="details",
          settings="decide.goal decide.miss_cost decide.false_alarm_cost report.segments mlflow.experiment "
                   "features.expressions features.transformers"),
    Stage("gate:resolve", task="gate", needs="tables schema", gives="choices",
          settings="budget split.test split.inner_folds features.method "
                   "select.method select.keep select.threshold select.fitness "
                   "rebalance.method rebalance.ratio train.learners train.boost.mode train.boost.rounds "
                   "train.additive.sweeps train.extra_trees.trees train.extra_trees.rows_per_tree",
          is_wanted=lambda recipe: recipe.open_settings),
    Stage("split:split", task="split", needs="tables schema", gives="split",
          settings="seed data.window data.since data.until split.test split.validation split.inner_folds split.gap "
                   "promote.method"),
    Stage("split:duplicates", task="split", needs="tables split", gives="repeats",
          settings="gate.max_duplicates gate.max_conflicts gate.max_overlap gate.actions",
          publishes="stages/split/validation.json"),
    Stage("split:sample", task="split", needs="tables schema split", gives="sample", settings="features.method"),
    Stage("split:suite", task="split", needs="tables schema split sample", publishes="suite.json"),
    Stage("features:features", task="split", needs="tables schema split sample", gives="plain",
          settings="features.method features.expressions features.transformers"),
    Stage("features:search", task="split", needs="tables schema split sample plain", gives="found",
          settings="features.search features.evaluations features.entities features.values features.windows"),
    Stage("windows:windows", task="split", needs="tables schema split sample found", gives="windowed",
          settings="features.nearby"),
    Stage("features:build", task="split", needs="tables schema split sample plain found windowed", gives="features"),
    Stage("select:select", task="select", needs="tables schema split sample found windowed features",
          gives="selection", settings="select encode",
          publishes="features.json", is_trivial=lambda recipe: recipe.select.method == NONE),
    Stage("encode:encode", task="encode", needs="tables split sample windowed features selection", gives="encoded"),
    Stage("encode:rebalance", task="rebalance", needs="encoded", gives="rebalancing",
          settings="rebalance.method rebalance.ratio rebalance.blocks rebalance.{sampler}",
          is_trivial=lambda recipe: recipe.rebalance.method == NONE),
    Stage("train:train", task="train", needs="encoded rebalancing", gives="learners", settings="train.{learner}"),
    Stage("train:baseline", task="train", needs="encoded", gives="baseline",
          is_wanted=lambda recipe: recipe.report.baseline),
    Stage("train:folds", task="train", needs="tables schema split sample found windowed", gives="held_out",
          is_wanted=lambda recipe: recipe.split.is_out_of_fold,
          reruns="validate", fold_changes={"split.inner_folds": 1}),
    Stage("train:crossvalidate", task="crossvalidate", needs="tables schema", gives="fold_predictions",
          settings="split.folds", is_wanted=lambda recipe: recipe.split.folds, reruns="predict",
          fold_changes={"data.test": None, "split.test": 0, "report.baseline": False, "promote.method": NONE}),
    Stage("predict:validate", task="evaluate", needs="tables split windowed encoded learners baseline",
          gives="held_out", is_wanted=lambda recipe: not recipe.split.is_out_of_fold),
    Stage("predict:calibrate", task="evaluate", needs="held_out", gives="calibration",
          settings="train.learners train.combine"),
    Stage("predict:predict", task="evaluate", needs="tables split windowed encoded learners baseline calibration",
          gives="predictions"),
    Stage("refit:refit", task="evaluate", needs="tables schema plain found windowed selection calibration",
          gives="refit"),
    Stage("refit:vocabularies", task="evaluate", needs="tables split encoded refit", gives="vocabularies"),
    Stage("evaluate:evaluate", task="evaluate", gives="metrics", settings="name decide", inputs="history",
          needs="tables schema checks details split repeats sample selection encoded rebalancing learners "
                "windowed calibration predictions refit vocabularies fold_predictions",
          publishes="model metrics.json report.html", outdates="track promote"),
    Stage("track:track", task="track", needs="metrics", settings="mlflow", publishes="mlflow.json",
          is_wanted=lambda recipe: recipe.mlflow.experiment),
    Stage("promote:promote", task="promote", needs="tables schema details predictions metrics",
          settings="promote.models promote.metric promote.margin promote.min_rare_rows", publishes="promotion.json",
          is_wanted=lambda recipe: recipe.promote.method != NONE),
)
# fmt: on
STAGES = {stage.name: stage for stage in _STAGES}
TASKS = list(dict.fromkeys(stage.task for stage in _STAGES))


@dataclass(frozen=True)
class Step:
    """One run of a stage: training has a step for each learner."""

    stage: Stage
    learner: str | None = None

    @property
    def name(self) -> str:
        return f"{self.stage.name}-{self.learner}" if self.learner else self.stage.name

    def upstream(self, recipe: Recipe) -> list[Step]:
        givers = (stage for stage in _STAGES if stage.gives in self.stage.needs.split())
        return [step for stage in givers for step in stage.steps(recipe)]

    def settings(self, recipe: Recipe) -> dict[str, object]:
        keys = self.stage.settings.format(learner=self.learner, sampler=recipe.rebalance.method).split()
        return {key: operator.attrgetter(key)(recipe) for key in keys if key != f"rebalance.{NONE}"}


def stages_up_to(last: str) -> list[Stage]:
    """last: a stage, or a task and so all its stages."""
    if last not in STAGES:
        raise InputError(f'There is no stage "{last}". {suggestion(last, STAGES)}')
    return list(_STAGES[: 1 + max(i for i, stage in enumerate(_STAGES) if last in (stage.name, stage.task))])


def steps_up_to(last: str, recipe: Recipe) -> list[Step]:
    return [step for stage in stages_up_to(last) for step in stage.steps(recipe)]


class Signatures:
    """A step's signature is a hash of its settings, its inputs, and the signatures of the steps that it needs."""

    def __init__(self, recipe: Recipe, inputs: Mapping[str, object]) -> None:
        """inputs: by the names in `Stage.inputs`; and "version", rarebird's, which every step depends on."""
        self._recipe, self._inputs, self._known = recipe.with_implied(), inputs, dict[str, str]()

    def of(self, step: Step) -> str:
        if step.name not in self._known:
            stage, recipe = step.stage, self._recipe
            basis: list[object] = [step.name, step.settings(recipe), list(map(self.of, step.upstream(recipe)))]
            basis += [self._inputs[name] for name in ("version", *stage.inputs.split())]
            if stage.reruns:
                in_fold = Signatures(recipe.changed(stage.fold_changes), self._inputs)
                basis.append(in_fold.of(Step(STAGES[stage.reruns])))
            self._known[step.name] = hashlib.sha256(to_json(basis)).hexdigest()
        return self._known[step.name]
