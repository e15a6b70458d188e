"""Categories and words of free text stay in the model and the working files."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.support import AUTO, QUICK, make_table, read_json, settings

ADDRESSES = [f"quillon{number}@example.org" for number in range(8)]
PLANTED = re.compile(rb"quillon|zebedee|ottoline", re.IGNORECASE)


def with_people(table, share_named=0.5):
    """One name gives the label away, so that it is kept and warned of."""
    rng = np.random.default_rng(0)
    filler = [" ".join(rng.choice([f"word{i}" for i in range(300)], 8)) for _ in range(len(table))]
    first = np.where(table["label"] == "yes", " Zebedee", "")
    second = np.where(rng.random(len(table)) < np.where(table["label"] == "yes", 0.9, share_named), " Ottoline", "")
    return table.assign(owner=rng.choice(ADDRESSES, len(table)), note=np.array(filler) + first + second)


def holders(folder):
    files = [file for file in Path(folder).rglob("*") if file.is_file() and PLANTED.search(file.read_bytes())]
    return {next((part for part in file.parts if part in ("model", "stages")), str(file)) for file in files}


@pytest.mark.parametrize("recipe", [QUICK, AUTO], ids=["selected", "auto"])
def test_no_other_file_and_no_output_of_a_run_or_its_champion_holds_them(recipe, rarebird, table):
    with_people(table).to_csv("data.csv", index=False)
    with_people(make_table(1000, 1), share_named=0).to_csv("new.csv", index=False)
    Path("scoring.yaml").write_text("score: {path: new.csv, settle: 0, reasons: 2}")
    chosen = settings({"promote.method": "better", "data.always_keep": "[owner,note]"})
    run = ("run", "data.csv", "--label", "label", *recipe, *chosen)
    outcomes = [
        rarebird(*run, "--out", "runs/first"),
        rarebird(*run, "--out", "runs/second", "--set", "gate.suites=runs/first/suite.json"),
        rarebird("decide", "runs/second", "f_beta"),
        rarebird("score", "runs/models", "new.csv", "--out", "runs/scores.csv", "--reasons", 3),
        rarebird("score-new", "scoring.yaml", "runs"),
    ]
    assert [outcome.code for outcome in outcomes] == [0] * 5, outcomes
    assert not PLANTED.search(repr(outcomes).encode())
    assert holders("runs") == {"model", "stages"}
    assert read_json("runs/first/features.json")["leaks"] == ["note: has word 1"]
    assert '"note: has word 2" (PSI' in outcomes[-1].out


def test_the_data_docs_do_not_repeat_the_values_that_a_suite_lists(attempt, table, tmp_path):
    first, partition = ADDRESSES[0], {"values": ADDRESSES, "weights": [1 / 8] * 8}
    owner, pair = {"column": "owner"}, {"column_A": "owner", "column_B": "colour"}
    is_first = {"type": "comparison", "column": {"name": "owner"}, "operator": "==", "parameter": first}
    expectations = [
        ("values_to_be_in_set", owner | {"value_set": ADDRESSES}),
        ("values_to_not_be_in_set", owner | {"value_set": [first]}),
        ("distinct_values_to_equal_set", owner | {"value_set": ADDRESSES}),
        ("most_common_value_to_be_in_set", owner | {"value_set": ADDRESSES}),
        ("values_to_match_regex", owner | {"regex": "^quillon"}),
        ("values_to_match_regex_list", owner | {"regex_list": ["^quillon"]}),
        ("kl_divergence_to_be_less_than", owner | {"partition_object": partition, "threshold": 1}),
        ("pair_values_to_be_in_set", pair | {"value_pairs_set": [[first, "red"]]}),
        ("values_to_not_be_null", owner | {"row_condition": f'owner=="{first}"', "condition_parser": "pandas"}),
        ("values_to_not_be_null", owner | {"row_condition": is_first}),
    ]
    saved = [{"type": f"expect_column_{what}", "kwargs": kwargs} for what, kwargs in expectations]
    (tmp_path / "mine.json").write_text(json.dumps({"name": "mine", "expectations": saved}))
    outcome, run = attempt(with_people(table), "--set", "gate.suites=mine.json")
    assert (outcome.code, outcome.err.count("In the suite mine")) == (3, 2), outcome.err
    assert not PLANTED.search(repr(outcome).encode())
    assert holders(run) == {"stages"}
    [page] = (file.read_text() for file in (run / "data_docs" / "validations").rglob("*.html"))
    assert (page.count("(see the suite)") >= len(saved), "Rendering Error" in page) == (True, False)
