"""A new learner, or a new transformer, is one module and one line of the registry."""

import os
import shutil
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose

from tests.support import ROOT, read_json, settings

LEARNER = """
from dataclasses import dataclass

import numpy as np

from rarebird.arrays import Floats
from rarebird.config.section import Section, setting
from rarebird.learners.base import Learner
from rarebird.data.blocks import count_training_codes


class VoteSettings(Section):
    prior: float = setting(5.0, "Rows added to each code.", gt=0)


@dataclass(frozen=True)
class Vote(Learner):
    Settings = VoteSettings
    logs: Floats

    @classmethod
    def fit(cls, data, settings, engine, seed):
        counts = count_training_codes(data.blocks, engine)[1].transpose(0, 2, 1) + settings.prior
        return cls(np.log(counts / counts.sum(axis=1, keepdims=True)))

    def score(self, codes):
        return self.logs[np.arange(codes.shape[1]), codes].sum(axis=1)

    def to_onnx(self, g, codes):
        return g.total(g.look_up(self.logs, codes))
"""
TRANSFORMER = """
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa

from rarebird.arrays import Floats


def numbers(table):
    return np.column_stack([table[name].to_numpy() for name in "xy"])


@dataclass(frozen=True)
class Products:
    name: str
    means: Floats

    @classmethod
    def inputs(cls, columns):
        return list(map(list, combinations([column for column in columns if column.name in ("x", "y")], 2)))

    @classmethod
    def fit(cls, columns, sample, labels):
        return cls(" times ".join(sample.column_names), np.nanmean(numbers(sample), axis=0))

    @property
    def feature_names(self):
        return [self.name]

    def transform(self, table, names):
        return [pa.array((numbers(table) - self.means).prod(axis=1)) for _ in names]
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python on a copy of the package that has the two modules and their lines."""
    folder = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(ROOT / "pipelines" / "rarebird", folder / "rarebird")
    (package / "learners" / "vote.py").write_text(LEARNER)
    (package / "features" / "products.py").write_text(TRANSFORMER)
    registry = (package / "config" / "methods.py").read_text()
    for kind, line in {
        "LEARNERS": 'vote="learners.vote:Vote"',
        "TRANSFORMERS": 'products="features.products:Products"',
    }.items():
        registry = registry.replace(f"{kind} = Registry(\n", f"{kind} = Registry(\n    {line},\n")
    (package / "config" / "methods.py").write_text(registry)

    def call(*arguments):
        environment = os.environ | {"PYTHONPATH": str(folder)}
        done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call


def test_a_new_learner_has_settings_trains_scores_and_exports(python, table, save, tmp_path):
    data, run = save(table[["count", "amount", "label"]]), tmp_path / "run"
    changes = settings({"train.learners": "vote", "train.vote.prior": 20})
    python("-m", "rarebird", "run", data, "--label", "label", "--out", run, *changes)
    assert read_json(run / "metrics.json")["test"]["roc_auc"] > 0.8
    assert yaml.safe_load((run / "recipe.yaml").read_text())["train"]["vote"] == {"prior": 20}
    assert "Rows added to each code." in python("-m", "rarebird", "schema")

    python("-m", "rarebird", "score", run, data, "--out", tmp_path / "scores.parquet", "--reasons", 1)
    python("-m", "rarebird", "export", run, "--onnx", tmp_path / "model.onnx")
    inputs = {name: table[[name]].to_numpy(float) for name in ("count", "amount")}
    exported = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["probability"], inputs)[0]
    assert_allclose(exported, pd.read_parquet(tmp_path / "scores.parquet")["probability"], atol=1e-6)


def test_a_new_transformer_of_two_columns_is_fitted_saved_and_replayed(python, save, tmp_path):
    x, y = np.random.default_rng(0).normal(10, 1, (2, 3000)).round(3)
    data, run = save(pd.DataFrame({"x": x, "y": y, "label": (x - 10) * (y - 10) > 1})), tmp_path / "run"
    python(
        "-m",
        "rarebird",
        "run",
        data,
        "--label",
        "label",
        "--out",
        run,
        *settings({"train.learners": "nb", "features.method": "none"}),
    )
    assert read_json(run / "features.json")["kept"] == ["x", "y", "x times y"]
    assert read_json(run / "metrics.json")["test"]["average_precision"] > 0.9

    python("-m", "rarebird", "score", run, data, "--out", tmp_path / "scores.parquet", "--reasons", 1)
    scores = pd.read_parquet(tmp_path / "scores.parquet")
    assert set(scores["reason_1"][scores["prediction"] == "True"]) == {"x and y"}
    one_row = f"import rarebird; print(rarebird.load({str(run)!r}).score(dict(x={x[0]}, y={y[0]}))['probability'])"
    assert float(python("-c", one_row)) == scores["probability"][0]
