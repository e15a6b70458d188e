"""Ways of selecting, rebalancing and learning, as a user runs it."""

import pytest

from rarebird.engine import ThreadEngine
from rarebird.io.location import Location
from rarebird.pipeline.runner import Runner, claim_run
from rarebird.recipe import load_recipe
from tests.support import learner_bytes, model_bytes, read_json, settings, with_four_classes

QUICK = {
    "select.generations": 5,
    "select.evaluations": 100,
    "rebalance.eus.evaluations": 200,
    "rebalance.prototypes.evaluations": 200,
    "rebalance.prototypes.generations": 5,
    "rebalance.blocks": 3,
    "train.forest.trees": 10,
    "train.boost.rounds": 5,
}
CHOICES = [
    ("eus-aode", {"select.method": "chc", "select.keep": 4}),
    ("eus-trees", {"rebalance.eus.scheme": "per_block"}),
    ("eus-trees", {"rebalance.eus.scheme": "global", "select.method": "rank"}),
    ("rosefw-rf", {"rebalance.method": "smote", "select.method": "chc", "select.fitness": "1nn", "select.blocks": 3}),
    ("mrpr", {"decide.goal": "g_mean"}),
    (
        "rosefw-rf",
        {
            "train.learners": ["forest", "tree", "boost", "kdb", "a2de"],
            "train.forest.mode": "global",
            "encode.block_rows": 500,
        },
    ),
]


@pytest.mark.parametrize(("name", "changes"), CHOICES, ids=str)
def test_both_engines_give_one_model(name, changes, spark, table, save, tmp_path):
    data = {"data.path": str(save(with_four_classes(table))), "data.label": "label"}
    recipe, runs = load_recipe(name).changed(QUICK | data | changes), [tmp_path / "local", tmp_path / "spark"]
    with ThreadEngine(3) as threads:
        for folder, engine in zip(runs, (threads, spark), strict=True):
            with claim_run(Location.of(folder), recipe) as run:
                Runner(run, engine).run_up_to("evaluate")
    for read in (model_bytes, learner_bytes, lambda run: read_json(run / "features.json")):
        assert read(runs[0]) == read(runs[1])
    assert read_json(runs[0] / "metrics.json")["test"]["roc_auc"] > 0.7


def test_selecting_on_all_rows_leaves_no_copy_of_them(train, table):
    run = train(table, *settings({"select.fitness": "1nn", "select.blocks": 4, "select.keep": 1}))
    features = read_json(run / "features.json")
    assert (features["kept"], features["convergence"]["searches"]) == (["amount"], 4)
    assert {file.name for file in (run / "stages" / "select").iterdir()} == {"done.json", "result.json"}


def test_smote_says_when_it_has_too_few_neighbours(attempt, table):
    few = table.drop(table.index[table["label"] == "yes"][5:])
    assert "SMOTE used 2 neighbour(s), not 5" in attempt(few, "--set", "rebalance.method=smote")[0].out


def test_prototypes_keep_the_rare_class_unless_the_goal_is_accuracy(rarebird, table, save):
    arguments = ("run", save(table), "--label", "label", "--out", "run", "--set", "rebalance.method=prototypes")
    assert "removed" in rarebird(*arguments).out
    negatives, positives = read_json("run/metrics.json")["rebalanced"]["rows"]
    assert negatives == pytest.approx(positives, rel=0.2)
    rarebird(*arguments, "--set", "decide.goal=accuracy")
    negatives, positives = read_json("run/metrics.json")["rebalanced"]["rows"]
    assert negatives > 5 * positives
