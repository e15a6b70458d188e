import pytest

from rarebird.errors import InputError
from rarebird.recipe import load_recipe, parse_changes


def load(tmp_path, text):
    (tmp_path / "fraud.yaml").write_text(text)
    return load_recipe(tmp_path / "fraud.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rebalance: {method: smot}", 'rebalance.method is "smot", which is unknown. Use one of: auto, ros'),
        ("select: {kep: 3}", 'select.kep is not a setting. Did you mean "keep"?'),
        ("selcet: {keep: 3}", 'Did you mean "select"?'),
        ("select: {keep: 0}", 'select.keep is "0", which should be greater than or equal to 1'),
        ("select: defw", "select needs settings by name: method, keep"),
        ("train: {learners: [forest, svn]}", 'train.learners is "svn", which is unknown'),
        ("split: {test: .nan}", "split.test is"),
        ("select:\n  keep: [", "line 2: this is not valid YAML"),
        ("- a list", "a recipe needs settings by name"),
        ("format: 99", "format 99"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_file(text, message, tmp_path):
    with pytest.raises(InputError, match=r"fraud\.yaml") as caught:
        load(tmp_path, text)
    assert message in str(caught.value)


@pytest.mark.parametrize("text", ["spark: {conf: {fs.s3a.secret.key: hunter2}}", "data: {path: 'x://me:hunter2@h/f'}"])
def test_a_secret_is_refused_and_not_repeated(text, tmp_path):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert "hunter2" not in str(caught.value)


def test_names_stay_text_and_paths_start_from_the_recipe(tmp_path):
    recipe = load(tmp_path, "data: {path: d/x.csv, label: no, positive: 010, ignore: [on, 1.50]}\nselect:\n")
    assert (recipe.data.label, recipe.data.positive, recipe.data.ignore) == ("no", "010", ("on", "1.50"))
    assert (recipe.name, recipe.data.path) == ("fraud", str(tmp_path / "d" / "x.csv"))


def test_changes_are_yaml_and_the_result_survives_saving(tmp_path):
    assignments = ["train.learners=[aode, forest]", "data.separator=|", "data.header=false", "data.positive='null'"]
    recipe = load_recipe().changed(parse_changes([*assignments, "spark.conf.spark.executor.memory=4g"]))
    assert recipe.train.learners == ("aode", "forest")
    assert (recipe.data.separator, recipe.data.header, recipe.data.positive) == ("|", False, "null")
    assert recipe.spark.conf == {"spark.executor.memory": "4g"}
    assert load(tmp_path, recipe.to_yaml()) == recipe
