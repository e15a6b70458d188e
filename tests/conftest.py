import itertools
import os
import shutil
import sys
from collections import Counter

import hypothesis
import pytest

from rarebird.cli import main
from rarebird.engine import ThreadEngine
from rarebird.engine.spark import SparkEngine
from rarebird.validation import expectations
from tests.support import QUICK, ROOT, Outcome, make_table, required

pytest_plugins = ["tests.servers"]

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("quick")

# Few tests, but long ones. Begun last, they would leave the other process idle.
LONG_FILES = ("test_one_pass.py", "test_dag_runs.py", "test_same_model.py", "test_stores.py", "test_real_data.py")
LONG_FILES += ("test_install.py", "test_serving.py", "test_bench.py", "test_mlflow.py", "test_with_history.py")

# `make test` saves the classes that Spark's JVM loads. A JVM that they do not fit starts without them.
if (spark_classes := ROOT / ".venv" / "spark.jsa").exists():
    os.environ.setdefault("SPARK_SUBMIT_OPTS", f"-XX:SharedArchiveFile={spark_classes} -Xlog:cds*=off")


def pytest_collection_modifyitems(items):
    """The long files first, and then those with the most tests."""
    n_tests = Counter(item.path for item in items)
    places = {name: place for place, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: (places.get(item.path.name, len(places)), -n_tests[item.path], item.path))


@pytest.fixture(scope="session", autouse=True)
def judge_equal_checks_once():
    """Great Expectations takes half of a small run's time, and many runs ask it the same of the same profile."""
    judge, verdicts = expectations.judge_checks, {}

    def remembering(checks):
        if (key := repr(checks)) not in verdicts:
            verdicts[key] = judge(checks)
        return verdicts[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(expectations, "judge_checks", remembering)
        yield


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
