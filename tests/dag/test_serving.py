"""What `make up` serves: the login, the trigger form and the scheduler."""

import json
import subprocess
import urllib.error
import urllib.request
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from tests.dag.conftest import prepare_airflow
from tests.support import EXAMPLE, ROOT, free_port, read_json, wait_for


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    airflow = prepare_airflow(tmp_path_factory.mktemp("served"))
    idle = {"select.method": "none", "rebalance.method": "none", "train.learners": ["aode"]}
    airflow.add_dag("daily", {"schedule": "@daily", "data.path": str(EXAMPLE), "data.label": "class", **idle})
    port = free_port()
    environment = airflow.environment | {"AIRFLOW_PORT": str(port)}
    with subprocess.Popen([ROOT / "scripts" / "airflow", "serve"], env=environment, stdout=subprocess.PIPE) as server:
        url = f"http://127.0.0.1:{port}"

        def api(path, body=None, method=None, headers=None):
            content = None if body is None else json.dumps(body).encode()
            headers = {"Content-Type": "application/json"} | (login if headers is None else headers)
            with urllib.request.urlopen(urllib.request.Request(url + path, content, headers, method=method)) as answer:
                return json.load(answer)

        try:
            assert url.encode() in server.stdout.readline()
            password = read_json(airflow.folder / "home" / "passwords.json")["admin"]
            token = api("/auth/token", {"username": "admin", "password": password}, headers={})["access_token"]
            login = {"Authorization": f"Bearer {token}"}
            wait_for(lambda: api("/api/v2/dags")["total_entries"] == 2)
            api("/api/v2/dags/daily", {"is_paused": False}, "PATCH")
            yield SimpleNamespace(airflow=airflow, url=url, api=api, password=password, pid=server.pid)
        finally:
            server.terminate()


def finished_tasks(served, dag_id):
    def finished():
        runs = served.api(f"/api/v2/dags/{dag_id}/dagRuns")["dag_runs"]
        return [run for run in runs if run["state"] in ("success", "failed")]

    [run] = wait_for(finished)
    tasks = served.api(f"/api/v2/dags/{dag_id}/dagRuns/~/taskInstances")["task_instances"]
    assert run["state"] == "success", [(task["task_id"], task["state"]) for task in tasks]
    return run, {task["rendered_map_index"] or task["task_id"]: task["state"] for task in tasks}


def test_a_run_from_the_trigger_form_uses_the_form_s_values(served, browser, table, tmp_path):
    data = tmp_path / "it's {{ 1+1 }} $(here).csv"
    table.rename(columns={"label": "{{ ds }}"}).to_csv(data, index=False)
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(f"{served.url}/dags/small")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", served.password)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Trigger").first.click()
    for name, value in {"data": str(data), "label": "{{ ds }}", "keep": "3"}.items():
        page.fill(f"[name=element_{name}]", value)
    page.keyboard.press("Tab")
    page.get_by_test_id("trigger-dag-submit").click()
    page.wait_for_url("**/runs/**")
    page.close()

    _, states = finished_tasks(served, "small")
    [run] = served.airflow.runs("small")
    assert (states["forest"], states["evaluate"]) == ("success", "success")
    assert read_json(run / "metrics.json")["label"] == "{{ ds }}"
    assert len(read_json(run / "features.json")["kept"]) == 3


def test_a_schedule_fires_by_itself_and_idle_stages_skip(served):
    run, states = finished_tasks(served, "daily")
    assert run["run_type"] == "scheduled"
    assert sorted(states.values()).count("skipped") == 4
    assert (states["select"], states["rebalance"], states["aode"]) == ("skipped", "skipped", "success")
    assert read_json(served.airflow.runs("daily")[0] / "metrics.json")["blend"] == {"aode": 1}


def test_it_needs_a_login_and_listens_on_loopback_alone(served):
    with pytest.raises(urllib.error.HTTPError, match="401"):
        served.api("/api/v2/dags", headers={})
    addresses = set()
    for process in psutil.Process(served.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            addresses |= {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"}
    assert addresses == {"127.0.0.1"}
    assert not any(served.password in log.read_text() for log in (served.airflow.folder / "home").glob("*.log"))
