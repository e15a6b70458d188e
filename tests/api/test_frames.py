import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

import rarebird
from rarebird.errors import InputError
from tests.support import make_table, model_bytes, with_days, with_four_classes

QUICK = {
    "train.boost.rounds": 20,
    "train.extra_trees.trees": 20,
    "split.inner_folds": 1,
    "data.missing": ["-999", "green"],
}


def run(data, out, **options):
    return rarebird.run(data, "label", out=out, settings=QUICK, **options)


@pytest.fixture(scope="module")
def table():
    return (
        with_days(make_table(), "2025-01-01", 90)
        .rename(columns={"amount": "a.b"})
        .assign(flag=lambda each: each["count"] > 3)
    )


@pytest.fixture(scope="module")
def result(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    table.to_csv(folder / "table.csv", index=False)
    return run(folder / "table.csv", folder / "run")


@pytest.fixture(scope="module")
def makers(spark):
    return {
        "pandas": lambda table: table.astype({"region": "category"}).set_axis(table.index + 7),
        "polars": lambda table: pl.from_pandas(table).cast({"region": pl.Categorical}),
        "lazy": lambda table: pl.from_pandas(table).lazy(),
        "arrow": pa.Table.from_pandas,
        "spark": lambda table: SparkSession(spark._context).createDataFrame(pa.Table.from_pandas(table)),
    }


@pytest.mark.parametrize("kind", ["pandas", "polars", "lazy", "arrow", "spark"])
def test_any_frame_trains_its_file_s_model_and_scores_as_the_command_does(
    kind, makers, table, result, rarebird, save, tmp_path
):
    assert model_bytes(run(makers[kind](table), tmp_path / "run")) == model_bytes(result)
    rows = table.drop(columns="label").assign(id=table.index, noise=table["noise"].fillna(-999))
    assert (
        rarebird(
            "score", result.folder, save(rows), "--keep", "id", "--keep", "a.b", "--reasons", 1, "--out", "a.parquet"
        ).code
        == 0
    )
    frame = makers[kind](rows.rename(columns={"colour": "COLOUR"}))
    scored = result.model.score(frame, ["id", "a.b"], reasons=1)
    assert type(scored) is (pl.DataFrame if kind == "lazy" else type(frame))
    if kind == "pandas":
        assert scored.index.equals(frame.index)
    scored = scored if kind == "pandas" else scored.toPandas() if kind == "spark" else scored.to_pandas()
    expected = pd.read_parquet("a.parquet").astype({"id": int, "a.b": float})
    pd.testing.assert_frame_equal(scored.reset_index(drop=True), expected)


def test_a_spark_frame_is_not_read_until_it_is_asked_for(makers, table, result, spark):
    frame, jobs = makers["spark"](table), spark._context.statusTracker().getJobIdsForGroup
    before = jobs()
    scored = result.model.score(frame)
    assert jobs() == before
    assert scored.count() == len(table)


def test_a_row_scores_as_it_does_in_a_frame_however_it_is_spelled(table, result):
    model, rows = pickle.loads(pickle.dumps(result.model)), table[:200].astype(object)
    rows.loc[:5, "noise"] = [-999, "1.5", None, np.inf, "NA", np.float32(0.1).item()]
    rows.loc[:3, "colour"] = [" RED ", "unheard of", None, 3]
    rows.loc[:9, "a.b"] = model.model.encoding.features[model.model.encoding.names.index("a.b")].edges[100:110]
    assert [model.score(row, reasons=1) for row in rows.to_dict("records")] == model.score(rows, reasons=1).to_dict(
        "records"
    )
    assert model.score(rows[:0]).columns.tolist() == ["probability", "prediction"]


def test_many_classes_give_a_probability_each(table, tmp_path):
    model = run(with_four_classes(table), tmp_path).model
    assert model.probabilities(table).sum(axis=1) == pytest.approx(1)
    assert list(model.score(table.iloc[0].to_dict())) == [
        *(f"probability_{name}" for name in model.classes),
        "prediction",
    ]


def test_bad_input_is_named_and_a_foreign_folder_is_left_alone(table, result, tmp_path):
    for data, complaint in (
        (table.drop(columns="count"), 'lacks the model\'s feature.* "count"'),
        ({"count": 1}, "The row lacks"),
        (table.assign(count="many"), '"count" holds numbers'),
        (table.to_numpy(), "Give a pandas"),
        (table.to_dict("list"), "A dict is one row"),
    ):
        with pytest.raises(InputError, match=complaint):
            result.model.score(data)
    (tmp_path / "mine.txt").touch()
    with pytest.raises(InputError, match="something other than a run"):
        run(table, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["mine.txt"]


def test_the_same_frame_again_trains_nothing_and_another_does(table, tmp_path):
    def trained(frame):
        return Path(run(frame, tmp_path), "stages", "train-boost", "done.json").stat().st_mtime_ns

    assert trained(table) == trained(table.copy()) != trained(table[1:])


def test_a_notebook_shows_the_report_with_its_slider(result, browser):
    page = browser.new_page()
    page.set_content(result._repr_html_())
    assert "Precision is" in page.frame_locator("iframe").locator("#rates").inner_text()
    assert "Of every 100 alerts" in repr(result)
