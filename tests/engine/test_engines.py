import operator
import os
import re
import sys
import threading
from importlib import metadata

import pytest

from rarebird.engine import ThreadEngine, launching
from rarebird.errors import InputError, RarebirdError
from tests.support import ROOT


@pytest.fixture(params=["engine", "spark"])
def any_engine(request):
    return request.getfixturevalue(request.param)


def test_map_keeps_order_and_reports_progress(any_engine):
    reports = []
    any_engine.on_progress = lambda *report: reports.append(report)
    assert any_engine.map(lambda n: n * n, range(30)) == [n * n for n in range(30)]
    assert (reports[0], reports[-1]) == ((0, 30), (30, 30))
    assert any_engine.map(abs, []) == []


@pytest.mark.parametrize("n_items", [1, 50])
def test_reduce_takes_every_item_once(any_engine, n_items):
    assert sorted(any_engine.reduce(lambda n: [n], range(n_items), operator.iadd)) == list(range(n_items))


def test_bad_input_in_a_task_reaches_the_caller_as_itself(any_engine):
    def task(n):
        if n == 7:
            raise InputError("row 7")
        return n

    with pytest.raises(InputError, match=r"^row 7$"):
        any_engine.map(task, range(9))
    with pytest.raises(InputError, match=r"^row 7$"):
        any_engine.reduce(task, range(9), operator.add)


def test_a_fault_in_a_task_is_not_taken_for_bad_input(any_engine):
    with pytest.raises((ZeroDivisionError, RarebirdError), match="division by zero") as caught:
        any_engine.map(lambda n: 1 / n, range(3))
    assert not isinstance(caught.value, InputError)


def test_a_full_disk_is_one_sentence_after_spark_has_read_a_table_too(spark, save, table):
    def fill_the_disk(_):
        raise OSError("No space left on device")

    spark.export_table(f"table:parquet.`{save(table, '.parquet')}`", lambda _, batches: list(batches))
    with pytest.raises(RarebirdError, match=r"rerun\.\nNo space left on device$"):
        spark.map(fill_the_disk, range(2))


def test_local_spark_keeps_a_lone_task_and_gives_more_to_its_workers(spark):
    assert spark.map(lambda _: os.getpid(), [0]) == [os.getpid()]
    assert os.getpid() not in spark.map(lambda _: os.getpid(), [0, 1])


@pytest.mark.parametrize(("n_items", "least", "n_shards"), [(1, 5, 1), (3, 0, 3), (50, 0, 4), (50, 6.5, 8), (5, 99, 5)])
def test_shards_are_even_and_fill_the_slots(engine, n_items, least, n_shards):
    shards = engine.in_shards(range(n_items), least)
    assert [item for shard in shards for item in shard] == list(range(n_items))
    assert len(shards) == n_shards
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_threads_run_at_the_same_time():
    meeting = threading.Barrier(2, timeout=20)
    with ThreadEngine(2) as engine:
        assert sorted(engine.map(lambda _: meeting.wait(), range(2))) == [0, 1]


def test_both_pyspark_packages_are_locked_and_installed_at_one_version():
    locked = re.findall(r"^pyspark(?:-client)?==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    assert locked == [metadata.version("pyspark"), metadata.version("pyspark-client")] == [locked[0]] * 2


def test_mismatched_pyspark_packages_are_named(tmp_path, monkeypatch):
    (tmp_path / "pyspark_client-4.0.0.dist-info").mkdir()
    (tmp_path / "pyspark_client-4.0.0.dist-info" / "METADATA").write_text("Name: pyspark-client\nVersion: 4.0.0\n")
    monkeypatch.setattr("sys.path", [*sys.path, str(tmp_path)])
    with pytest.raises(InputError, match=r"pyspark-client 4\.0\.0"):
        launching.spark_environment("local")
