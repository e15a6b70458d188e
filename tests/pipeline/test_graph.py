"""Changing a setting redoes the stages that read it, those that need their results, and no others.

Which stage reads what is found by watching real runs, and not from the graph.
"""

import contextlib
from collections import defaultdict
from typing import get_type_hints

import pandas as pd
import pytest

from rarebird.config import recipe as recipe_module
from rarebird.config.json_schema import choices_of, recipe_schema
from rarebird.config.methods import LEARNERS, SAMPLERS
from rarebird.config.recipe import Recipe
from rarebird.config.section import Section
from rarebird.engine import ThreadEngine
from rarebird.errors import InputError, RarebirdError
from rarebird.io.location import Location
from rarebird.pipeline.artifacts import Artifacts, type_of
from rarebird.pipeline.context import Context
from rarebird.pipeline.graph import STAGES, Signatures, Step, steps_up_to
from rarebird.pipeline.run_folder import Run
from rarebird.pipeline.runner import Runner
from tests.support import free_port, make_table, with_days

QUICK = {"data.label": "label", "select.generations": 2, "select.evaluations": 50, "train.learners": "nb"}
PLAIN = {"split.inner_folds": 1, "features.method": "none", "select.method": "defw", "rebalance.method": "ros"}
# Between them, these take every branch that reads a setting.
RUNS = [
    PLAIN | {"promote.method": "better", "gate.few_positives": 1000},
    PLAIN | {"promote.method": "better", "select.method": "chc", "select.fitness": "1nn", "select.blocks": 2},
    PLAIN | {"split.inner_folds": 2, "split.folds": 2, "rebalance.method": "eus", "rebalance.eus.evaluations": 60},
    PLAIN | {"split.time": "day", "data.window": 90, "decide.goal": "alerts", "decide.alerts": 5},
    PLAIN | {"split.inner_folds": 2, "split.time": "none", "split.group": "none", "features.method": "auto"},
    {"budget": 1, "train.learners": "auto", "train.extra_trees.trees": 2},
    {"train.learners": "boost", "train.boost.rounds": 2},
]
GOALS = {"f_beta": "beta", "cost": "miss_cost", "max_fpr": "fpr", "min_precision": "precision", "min_recall": "recall"}
# These are only compared, so they can name every method.
MORE_RECIPES = [
    PLAIN | {"train.learners": list(LEARNERS), "mlflow.experiment": "a", "score.key": "id"},
    *(PLAIN | {"rebalance.method": name} for name in SAMPLERS),
    *(PLAIN | {"decide.goal": goal, f"decide.{key}": 0.9} for goal, key in GOALS.items()),
]
OTHER_VALUES = [0.25, 0.3, 3, 200, True, False, "colour", "utf-16", "|", "2025-02-01"]
OTHER_VALUES += [{"types": "warn"}, {"a": "date"}, {"a": "time"}, {"a": "excel"}, {"a": [0, 1]}, "mine:Class"]


def settings_in(schema, prefix=""):
    for name, entry in schema["properties"].items():
        yield from settings_in(entry, f"{prefix}{name}.") if "properties" in entry else [(prefix + name, entry)]


SETTINGS = {key: entry for key, entry in settings_in(recipe_schema()) if key != "format"}


def sections_in(section, prefix=""):
    yield section, prefix
    for name, info in section.complete().model_fields.items():
        if isinstance(info.default, Section):
            yield from sections_in(type(info.default), f"{prefix}{name}.")


