import itertools
import os
import shutil
import sys

import hypothesis
import pytest

from rarebird.cli import main
from rarebird.engine import ThreadEngine
from rarebird.engine.spark import SparkEngine
from tests.support import QUICK, Outcome, make_table, required

pytest_plugins = ["tests.servers"]

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture
def engine():
    with ThreadEngine(2) as threads:
        yield threads


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """The one Spark of this process. It starts when it is first used."""
    with SparkEngine("local[2]", {"spark.driver.memory": "1g"}, tmp_path_factory.mktemp("spark") / "log") as engine:
        yield engine


@pytest.fixture
def with_spark(spark):
    return ThreadEngine(2, spark)


@pytest.fixture
def table():
    return make_table()


@pytest.fixture
def rarebird(monkeypatch, capsys, tmp_path):
    """Call the command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["rarebird", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def save(tmp_path):
    """Write a frame to a new file, as CSV unless the suffix says Parquet."""
    numbers = itertools.count()

    def write(frame, suffix=".csv", **options):
        file = tmp_path / f"table-{next(numbers)}{suffix}"
        (frame.to_parquet if suffix == ".parquet" else frame.to_csv)(file, index=False, **options)
        return file

    return write


@pytest.fixture
def attempt(rarebird, save, tmp_path):
    """Run a frame or a file with quick settings. Returns the outcome and the run folder."""
    numbers = itertools.count()

    def run(data, *arguments, label="label"):
        out = tmp_path / f"run-{next(numbers)}"
        file = data if isinstance(data, str | os.PathLike) else save(data)
        return rarebird("run", file, "--label", label, "--out", out, *QUICK, *arguments), out

    return run


@pytest.fixture
def train(attempt):
    def run(*arguments, **options):
        outcome, out = attempt(*arguments, **options)
        assert outcome.code == 0, outcome.err
        return out

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = required(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
