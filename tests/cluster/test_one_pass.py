"""One training through the whole stack, driven from a browser."""

import itertools
import subprocess
from types import SimpleNamespace

import pytest
import yaml

from tests.cluster.conftest import LEAN
from tests.support import ROOT, command_lines, listening_addresses, make_table, program, wait_for

HOSTILE = "<img src=x onerror=alert(1)> {{ ds }} $(id) '"


@pytest.fixture(scope="module")
def trained(stack, browser):
    stack.add_dag("form", LEAN | {"data.path": "s3://rarebird/not-this.csv"})
    data = stack.put(
        "it's {{ 1+1 }} $(here).csv", make_table().rename(columns={"label": HOSTILE, "amount": f"{HOSTILE}2"})
    )
    page, arguments = browser.new_page(), set()
    page.set_default_timeout(120_000)
    page.goto(f"{stack.api.url}/dags/form")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", stack.cluster.secrets["AIRFLOW_PASSWORD"])
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Trigger").first.click()
    for name, value in {"data": data, "label": HOSTILE}.items():
        page.fill(f"[name=element_{name}]", value)
    page.keyboard.press("Tab")
    page.get_by_test_id("trigger-dag-submit").click()
    page.wait_for_url("**/runs/**")
    run_page, looks = page.url, itertools.count()
    page.goto("about:blank")  # While it follows a run, the page and its requests take a quarter of the processor.

    def has_ended():
        arguments.update(*command_lines(stack.pids).values())
        if next(looks) % 6:  # Processes come and go quickly, but the run's state need not be asked for as often.
            return False
        return stack.api("/api/v2/dags/form/dagRuns")["dag_runs"][0]["state"] in ("success", "failed")

    wait_for(has_ended, 900)
    page.goto(run_page)
    yield SimpleNamespace(page=page, run=stack.api.finished_runs("form")[0], arguments=arguments)
    page.close()


@pytest.mark.slow
def test_the_form_s_file_is_trained_on_by_both_workers_and_idle_stages_skip(stack, trained):
    states = {name: task["state"] for name, task in stack.tasks(trained.run).items()}
    assert trained.run["state"] == "success", states
    assert [states[name] for name in ("select", "rebalance", "nb", "promote")] == ["skipped"] * 2 + ["success"] * 2
    assert all(list((stack.cluster.logs / f"spark-worker-{n}").glob("app-*")) for n in (1, 2))
    assert (stack.folder(trained.run) / "promotion.json").read_json(dict)["promoted"]


@pytest.mark.slow
def test_the_report_and_the_champions_open_inside_the_ui_and_keep_names_as_text(stack, trained):
    page = trained.page
    page.get_by_test_id("header-card").get_by_text("Success").first.wait_for()
    page.get_by_role("link", name="Report").first.click()
    report = page.frame_locator("iframe")
    assert report.locator("h1").inner_text() == f"Finding {HOSTILE} = yes"
    assert "Precision is" in report.locator("#rates").inner_text()
    assert report.locator("img").count() == 0

    page.goto(f"{stack.api.url}/plugin/rarebird")
    report.get_by_role("link", name="form").click()
    assert "the champion. It is the first model." in report.locator("#champions").inner_text()
    report.locator("#champions a").click()
    assert report.locator("#importance th").first.inner_text() == f"{HOSTILE}2"


@pytest.mark.slow
def test_the_task_links_to_the_report_which_needs_a_login_and_nothing_else_is_served(stack, trained):
    api = stack.api
    links = api(f"/api/v2/dags/form/dagRuns/{trained.run['dag_run_id']}/taskInstances/evaluate/links")["extra_links"]
    path = links["Report"].removeprefix(api.url)
    assert api.status(path, api.login) == 200
    assert {api.status(each) for each in (path, "/rarebird/", "/rarebird/form/", "/rarebird/form/models/x")} == {401}
    stack.put("report.html", make_table(5))
    outside = (
        "form/runs/..",
        "form/runs/%2e%2e",
        "form/runs/..%2f..",
        "%2e%2e/runs/%2e",
        "form/models/..%2f..%2f..%2f..",
    )
    assert {api.status(f"/rarebird/{each}", api.login) for each in outside} == {404}


@pytest.mark.slow
def test_no_secret_shows_and_everything_listens_on_loopback(stack, trained):
    logs, folder = [*stack.cluster.logs.rglob("*.log"), *stack.cluster.logs.rglob("stderr")], stack.folder(trained.run)
    shown = [*trained.arguments, str(stack.tasks(trained.run)), *(log.read_text(errors="replace") for log in logs)]
    shown += [file.read_bytes().decode() for file in folder.children() if not file.is_folder()]
    assert any("CoarseGrainedExecutorBackend" in argument for argument in trained.arguments)
    assert [name for name, secret in stack.cluster.secrets.items() if any(secret in text for text in shown)] == []
    assert listening_addresses(stack.pids) == {"127.0.0.1"}


@pytest.mark.slow
def test_compose_accepts_its_file_only_with_secrets_and_runs_nothing_as_root_or_in_the_open(tmp_path):
    def config(secrets):
        command = [program("docker-compose", "docker-compose"), "--env-file", secrets, "config"]
        return subprocess.run(command, cwd=ROOT, env={"HOME": tmp_path}, capture_output=True, text=True)

    (tmp_path / "none").touch()
    assert "Run deploy/make-secrets first" in config(tmp_path / "none").stderr
    subprocess.run([ROOT / "deploy" / "make-secrets", tmp_path / "secrets"], check=True)
    services = yaml.safe_load(config(tmp_path / "secrets").stdout)["services"]
    assert {each["user"] for each in services.values()} == {"rarebird", "postgres"}
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    assert [name for name, each in services.items() if "healthcheck" not in each] == ["airflow-init"]
    assert len({each["environment"].get("AIRFLOW_JWT_SECRET") for each in services.values()} - {None}) == 1