class Watch:
    """Notes, by stage, the settings and the results that are read while it runs."""

    def __init__(self, patch):
        self.settings, self.results, self._running = defaultdict(set), defaultdict(set), [None]
        self._prefixes = dict(sections_in(Recipe))
        patch.setattr(Context, "call", self._during(Context.call, lambda context, *_: context.step.stage.name))
        patch.setattr(recipe_module, "checked", self._during(recipe_module.checked, lambda *_: None))
        patch.setattr(Section, "__getattribute__", self._noting(self._note_setting), raising=False)
        patch.setattr(Context, "__getattribute__", self._noting(self._note_result), raising=False)

    def _during(self, function, stage_of):
        def watched(*arguments):
            self._running.append(stage_of(*arguments))
            try:
                return function(*arguments)
            finally:
                self._running.pop()

        return watched

    @staticmethod
    def _noting(note):
        return lambda holder, name: note(holder, name) or object.__getattribute__(holder, name)

    def _note_setting(self, section, name):
        if (key := f"{self._prefixes.get(type(section))}{name}") in SETTINGS:
            self.settings[self._running[-1]].add(key)

    def _note_result(self, context, name):
        if name in Artifacts.__annotations__:
            self.results[object.__getattribute__(context, "step").stage.name].add(name)


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("watched"), with_days(make_table(1500), "2025-01-01", 100)
    table["shop"] = [f"S{row % 150 * 2 + (label == 'yes' and row % 4 > 0)}" for row, label in enumerate(table["label"])]
    pd.concat([table, table[:600]]).to_csv(folder / "data.csv", index=False)
    table[:500].to_excel(folder / "test.xlsx", index=False)
    tracked = {
        "data.test": str(folder / "test.xlsx"),
        "mlflow.experiment": "a",
        "mlflow.uri": f"http://127.0.0.1:{free_port()}",
    }
    with pytest.MonkeyPatch.context() as patch, ThreadEngine(1) as engine:

        def run(changes, name):
            recipe = Recipe().changed(QUICK | changes | {"data.path": str(folder / "data.csv")})
            Runner(Run.create(Location.of(folder / name), recipe), engine).run_up_to("promote")

        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        watch = Watch(patch)
        for number, changes in enumerate(RUNS):
            run(changes, str(number))
        with pytest.raises(RarebirdError, match="MLflow did not take the run"):
            run(PLAIN | tracked, "tracked")
    return watch


def with_another_value(recipe, key):
    for value in (*choices_of(SETTINGS[key]), *OTHER_VALUES, {"near": {"of": "amount", "hours": 1}}):
        with contextlib.suppress(InputError):
            changed = recipe.changed({key: value})
            if changed != recipe and changed.open_settings == recipe.open_settings:
                return changed
    return None


def touched_by(key, before, after, watch):
    """Returns what says whether a step must be redone."""

    def is_touched(step):
        stage, method_key = step.stage, key.rpartition(".")[0]
        if key.count(".") == 2 and stage.name != "resolve":  # A method is handed its own settings whole.
            own = {"train": f"train.{step.learner}", "rebalance": f"rebalance.{after.rebalance.method}"}
            reads = method_key == own.get(stage.name)
        else:
            reads = key in watch.settings[stage.name] and key not in stage.fold_changes
        if reads or step not in stage.steps(before) or step.upstream(before) != step.upstream(after):
            return True
        if stage.reruns and key not in stage.fold_changes:
            in_fold = (recipe.changed(stage.fold_changes) for recipe in (before, after))
            if touched_by(key, *in_fold, watch)(Step(STAGES[stage.reruns])):
                return True
        return any(map(remembered, step.upstream(after)))

    def remembered(step):
        if step.name not in known:
            known[step.name] = is_touched(step)
        return known[step.name]

    known = {}
    return remembered


@pytest.fixture(scope="module")
def recipes():
    return [Recipe().changed(QUICK | changes).with_implied() for changes in (*RUNS, *MORE_RECIPES)]


@pytest.mark.parametrize("key", SETTINGS)
def test_changing_a_setting_redoes_exactly_the_stages_that_read_it(key, recipes, watch):
    pairs = [(before, after) for before in recipes if (after := with_another_value(before, key))]
    assert pairs
    for before, after in pairs:
        # What `auto` leaves open is never signed, since it is resolved first.
        steps = steps_up_to("gate" if before.open_settings else "promote", after)
        old, new = (Signatures(recipe, defaultdict(str)) for recipe in (before, after))
        redone = [step.name for step in steps if step not in step.stage.steps(before) or old.of(step) != new.of(step)]
        assert redone == [step.name for step in filter(touched_by(key, before, after, watch), steps)]


def test_each_stage_uses_all_the_results_that_it_needs(watch):
    # Promotion reads the model that `evaluate` published, and here tracking finds no server to log to.
    unused = {name: set(stage.needs.split()) - watch.results[name] for name, stage in STAGES.items()}
    assert {name: needs for name, needs in unused.items() if needs} == {"promote": {"metrics"}, "track": {"metrics"}}


def test_each_stage_returns_the_type_that_it_gives_and_comes_after_what_it_needs():
    given = set()
    for stage in STAGES.values():
        returned = get_type_hints(stage.load())["return"]
        assert type_of(stage) in (returned, returned | None), stage.name
        assert set(stage.needs.split()) <= given, stage.name
        given.add(stage.gives)
