import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import rarebird_process, read_json


def with_positives(table, n):
    return table.assign(label=np.where(np.arange(len(table)) < n, "yes", "no"))


@pytest.mark.parametrize(
    ("spoil", "arguments", "complaint"),
    [
        (lambda table: table.head(0), [], "The table has 0 row(s)"),
        (lambda table: table.assign(label="no"), [], 'The label "label" has 1 class(es)'),
        (lambda table: table.assign(label=None), [], 'The label "label" has 0 class(es)'),
        (lambda table: table.assign(label=table.index % 101), [], "has 101 classes; the limit is 100. Name one with"),
        (lambda table: table.assign(label=["yse", *table["label"][1:]]), [], '"yse" has 1 row(s) in the data table'),
        (lambda table: table.assign(label=np.arange(len(table))), ["--positive", "5"], "over 1,000 values"),
        (lambda table: with_positives(table, 2), [], 'Class "yes" has 2 row(s) in the data table; it needs 3'),
        (lambda table: table, ["--set", "gate.min_class_rows=1000"], "it needs 1,000"),
        (lambda table: table.assign(label=table["label"][::2]), [], "50.0% of the data table's rows have no label"),
        (lambda table: table.assign(void=np.nan), [], 'Column "void" is 100.0% missing'),
        (lambda table: table, ["--set", "gate.max_missing=0.01"], 'Column "region" is'),
        (lambda table: table[["label"]].assign(same=1), [], "No column is left to learn from"),
    ],
)
def test_it_says_what_failed_exits_3_and_nothing_trains(spoil, arguments, complaint, attempt, table):
    outcome, run = attempt(spoil(table), *arguments)
    assert outcome.code == 3
    assert complaint in outcome.err
    assert sorted(folder.name for folder in (run / "stages").iterdir()) == ["gate", "ingest", "schema"]
    assert not read_json(run / "stages" / "gate" / "validation.json")["success"]


def test_nan_counts_as_missing_on_spark(table, tmp_path):
    nans = pa.array(np.full(len(table), np.nan), from_pandas=False)
    pq.write_table(pa.Table.from_pandas(table).append_column("void", nans), tmp_path / "data.parquet")
    arguments = ("--label", "label", "--out", tmp_path / "run", "--engine", "spark")
    outcome = rarebird_process("run", tmp_path / "data.parquet", *arguments)
    assert outcome.code == 3
    assert 'Column "void" is 100.0% missing' in outcome.err


def test_it_quotes_no_cell(attempt, table):
    outcome, run = attempt(table.assign(patient=["Private Name"] + [None] * 2999), "--set", "gate.max_missing=0.5")
    assert 'Column "patient"' in outcome.err
    assert "Private" not in outcome.err + (run / "stages" / "gate" / "validation.json").read_text()


def test_a_later_stage_cannot_be_run_past_it(attempt, rarebird, table):
    _, run = attempt(with_positives(table, 2))
    assert rarebird("stage", "train", run).code == 3


def test_an_ignored_column_is_not_judged(train, table):
    run = train(table.assign(void=np.nan), "--set", "data.ignore=[void]")
    assert read_json(run / "features.json")["left_out"] == {"void": "ignored by the recipe"}


def test_a_few_unlabelled_rows_are_left_out_and_counted(attempt, table):
    table.loc[:19, "label"] = "?"
    outcome, run = attempt(table)
    assert "Left out 20 row(s)" in outcome.out
    assert sum(map(sum, read_json(run / "metrics.json")["rows"].values())) == len(table) - 20


def test_a_test_set_with_other_label_values_is_stopped(attempt, table, save):
    outcome, _ = attempt(table, "--test", save(table.assign(label=table["label"] + "!")))
    assert outcome.code == 3
    assert 'other than "no", "yes"' in outcome.err


def test_a_split_with_one_class_is_refused_with_counts(attempt, table):
    positives = pd.concat([table.head(1).assign(label="yes")] * 30)
    outcome, _ = attempt(pd.concat([table.assign(label="no"), positives]))
    assert outcome.code == 3
    assert "validation 480 and 0" in outcome.err
