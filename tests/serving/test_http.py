"""A model with no history features, over HTTP."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

import rarebird as package
from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.model.registry import ModelRegistry, find_model, version_of
from rarebird.serving.access import token_for
from rarebird.serving.schema import MAX_BODY_BYTES, VERSION_HEADER
from tests.serving.server import serving, soon
from tests.support import listening_addresses, make_table

ROWS = json.loads(make_table(60, seed=5).to_json(orient="records"))
ROW, TOKEN = ROWS[0], "planted-t0ken"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, quick = tmp_path_factory.mktemp("runs"), {"train.forest.trees": 10, "select.method": "none"}
    return [
        package.run(make_table(800, seed), "label", recipe="rosefw-rf", settings=quick, out=folder / str(seed))
        for seed in (0, 1)
    ]


@pytest.fixture(scope="module")
def server(runs, tmp_path_factory):
    with serving(runs[0].folder, tmp_path_factory.mktemp("server")) as server:
        yield server


def test_a_row_and_a_list_get_what_the_model_gives(server, runs):
    expected = [runs[0].model.score(row) for row in ROWS]
    assert server.post("/score", ROW) == expected[0]
    for n_rows in (0, 1, 3, len(ROWS)):
        assert server.post("/score", ROWS[:n_rows]) == expected[:n_rows]
    assert server.post("/score?reasons=2", ROW) == runs[0].model.score(ROW, reasons=2)
    assert server.post("/score?reasons=2", ROWS) == [runs[0].model.score(row, reasons=2) for row in ROWS]


def test_spelling_and_extra_fields_change_no_score(server):
    respelt = [row | {"amount": str(row["amount"]), "more": {"a": [1]}} if i % 3 else row for i, row in enumerate(ROWS)]
    respelt[1] = {name.upper(): cell for name, cell in respelt[1].items()}
    assert server.post("/score", respelt) == server.post("/score", ROWS)
    with_nan = server.client.post("/score", content=json.dumps(ROW | {"colour": float("nan")}))
    assert with_nan.json() == server.post("/score", ROW | {"colour": None})


@pytest.mark.parametrize("n_before", [0, 2, 55])
@pytest.mark.parametrize(
    ("row", "field"),
    [
        (ROW | {"amount": "Jane Doe"}, "amount"),
        (ROW | {"colour": ["red"]}, "colour"),
        ({name: cell for name, cell in ROW.items() if name != "count"}, "count"),
        ("Jane Doe", None),
    ],
)
def test_bad_input_is_refused_by_field_and_row(server, n_before, row, field):
    answer = server.client.post("/score", json=[*ROWS[:n_before], row] if n_before else row)
    assert (answer.status_code, answer.json()["field"], answer.json()["row"]) == (422, field, n_before)
    assert "Jane" not in answer.text + server.log.read_text()


@pytest.mark.parametrize("cell", [10**400, 2**63, 2**60, -1e308, float("inf"), True, "", "\0", "é" * 9000], ids=type)
def test_no_cell_is_a_server_error(server, cell):
    for name in ("amount", "colour"):
        for body in (ROW | {name: cell}, [*ROWS, ROW | {name: cell}]):
            assert server.client.post("/score", content=json.dumps(body)).status_code in (200, 422)


@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b"[" * 5000, b'{"colour": "\\ud800"}'], ids=len)
def test_what_is_not_json_is_refused(server, body):
    assert server.client.post("/score", content=body).status_code == 400


def test_a_bad_number_of_reasons_is_refused(server):
    assert server.client.post("/score?reasons=-1", json=ROW).json()["field"] == "reasons"


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(server):
    body = json.dumps(ROW).encode().ljust(MAX_BODY_BYTES)
    assert server.client.post("/score", content=body).status_code == 200
    assert server.client.post("/score", content=body + b" ").status_code == 413
    assert server.client.post("/score", content=iter([body, b" "])).status_code == 413


def test_the_schema_fits_the_requests_and_answers(server, runs):
    schema = server.client.get("/openapi.json").json()
    post = schema["paths"]["/score"]["post"]

    def fits(content, part):
        whole = part["content"]["application/json"]["schema"] | {"components": schema["components"]}
        return jsonschema.Draft202012Validator(whole).is_valid(content)

    assert schema["components"]["schemas"]["Row"]["required"] == runs[0].model.columns
    assert [fits(body, post["requestBody"]) for body in (ROW, ROWS, {})] == [True, True, False]
    assert fits(server.post("/score", ROWS), post["responses"]["200"])
    assert fits(server.client.post("/score", json={}).json(), post["responses"]["422"])
    assert {server.client.get(page).status_code for page in ("/docs", "/redoc")} == {404}


def test_a_repeated_warning_is_logged_once(server):
    for i in range(30):
        server.post("/score", ROW | {"region": f"new {i}"})
    assert len([line for line in server.log.read_text().splitlines() if '"region"' in line]) == 1


def test_it_keeps_nothing_for_a_model_with_no_history(server):
    assert server.post("/labels", ROWS) == {"n_labels": 0, "n_ignored": len(ROWS)}
    assert list(server.log.parent.iterdir()) == [server.log]


def test_it_listens_on_loopback_and_refuses_web_pages(server):
    assert listening_addresses([server.process.pid]) == {"127.0.0.1"}
    assert server.client.post("/score", json=ROW, headers={"Origin": "null"}).status_code == 403


def test_any_other_address_needs_a_token(rarebird, monkeypatch):
    monkeypatch.setenv("RAREBIRD_SERVE_TOKEN", " ")
    assert [token_for(host) for host in ("localhost", "127.0.0.1", "::1")] == [None] * 3
    for host in ("::", "", "scoring"):
        with pytest.raises(InputError, match="RAREBIRD_SERVE_TOKEN"):
            token_for(host)
    outcome = rarebird("serve", "no-model", "--host", "0.0.0.0")
    assert (outcome.code, "RAREBIRD_SERVE_TOKEN" in outcome.err) == (2, True)
    monkeypatch.setenv("RAREBIRD_SERVE_TOKEN", TOKEN)
    assert token_for("0.0.0.0") == TOKEN.encode()


@pytest.fixture(scope="module")
def registry(runs, tmp_path_factory):
    registry = ModelRegistry(Location.of(tmp_path_factory.mktemp("models")))
    registry.promote(find_model(runs[0].folder), "The first.")
    return registry


@pytest.fixture(scope="module")
def guarded(registry, tmp_path_factory):
    with serving(registry.folder, tmp_path_factory.mktemp("guarded"), token=TOKEN) as server:
        yield server


def test_all_but_health_needs_the_token(guarded):
    for given in (b"", b"Bearer wrong", b"Bearer \xe9", f"Basic {TOKEN}".encode()):
        for method, path in (("POST", "/score"), ("POST", "/labels"), ("GET", "/openapi.json"), ("GET", "/health")):
            answer = guarded.client.request(method, path, json=ROW, headers={"Authorization": given})
            assert answer.status_code == (200 if path == "/health" else 401)
    assert "probability" in guarded.post("/score", ROW)
    assert TOKEN not in guarded.log.read_text() + guarded.client.get("/openapi.json").text


def test_it_follows_the_champion_past_a_damaged_one_and_drops_no_request(guarded, registry, runs, tmp_path):
    first, second = (version_of(find_model(run.folder)) for run in runs)
    expected, stop = {first: runs[0].model.score(ROW), second: runs[1].model.score(ROW)}, threading.Event()

    def ask():
        answers = []
        while not stop.wait(0.005):
            answers.append(guarded.client.post("/score", json=ROW))
        return answers

    # The promotion is made in a copy, so that its files are damaged before the server can see them.
    copy = ModelRegistry(Location.of(shutil.copytree(registry.folder.path, tmp_path / "copy")))
    copy.promote(find_model(runs[1].folder), "The second.")
    copy.place(second).copy(registry.place(second))
    (registry.place(second) / "model/model.json").write_text("{")
    with ThreadPoolExecutor(2) as clients:
        asking = [clients.submit(ask) for _ in range(2)]
        try:
            (copy.folder / "history/000002.json").copy(registry.folder / "history/000002.json")
            soon(lambda: guarded.health() == {"status": "stale", "version": first})
            soon(lambda: "model.json is missing or damaged" in guarded.log.read_text())
            registry.roll_back(None, "It is damaged.")
            soon(lambda: guarded.health() == {"status": "ok", "version": first})
            (copy.place(second) / "model/model.json").copy(registry.place(second) / "model/model.json")
            registry.promote(find_model(runs[1].folder), "Mended.")
            soon(lambda: guarded.health() == {"status": "ok", "version": second})
            assert guarded.post("/score", ROW) == expected[second] != expected[first]
        finally:
            stop.set()
    answers = [answer for client in asking for answer in client.result()]
    assert {answer.status_code for answer in answers} == {200}
    assert all(answer.json() == expected[answer.headers[VERSION_HEADER]] for answer in answers)
