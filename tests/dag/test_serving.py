"""What `make up` serves."""

import subprocess
from pathlib import Path

from tests.support import ROOT, Api, free_port, listening_addresses, read_json, wait_for


def test_it_runs_tasks_needs_a_login_and_listens_on_loopback_alone(airflow):
    airflow.add_dag("once", {"schedule": "@daily", "data.path": "/no/such/table.csv"})
    environment = airflow.environment | {"AIRFLOW_PORT": str(port := free_port())}
    with subprocess.Popen([ROOT / "scripts" / "airflow", "serve"], env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert f"http://127.0.0.1:{port}".encode() in server.stdout.readline()
            password = read_json(airflow.folder / "home" / "passwords.json")["admin"]
            api = Api(f"http://127.0.0.1:{port}", password)
            wait_for(lambda: api("/api/v2/dags")["total_entries"] == 2)
            api("/api/v2/dags/once", {"is_paused": False}, "PATCH")
            [run] = api.finished_runs("once")
            assert (run["run_type"], run["state"]) == ("scheduled", "failed")
            assert "There is no file at" in "".join(
                map(Path.read_text, airflow.folder.glob("home/logs/dag_id=once/**/*.log"))
            )
            assert [api.status(path) for path in ("/api/v2/dags", "/rarebird/")] == [401, 401]
            assert listening_addresses([server.pid]) == {"127.0.0.1"}
            assert not any(password in log.read_text() for log in (airflow.folder / "home").glob("*.log"))
        finally:
            server.terminate()
