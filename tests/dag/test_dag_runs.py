"""DAGs under `airflow dags test` and `airflow tasks test`, with real spark-submit tasks."""

import json
import subprocess
import sys

import pytest

from benchmarks.planted import planted_table
from rarebird.io.location import Location
from tests.servers import DATABASE_PASSWORD, S3_KEY, S3_SECRET
from tests.support import ROOT, learner_bytes, model_bytes, read_json

SECRET = "planted-s3cret-value"


def submits(output):
    return output.count("Spark-Submit cmd")


def connection(**fields):
    return {"AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", "host": "local[2]", **fields})}


@pytest.mark.parametrize("file", sorted((ROOT / "dags").glob("*.py")), ids=lambda file: file.name)
def test_a_dag_file_imports_nothing_heavy(file, tmp_path):
    program = (
        f"import runpy, sys; dag = runpy.run_path({str(file)!r})['dag']; dag.validate();"
        "print(*dag.task_ids, *{'numba', 'pyarrow', 'pyspark', 'great_expectations', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], env={"AIRFLOW_HOME": tmp_path}, capture_output=True)
    tasks = b"ingest gate split select encode rebalance train crossvalidate evaluate"
    promotion = b" promote" if file.stem == "payments" else b""
    assert done.stdout.splitlines()[-1] == tasks + promotion, done.stderr


def test_each_task_follows_the_one_before(tmp_path):
    program = (
        "from rarebird.dag import build_dag; from rarebird.recipe import load_recipe;"
        "dag = build_dag(load_recipe().changed({'promote.method': 'better', 'mlflow.experiment': 'a'}));"
        "print(*(f'{task.task_id}>{later}' for task in dag.tasks for later in task.downstream_task_ids))"
    )
    done = subprocess.run([sys.executable, "-c", program], env={"AIRFLOW_HOME": tmp_path}, capture_output=True)
    assert done.stdout.splitlines()[-1] == (
        b"ingest>gate gate>split split>select select>encode encode>rebalance rebalance>train train>crossvalidate "
        b"crossvalidate>evaluate evaluate>track track>promote"
    )


def test_the_demo_trains_the_command_line_s_model_and_shows_no_secret(airflow, rarebird):
    done = airflow(script="demo", RAREBIRD_DAGS=str(ROOT / "dags"), **connection(login="me", password=SECRET))
    assert done.returncode == 0, done.stdout
    [run] = airflow.runs("hypothyroid")
    assert str(run / "report.html") in done.stdout
    assert "TPR×TNR" in done.stdout
    log = (airflow.folder / "runs" / "demo.log").read_text()
    assert submits(log) == 9
    assert "--learner=forest --also=baseline" in log
    assert "--learner=aode --also=folds" in log
    assert not any(SECRET.encode() in file.read_bytes() for file in airflow.folder.rglob("*") if file.is_file())

    assert rarebird("run", "--recipe", ROOT / "include" / "recipes" / "hypothyroid.yaml", "--out", "run").code == 0
    assert model_bytes(run) == model_bytes("run")
    assert learner_bytes(run) == learner_bytes("run")


@pytest.mark.slow
def test_the_eus_dag_trains_the_form_s_learners_as_the_command_line_does(airflow, table, save, rarebird):
    form = {"data": str(save(table)), "label": "label", "learners": ["aode", "knn", "tan", "nb"]}
    done = airflow("dags", "test", "eus-aode", "--conf", json.dumps(form), RAREBIRD_DAGS=str(ROOT / "dags"))
    assert (done.returncode, submits(done.stdout)) == (0, 10), done.stdout
    [run], learners = airflow.runs("eus-aode"), ("--set", f"train.learners={form['learners']}")
    assert (
        rarebird("run", form["data"], "--label", "label", "--recipe", "eus-aode", "--out", "run", *learners).code == 0
    )
    assert model_bytes(run) == model_bytes("run")
    assert learner_bytes(run) == learner_bytes("run")


@pytest.mark.slow
def test_any_task_can_be_tested_alone_and_undated_runs_get_folders_of_their_own(airflow):
    before = airflow.runs("small")
    for task in (["train", "--map-index", "0"], ["ingest"]):
        done = airflow("tasks", "test", "small", *task)
        assert (done.returncode, submits(done.stdout)) == (0, 1), done.stdout
    trained, ingested = sorted(set(airflow.runs("small")) - set(before))
    assert (trained / "stages" / "train-forest" / "done.json").exists()
    assert [folder.name for folder in ingested.glob("stages/*/")] == ["ingest"]


def test_a_failed_gate_fails_the_run_in_one_attempt_and_a_passing_fault_is_retried(airflow, table, save, tmp_path):
    flaky = tmp_path / "spark3-submit"
    flaky.write_text('#!/bin/sh\n[ -e "$0.tried" ] && exec spark-submit "$@"\ntouch "$0.tried"\nexit 1\n')
    flaky.chmod(0o755)
    before = airflow.runs("small")
    done = airflow(
        *("dags", "test", "small", "--conf", json.dumps({"data": str(save(table.assign(label="no")))})),
        PATH=f"{tmp_path}:{airflow.environment['PATH']}",
        **connection(extra={"spark-binary": flaky.name}),
    )
    assert done.returncode != 0
    assert "has 1 class(es)" in done.stdout
    stages = [line.split(" stage ")[1].split()[0] for line in done.stdout.splitlines() if "Spark-Submit cmd" in line]
    assert stages == ["ingest", "ingest", "gate"]
    [run] = set(airflow.runs("small")) - set(before)
    assert sorted(folder.name for folder in run.glob("stages/*/")) == ["gate", "ingest", "schema"]


def test_a_missing_connection_is_named_and_nothing_is_submitted(airflow):
    settings = {"data.path": str(airflow.folder / "data.csv"), "data.label": "label", "spark.connection": "absent"}
    airflow.add_dag("unconnected", settings)
    done = airflow("dags", "test", "unconnected")
    assert (done.returncode != 0, submits(done.stdout)) == (True, 0)
    assert 'no connection "absent"' in done.stdout


def test_cluster_deploy_mode_is_refused_before_submitting(airflow):
    done = airflow("dags", "test", "small", **connection(extra={"deploy-mode": "cluster"}))
    assert (done.returncode != 0, submits(done.stdout)) == (True, 0)
    assert "Set its deploy mode to client" in done.stdout


def test_form_values_are_validated(airflow):
    done = airflow("dags", "test", "small", "--conf", json.dumps({"keep": 0}))
    assert (done.returncode != 0, submits(done.stdout)) == (True, 0)
    assert "keep" in done.stdout


def test_credentials_come_from_connections_and_show_nowhere(airflow, s3, s3_server, database, table, monkeypatch):
    Location.of(f"{s3}/for-dag.csv").write_text(table.to_csv(index=False))
    for name in ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    data = {"path": f"{database.url}#select * from cases", "test": f"{s3}/for-dag.csv", "label": "label"}
    settings = {"data": data | {"connections": ["store", "db"]}, "spark.conf.spark.jars": database.driver}
    airflow.add_dag("remote", settings)
    store = {"conn_type": "aws", "login": S3_KEY, "password": S3_SECRET, "extra": {"endpoint_url": s3_server}}
    db = {"conn_type": "postgres", "login": "tester", "password": DATABASE_PASSWORD}
    done = airflow(
        "tasks", "test", "remote", "ingest", AIRFLOW_CONN_STORE=json.dumps(store), AIRFLOW_CONN_DB=json.dumps(db)
    )
    [run] = airflow.runs("remote")
    assert (run / "stages" / "ingest" / "done.json").exists(), done.stdout
    assert [table["profile"]["n_rows"] for table in read_json(run / "stages/ingest/result.json").values()] == [
        3000,
        3000,
    ]
    everything = done.stdout.encode() + b"".join(
        file.read_bytes() for file in airflow.folder.rglob("*") if file.is_file()
    )
    assert S3_SECRET.encode() not in everything
    assert DATABASE_PASSWORD.encode() not in everything


def test_a_run_s_interval_becomes_its_window(tmp_path):
    program = """
from datetime import UTC, datetime
from types import SimpleNamespace as Run
from airflow.sdk import CronDataIntervalTimetable
from rarebird.dag import build_dag
from rarebird.dag.schedules import window_of
from rarebird.recipe import Recipe

start, end, now = (datetime(2025, 1, day, tzinfo=UTC) for day in (1, 2, 9))
recipe = Recipe().changed({"split.time": "day", "data": {"window": "interval", "path": "a"}, "schedule": "@daily"})
assert isinstance(build_dag(recipe).timetable, CronDataIntervalTimetable)
scheduled = recipe.changed(window_of(recipe, Run(data_interval_start=start, data_interval_end=end)))
assert (scheduled.data.since, scheduled.data.until) == (start, end)
by_hand = Run(data_interval_start=None, data_interval_end=None, run_after=now)
assert window_of(recipe, by_hand) == {"data.until": now.isoformat()}
"""
    subprocess.run([sys.executable, "-c", program], env={"AIRFLOW_HOME": tmp_path}, check=True)


@pytest.mark.slow
def test_the_auto_dag_spreads_the_learners_that_it_chose_and_trains_the_command_line_s_model(airflow, save, rarebird):
    form = {"data": str(save(planted_table(20_000, 14, is_pure=False, seed=100)[0])), "label": "label"}
    done = airflow("dags", "test", "auto", "--conf", json.dumps(form), RAREBIRD_DAGS=str(ROOT / "dags"))
    assert (done.returncode, submits(done.stdout)) == (0, 8), done.stdout
    assert rarebird("run", form["data"], "--label", "label", "--out", "run").code == 0
    assert read_json("run/features.json")["built"]
    assert model_bytes(airflow.runs("auto")[0]) == model_bytes("run")
