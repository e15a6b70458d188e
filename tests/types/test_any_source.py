"""A table of every type of column, trained from any source and scored from any other, gives equal scores."""

import json
import warnings
from datetime import time
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

import rarebird as package
from rarebird.config.data import ReadingOptions
from rarebird.model.export import as_onnx
from rarebird.model.registry import find_model
from rarebird.model.scoring import Wanted, score_table

TYPES = {
    "amount": "number",
    "rate": "number",
    "online": "boolean",
    "code": "category",
    "country": "category",
    "fee": "category",
    "shop_id": "id",
    "card": "id",
    "day": "datetime",
    "moment": "datetime",
    "opens": "time",
    "wait": "duration",
    "note": "text",
}
SETTINGS = {"select.method": "none", "train.learners": "forest", "train.forest.trees": 20, "report.baseline": False}
SETTINGS |= {"split.time": "none", "split.group": "none"}  # So that every column is a feature.
N_ROWS = 600


def make(seed):
    """As Arrow stores it. Every column but the cards has gaps."""
    rng = np.random.default_rng(seed)

    def draw(values):
        return rng.choice(np.array(values, object), N_ROWS).tolist()

    seconds = rng.integers(1_600_000_000, 1_700_000_000, N_ROWS)
    words = [*(f"word{i}" for i in range(30)), "Überweisung", "refund!"]
    columns = {
        "amount": rng.integers(-(10**6), 10**6, N_ROWS) / 100,
        "rate": rng.integers(0, 100, N_ROWS) / 100,
        "online": draw([True, False]),
        "code": draw(["0389", "389", "250", "250.00", "9E3314", "9E3538", "V45.1", "İstanbul"]),
        "country": draw(["NA", "NE", "DE"]),
        "fee": draw(["5%", "10%", "$5", "exempt"]),
        "shop_id": rng.integers(10**11, 10**11 + 90, N_ROWS),
        "card": pa.array([Decimal(4 * 10**18 + int(n)) for n in rng.integers(400, size=N_ROWS)], pa.decimal128(38)),
        "day": seconds.astype("datetime64[s]").astype("datetime64[D]"),
        "moment": pa.array(rng.permutation(seconds) * 10**6, pa.timestamp("us", "-05:00")),
        "opens": [time(s // 3600, s // 60 % 60, s % 60) for s in rng.integers(86_400, size=N_ROWS).tolist()],
        "wait": pa.array(rng.integers(1, 400_000, N_ROWS) * 10**6, pa.duration("us")),
        "note": [" ".join(rng.choice(words, rng.integers(4, 12))) for _ in range(N_ROWS)],
    }
    gaps = {name: rng.random(N_ROWS) < 0.04 * (name != "card") for name in columns}
    whole = pa.table(columns)
    table = pa.table({name: whole[name].take(pa.array(np.arange(N_ROWS), mask=gaps[name])) for name in columns})
    return table.append_column("label", pa.array(np.where(rng.random(N_ROWS) < 0.25, "yes", "no")))


def spelled(table, seed):
    """Rows of text, with each column in one of its usual spellings."""
    rng = np.random.default_rng(seed)
    true, false = rng.choice([("true", "false"), ("Y", "N"), ("yes", "no"), ("T", "F"), ("1", "0")])
    day = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%b %d, %Y", "%Y%m%d", "%d-%b-%y"])
    clock = rng.choice(["%H:%M:%S", "%I:%M:%S %p"])
    styles = {
        "amount": rng.choice(["{}", "${:,.2f}", "{:,.2f} €"]).format,
        "rate": rng.choice(["{}", "{:.0%}"]).format,
        "online": lambda value: str(true if value else false),
        "day": lambda value: value.strftime(day),
        "moment": rng.choice([str, lambda value: value.isoformat()]),
        "opens": lambda value: value.strftime(clock),
        "wait": rng.choice(
            [str, lambda value: str(pd.Timedelta(value)), lambda value: pd.Timedelta(value).isoformat()]
        ),
    }
    rows = table.to_pylist()
    return [{name: None if cell is None else styles.get(name, str)(cell) for name, cell in row.items()} for row in rows]


def sources(table, seed, folder, session):
    """By name, files and frames that all hold the table."""
    folder.mkdir()
    pd.DataFrame(spelled(table, seed)).to_csv(folder / "table.csv", index=False)
    lines = (json.dumps(row) for row in spelled(table, seed + 1))
    (folder / "table.jsonl").write_text("\n".join(lines))
    pq.write_table(table, folder / "table.parquet")
    # A spreadsheet has no offsets and no long whole numbers, and Spark no time of day.
    cells = pd.DataFrame(table.to_pylist()).assign(moment=[row["moment"] for row in spelled(table, seed)])
    cells.astype({"card": str, "wait": str}).to_excel(folder / "table.xlsx", index=False)
    as_text = table.set_column(table.column_names.index("opens"), "opens", table["opens"].cast(pa.string()))
    in_spark = session.createDataFrame(as_text)
    in_spark.coalesce(1).write.parquet(str(folder / "spark"))
    return {
        **{name: folder / f"table.{name}" for name in ("csv", "jsonl", "xlsx", "parquet")},
        "spark's parquet": folder / "spark",
        "pandas": table.to_pandas(),
        "pandas of text": pd.read_csv(folder / "table.csv", dtype=str, keep_default_na=False),
        "polars": pl.from_arrow(table.set_column(table.column_names.index("moment"), "moment", in_utc(table))),
        "spark": in_spark,
    }


def in_utc(table):
    return table["moment"].cast(pa.timestamp("us", "UTC"))


@pytest.fixture(scope="module")
def tables(spark, tmp_path_factory):
    spark.map(abs, [1, 2])  # Starts it.
    folder, session = tmp_path_factory.mktemp("sources"), SparkSession(spark._context)
    made = {seed: make(seed) for seed in range(3)}
    return [
        SimpleNamespace(table=made[seed], sources=sources(made[seed], seed, folder / str(seed), session))
        for seed in made
    ]


def probabilities(run, source, engine, tmp_path):
    if isinstance(source, type(tmp_path)):
        out = tmp_path / "scores.parquet"
        _, scored = score_table(find_model(run.folder), str(source), str(out), Wanted(), ReadingOptions(), engine)
        assert all("unknown" in note or "as dates" in note for note in scored.notes)
        return pq.read_table(out)["probability"].to_numpy()
    scored = run.model.score(source)
    return np.asarray((scored.toArrow() if hasattr(scored, "toArrow") else scored)["probability"])


NAMES = ["csv", "jsonl", "xlsx", "parquet", "spark's parquet", "pandas", "pandas of text", "polars", "spark"]


@pytest.mark.parametrize("name", NAMES)
def test_a_model_from_any_source_scores_every_source_alike(name, tables, engine, tmp_path):
    made = tables[NAMES.index(name) % len(tables)]
    warnings.simplefilter("ignore")  # Some of the ids are unknown.
    run = package.run(
        made.sources[name], "label", recipe="rosefw-rf", settings=SETTINGS, out=tmp_path / "run", engine="local"
    )
    model = run.model
    assert {column: kind.name for column, kind in model.model.encoding.types.items()} == TYPES
    expected = probabilities(run, made.table, engine, tmp_path)
    assert np.unique(expected).size > N_ROWS / 4

    for other, source in made.sources.items():
        np.testing.assert_array_equal(probabilities(run, source, engine, tmp_path), expected, other)
    for rows in (made.table.to_pylist(), made.sources["pandas"].to_dict("records")):
        assert [model.score(row)["probability"] for row in rows[:60]] == expected[:60].tolist()
    session = onnxruntime.InferenceSession(as_onnx(model.model))
    np.testing.assert_allclose(
        session.run(None, model.onnx_inputs(made.sources["pandas of text"]))[0], expected, atol=1e-6
    )


def test_every_column_moves_the_scores_and_equal_values_give_one_model(tables, tmp_path):
    made, warned = tables[0], warnings.catch_warnings(action="ignore")
    with warned:
        runs = [
            package.run(made.sources[name], "label", recipe="rosefw-rf", settings=SETTINGS, out=tmp_path / name)
            for name in ("parquet", "csv", "xlsx")
        ]
        scores = [run.model.probabilities(made.table) for run in runs]
        np.testing.assert_array_equal(scores[0], scores[1])
        np.testing.assert_array_equal(scores[0], scores[2])
        for i, name in enumerate(TYPES):
            shifted = made.table.set_column(i, name, made.table[name].take(np.roll(np.arange(N_ROWS), 1)))
            assert (runs[0].model.probabilities(shifted) != scores[0]).any(), name
