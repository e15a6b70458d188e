import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rarebird as package
from rarebird.config.expressions import parse_expression
from rarebird.model.export import as_onnx
from tests.support import make_table, rarebird_process, read_json, settings, with_days

EXPRESSIONS = {
    "mixed": "-amount * 2 + sqrt(`the ``count```) / (noise - 1) ** 2",
    "logs": "log(amount) + exp(min(noise, 1)) - floor(max(abs(amount), 0.5))",
    "tests": "(amount > noise) + (amount <= 0) + (`the ``count``` != 3) + (`the ``count``` == 2) + (noise >= 1)",
    "by zero": "1 / `the ``count``` + (noise < 0)",
    "waited": "paid - day",
}
OWN = """
from dataclasses import dataclass

from rarebird.features.transformer import Transformer


@dataclass(frozen=True)
class Distance(Transformer):
    centre: float

    @classmethod
    def inputs(cls, columns):
        return [[column] for column in columns if column.name == "x"]

    @classmethod
    def fit(cls, columns, sample, labels):
        return cls(float(sample["x"].to_numpy()[labels == 1].mean()))

    @property
    def feature_names(self):
        return ["distance"]

    def transform(self, values, names):
        return [abs(values.numbers("x") - self.centre)]
"""


def test_expressions_are_what_pandas_gives_in_files_rows_and_onnx(train, rarebird, save):
    table = with_days(make_table(), "2024-01-01", 90)
    table["paid"] = pd.to_datetime(table["day"]) + pd.to_timedelta(table["count"] * 12, "h")
    a, c, n, gap = table["amount"], table["count"], table["noise"], table["noise"] * 0
    with np.errstate(all="ignore"):
        naive = {
            "mixed": -a * 2 + np.sqrt(c) / (n - 1) ** 2,
            "logs": np.log(a) + np.exp(np.minimum(n, 1)) - np.floor(np.maximum(abs(a), 0.5)),
            "tests": gap + (a > n) + (a <= 0) + (c != 3) + (c == 2) + (n >= 1),
            "by zero": gap + 1 / c + (n < 0),
            "waited": c / 2,
        }
    data = save(table := table.rename(columns={"count": "the `count`"}))
    changes = {f"features.expressions.{name}": f"'{text}'" for name, text in EXPRESSIONS.items()}
    run = train(data, *settings(changes | {"split.time": "none", "select.method": "none"}))
    assert rarebird("features", run, data, "--out", "out.parquet").code == 0
    for name, values in naive.items():
        assert_allclose(pd.read_parquet("out.parquet")[name], values.where(np.isfinite(values)), atol=1e-9)

    model = package.load(run)
    scores = model.score(table)["probability"]
    assert [model.score(row)["probability"] for row in table[:40].to_dict("records")] == scores[:40].tolist()
    exported = onnxruntime.InferenceSession(as_onnx(model.model)).run(["probability"], model.onnx_inputs(table))[0]
    assert_allclose(exported, scores, atol=1e-6)


@pytest.mark.parametrize(
    "text",
    ["__import__('os').getcwd()", "a.b", "a[0]", "'a' + b", "a if b else c", "min(a)", "a < b < c", "a +", "3", "a\0"],
)
def test_only_arithmetic_is_an_expression(text):
    with pytest.raises(ValueError, match=r"not arithmetic|cannot be read|names no column"):
        parse_expression(text)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("expressions.x", "amuont * 2", '"amuont", which is the label or no column. Did you mean'),
        ("expressions.x", "label * 2", '"label", which is the label or no column'),
        ("expressions.x", "colour * 2", '"colour", which holds neither numbers nor dates'),
        ("expressions.amount", "count * 2", "has the name of a column"),
        ("expressions.x", "a" + "+a" * 500, "operations deep"),
        ("transformers", "nowhere:Thing", "cannot be imported"),
        ("transformers", "subprocess:Popen", "subclass of rarebird.features.transformer.Transformer"),
    ],
)
def test_a_mistake_is_named_before_anything_is_trained(key, value, words, attempt, table):
    outcome, run = attempt(table, "--set", f"features.{key}={value}")
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err
    assert not (run / "stages" / "split").exists()


def test_a_class_of_the_user_s_is_fitted_saved_and_replayed(save, tmp_path, rarebird):
    (tmp_path / "mine.py").write_text(OWN)
    x = np.random.default_rng(0).normal(5, 1, 2000)
    data, run = save(pd.DataFrame({"x": x, "label": abs(x - 6) < 0.2})), tmp_path / "run"
    changes = settings({"features.transformers": "mine:Distance", "features.method": "none", "train.learners": "nb"})
    for command in (
        ("run", data, "--label", "label", *changes, "--out", run),
        ("features", run, data, "--out", "f.csv"),
    ):
        assert (outcome := rarebird_process(*command, PYTHONPATH=str(tmp_path))).code == 0, outcome.err
    assert read_json(run / "features.json")["kept"] == ["x", "distance"]
    assert_allclose(pd.read_csv("f.csv")["distance"], abs(x - 6), atol=0.05)
    (tmp_path / "mine.py").unlink()
    assert "mine:Distance cannot be imported" in rarebird("score", run, data, "--out", "scores.csv").err
