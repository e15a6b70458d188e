import os
import signal
import subprocess

import pandas as pd
import pytest

import rarebird as package
from tests.servers import is_listening
from tests.support import free_port, program, read_json, settings, wait_for


@pytest.fixture
def tracking(tmp_path, monkeypatch):
    for name, value in {
        "DISABLE_TELEMETRY": "true",
        "SERVER_ENABLE_JOB_EXECUTION": "false",
        "HTTP_REQUEST_MAX_RETRIES": "0",
    }.items():
        monkeypatch.setenv(f"MLFLOW_{name}", value)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Or each of the server's processes compiles MLflow.
    (folder := tmp_path / "server").mkdir()
    options = {"host": "127.0.0.1", "port": free_port(), "workers": 1, "backend-store-uri": "sqlite:///runs.db"}
    command = [program("mlflow-server", "mlflow"), "server", *(f"--{name}={value}" for name, value in options.items())]
    with subprocess.Popen(command, cwd=folder, start_new_session=True) as server:
        try:
            wait_for(lambda: is_listening(options["port"]))
            yield f"http://127.0.0.1:{options['port']}"
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_a_run_logs_its_recipe_metrics_report_and_a_model_that_loads(tracking, attempt, train, table):
    import mlflow

    outcome, run = attempt(
        table, *settings({"mlflow.experiment": "a", "mlflow.uri": f"http://127.0.0.1:{free_port()}"})
    )
    assert (outcome.code, "The model is saved" in outcome.err, (run / "model").exists()) == (1, True, True)

    run = train(table, *settings({"mlflow.experiment": "fraud", "mlflow.uri": tracking}))
    client, logged = mlflow.MlflowClient(tracking), read_json(run / "mlflow.json")
    found = client.get_run(logged["run_id"])
    assert (found.info.status, found.data.params["train.forest.trees"]) == ("FINISHED", "20")
    assert found.data.metrics["test.tpr_x_tnr"] == read_json(run / "metrics.json")["test"]["tpr_x_tnr"]
    assert {"recipe.yaml", "report.html"} <= {file.path for file in client.list_artifacts(logged["run_id"])}
    pd.testing.assert_frame_equal(
        mlflow.pyfunc.load_model(logged["model_uri"]).predict(table), package.load(run).score(table)
    )
