import numpy as np
import pandas as pd
import pytest

from rarebird.io.formats import text as text_files
from tests.support import learner_bytes, make_table, model_bytes, read_json


@pytest.mark.parametrize(
    ("negative", "positive", "suffix"),
    [
        ("-1", "+1", ".csv"),
        ("2", "1", ".csv"),
        ("None", "fraud", ".csv"),
        (False, True, ".parquet"),
        (0, 1, ".parquet"),
    ],
)
def test_any_label_values_give_one_model_and_come_back_as_given(negative, positive, suffix, train, save, rarebird):
    table = make_table()
    file = save(table.assign(label=[positive if value == "yes" else negative for value in table["label"]]), suffix)
    run = train(file)
    assert learner_bytes(run) == learner_bytes(train(table))
    rarebird("score", run, file, "--out", f"out{suffix}")
    scores = pd.read_csv("out.csv", dtype=str, na_filter=False) if suffix == ".csv" else pd.read_parquet("out.parquet")
    assert [repr(value) for value in scores["prediction"].value_counts().index] == [repr(negative), repr(positive)]


def test_a_label_s_case_and_padding_do_not_matter(train, table):
    messy = table.assign(label=[text if i % 9 else f" {text.upper()}" for i, text in enumerate(table["label"])])
    assert learner_bytes(train(messy)) == learner_bytes(train(table))


def test_the_positive_class_can_be_the_commoner_or_one_against_the_rest(train, table):
    assert read_json(train(table, "--positive", "no") / "metrics.json")["classes"] == ["yes", "no"]
    metrics = read_json(train(table, "--positive", "red", label="colour") / "metrics.json")
    assert metrics["classes"] == ["not red", "red"]
    assert sum(rows[1] for rows in metrics["rows"].values()) == (table["colour"] == "red").sum()


@pytest.mark.parametrize(
    ("arguments", "label", "message"),
    [
        ([], "lable", 'Did you mean "label"?'),
        (["--positive", "maybe"], "label", 'Use one of: "no", "yes"'),
        (["--set", "data.ignore=[nois]"], "label", 'Did you mean "noise"?'),
        (["--set", "data.always_keep=[label]"], "label", "which is the label"),
    ],
)
def test_a_wrong_name_exits_2_with_the_right_one(arguments, label, message, attempt, table):
    outcome, _ = attempt(table, *arguments, label=label)
    assert outcome.code == 2
    assert message in outcome.err


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_awkward_names_stay_distinct_and_are_shown_as_given(suffix, train, table, save):
    names = ["a.b", "a_b", "a b", "Age", "age", "the `label`"]
    table = table.set_axis(names, axis=1).assign(a=lambda frame: frame["Age"] * 2)
    kept = read_json(train(save(table, suffix), label=names[-1]) / "features.json")["kept"]
    assert sorted(kept) == sorted([*names[:-1], "a"])
    assert kept[0] == "a.b"


def test_columns_can_be_ignored_or_forced(train, table):
    changes = ["data.ignore=[amount]", "data.always_keep=[noise,id]", "select.keep=3"]
    run = train(table.assign(id=np.arange(len(table))), *(f"--set={change}" for change in changes))
    kept = read_json(run / "features.json")["kept"]
    assert kept[0] in ("count", "colour")
    assert set(kept[1:]) == {"noise", "id"}


def test_a_threshold_keeps_what_weighs_more(train, table):
    features = read_json(train(table, "--set", "select.threshold=0.15") / "features.json")
    assert set(features["kept"]) == {"amount", "count", "colour"}


def test_identifiers_are_left_out_but_amounts_that_all_differ_are_not(train, table):
    table = table.sort_values("label")
    cents = np.random.default_rng(0).permutation(10**6)[: len(table)]
    run = train(table.assign(row=np.arange(len(table)), code=[f"c{n}" for n in cents], userId=cents, cents=cents))
    assert read_json(run / "features.json")["left_out"] == dict.fromkeys(["code", "row", "userId"], "identifier")


@pytest.mark.parametrize("late", ["2.5", "oops"])
def test_a_late_decimal_is_kept_and_late_text_is_refused_by_column_and_value(late, attempt, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 50_000)
    table = make_table(12_000).assign(size=[str(i % 700) for i in range(11_999)] + [late])
    outcome, run = attempt(table)
    if late == "oops":
        assert outcome.code == 2
        assert 'Column "size"' in outcome.err
        assert '"oops"' in outcome.err
        outcome, run = attempt(table, "--set", "data.missing=[oops]")
    profile = read_json(run / "stages" / "ingest" / "result.json")["data"]["profile"]["columns"]["size"]
    assert outcome.code == 0
    assert (profile["n_numbers"], profile["n_fractional"]) == ((12_000, 1) if late == "2.5" else (11_999, 0))


def test_a_column_of_digits_and_a_late_letter_is_one_set_of_categories(train, monkeypatch):
    monkeypatch.setattr(text_files, "CHUNK_BYTES", 20_000)
    table = make_table().assign(grade=[str(i % 3) for i in range(2900)] + ["X"] * 100)
    features = {each["name"]: each for each in read_json(train(table) / "model" / "model.json")["encoding"]["features"]}
    assert sorted(features["grade"]["categories"]) == ["0", "1", "2", "X"]


@pytest.mark.parametrize("setting", ["train.learners=[forest]", "train.learners=[aode]", "select.fitness=1nn"])
def test_extreme_numbers_are_counted_and_scores_stay_finite(setting, attempt, rarebird, table, save):
    table.loc[:59, "amount"] = np.resize([np.inf, -np.inf, 1e300, -1.7e308, 1.7e308, 5e-324], 60)
    outcome, run = attempt(table, "--set", setting)
    assert "20 infinite value(s)" in outcome.out
    assert "infinite values as extremes: 20 cell(s)" in rarebird("score", run, save(table), "--out", "o.csv").out
    assert pd.read_csv("o.csv")["probability"].between(0, 1).all()


@pytest.mark.parametrize("columns", [["colour", "region"], ["amount"]])
def test_a_table_of_categories_alone_or_of_one_feature_trains(columns, train, table):
    run = train(table[[*columns, "label"]], "--set", "train.learners=[forest,aode]")
    assert sorted(read_json(run / "features.json")["kept"]) == columns


def test_measurements_with_many_words_among_them_are_not_turned_into_categories(attempt, table):
    outcome, _ = attempt(table.assign(amount=np.where(table["amount"] < -0.8, "<LOD", table["amount"].astype(str))))
    assert (outcome.code, '"<LOD"' in outcome.err) == (2, True)


def test_a_category_s_letter_case_does_not_matter(train, table):
    mixed = table.assign(colour=np.where(table.index % 3, table["colour"], table["colour"].str.upper()))
    assert model_bytes(train(mixed)) == model_bytes(train(table))


def test_short_codes_that_differ_only_in_case_are_pointed_out(attempt, table):
    table.loc[:99, "region"] = "n"
    assert 'short codes in "region" that differ only in letter case' in attempt(table)[0].out
