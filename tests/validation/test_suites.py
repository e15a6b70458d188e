import json

import numpy as np
import pandas as pd
import pytest

from rarebird.validation import suites
from tests.support import EXAMPLE, ROOT, make_table, read_json

NO_TRAINING = ("--set", "train.learners=none", "--set", "select.method=none")


def save_suite(file, *expectations):
    saved = [{"type": f"expect_{what}", "kwargs": settings} for what, settings in expectations]
    file.write_text(json.dumps({"name": "mine", "expectations": saved}))
    return ("--set", f"gate.suites={file}")


@pytest.mark.parametrize(
    ("later", "complaint"),
    [
        (lambda: make_table(3000, seed=1), None),
        (lambda: make_table(300, seed=2), None),
        (lambda: make_table(seed=1).drop(columns="colour"), 'column "colour" fails expect_column_to_exist'),
        (lambda: make_table(seed=1).eval("amount = amount * 100"), 'column "amount" fails expect_column_quantile'),
        (lambda: make_table(seed=1).eval("count = count * 2.2"), 'column "count" fails expect_column_quantile'),
        (lambda: make_table(seed=1).assign(colour="#f00"), 'column "colour" fails expect_column_unique_value_count'),
        (lambda: make_table(seed=1).replace({"red": "R"}), 'column "colour" fails expect_column_value_lengths'),
        (lambda: make_table(120, seed=1), "the table fails expect_table_row_count_to_be_between, at 120"),
    ],
)
def test_the_learnt_suite_passes_more_of_the_same_and_catches_what_changed(later, complaint, attempt, train, table):
    suite = train(table, *NO_TRAINING) / "suite.json"
    outcome, _ = attempt(later(), "--set", f"gate.suites={suite}", *NO_TRAINING)
    assert outcome.code == (3 if complaint else 0), outcome.err
    assert (complaint or "") in outcome.err


def test_the_learnt_suite_is_an_ordinary_one(train, table):
    from great_expectations import ExpectationSuite

    from rarebird.validation.expectations import new_context, validate

    context = new_context()
    suite = ExpectationSuite(**read_json(train(table, *NO_TRAINING) / "suite.json"))
    assert validate(context, [(make_table(seed=3), suite.expectations)], "BASIC").success


def test_a_user_s_suite_sees_every_row_and_no_cell_is_quoted(attempt, table, tmp_path, monkeypatch, browser):
    monkeypatch.setattr(suites, "_MOST_CELLS", 3000)
    table.loc[2998:, "region"] = "Private Road"
    setting = save_suite(
        tmp_path / "mine.json",
        ("column_values_to_be_in_set", {"column": "region", "value_set": list("NESW")}),
        ("column_distinct_values_to_be_in_set", {"column": "region", "value_set": list("NESW")}),
        ("column_pair_values_a_to_be_greater_than_b", {"column_A": "count", "column_B": "amount", "mostly": 0.5}),
        ("column_values_to_be_in_set", {"column": "label", "value_set": ["yes", "no"]}),
        ("table_column_count_to_equal", {"value": 6}),
    )
    outcome, run = attempt(table, *setting)
    assert (outcome.code, outcome.err.count("In the suite mine")) == (3, 2)
    assert 'column "region" fails expect_column_values_to_be_in_set in 2 row(s)' in outcome.err
    assert not any(b"Private" in file.read_bytes() for file in (run / "data_docs").rglob("*.html"))

    outcome, run = attempt(table, *setting, "--set", "gate.actions.suites=warn")
    page = browser.new_page(offline=True)
    page.goto((run / "report.html").as_uri())
    assert "fails expect_column_values_to_be_in_set" in page.inner_text("#notes")
    page.click("text=Data Docs")
    assert "mine" in page.content()
    [results] = (run / "data_docs" / "validations").rglob("*.html")
    assert "region" in results.read_text()


def test_the_example_s_own_suite_passes(attempt):
    outcome, run = attempt(EXAMPLE, "--recipe", ROOT / "include" / "recipes" / "hypothyroid.yaml", label="class")
    assert outcome.code == 0, outcome.err
    assert read_json(run / "metrics.json")["checks"]["suite 1-hypothyroid"] == "passed"


def test_a_file_that_is_no_suite_is_named(attempt, table, tmp_path):
    outcome, _ = attempt(table, *save_suite(tmp_path / "odd.json", ("miracles", {})))
    assert (outcome.code, "odd.json is not a Great Expectations" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("spoil", "check", "complaint"),
    [
        (lambda table: pd.concat([table, table]), "duplicates", "50.0% of the rows repeat"),
        (
            lambda table: pd.concat([table, table.assign(label="no")[:900]]),
            "conflicts",
            "same features as a row of another class",
        ),
        (lambda table: table[:300], "few_positives", "positives, the decision and the scores are rough"),
    ],
)
def test_a_check_that_warns_can_be_made_to_block(spoil, check, complaint, attempt, table):
    warned, blocked = attempt(spoil(table))[0], attempt(spoil(table), "--set", f"gate.actions.{check}=block")[0]
    assert (warned.code, blocked.code) == (0, 3)
    assert complaint in warned.out
    assert complaint in blocked.err


@pytest.mark.parametrize(
    ("setting", "code"),
    [
        *[("types.amount=numeric", 0), ("types.colour=numeric", 3), ("types.gone=date", 3)],
        *[("ranges.count=[0,null]", 0), ("ranges.count=[1,99]", 3), ("ranges.amount=[-9,1]", 3)],
    ],
)
def test_types_and_ranges_are_held(setting, code, attempt, table):
    assert attempt(table, "--set", f"gate.{setting}", *NO_TRAINING)[0].code == code


@pytest.mark.parametrize("name", ["refund", "outcome"])
def test_a_column_that_gives_the_label_away_is_named_first(name, attempt, table):
    is_positive, noise = table["label"] == "yes", np.random.default_rng(0).random(len(table))
    leaks = {"refund": noise + is_positive, "outcome": np.where(is_positive, "closed", None)}
    outcome, run = attempt(table.assign(**{name: leaks[name]}))
    assert outcome.out.strip().startswith(f'Possible leak: the label is all but given away by "{name}" alone')
    assert 'id="leaks"' in (run / "report.html").read_text()
    assert "leak" not in attempt(table)[0].out.split("Model:")[0]
