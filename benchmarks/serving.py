"""`rarebird serve` beside MLflow's model server, each as one process with the same model."""

import contextlib
import http.client
import json
import os
import signal
import site
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rarebird
from benchmarks.events import card_events
from benchmarks.synthetic import LABEL, Problem
from benchmarks.timing import print_table

MLFLOW = Path(sys.prefix, "mlflow-server", "bin")  # `make test` installs it.
SECONDS = 2
LOADS = ((1, 1), (1, 8), (100, 1))  # Rows in a request, and clients.

type Row = dict[str, Any]


@dataclass(frozen=True)
class Server:
    port: int
    is_mlflow: bool

    def connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port))

    def score(self, connection: http.client.HTTPConnection, rows: Sequence[Row]) -> list[Row]:
        path, body = ("/invocations", {"dataframe_records": rows}) if self.is_mlflow else ("/score", rows)
        connection.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"})
        answer = connection.getresponse()
        content = json.loads(answer.read())
        if answer.status != 200:
            sys.exit(f"{path} answered {answer.status}: {content}")
        return content["predictions"] if self.is_mlflow else content


@contextlib.contextmanager
def started(command: Sequence[object], environment: dict[str, str], log: Path) -> Iterator[int]:
    """Yields the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with (
        log.open("w") as out,
        subprocess.Popen(arguments, stdout=out, stderr=out, env=environment, start_new_session=True) as process,
    ):
        try:
            while process.poll() is None:
                with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            else:
                sys.exit(log.read_text())
            yield port
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def both_servers(run: Path) -> Iterator[tuple[Server, Server]]:
    import mlflow

    saved, state = run.with_suffix(".mlflow"), run.with_suffix(".state")
    flavor = "rarebird.api.mlflow_flavor"
    mlflow.pyfunc.save_model(str(saved), loader_module=flavor, data_path=str(run / "model"), pip_requirements=[])
    # MLflow's server gets rarebird and its libraries from here, and with them the same uvicorn, parser and event loop.
    libraries = os.pathsep.join([str(Path(rarebird.__file__).parents[1]), *site.getsitepackages()])
    environment = os.environ | {"PYTHONPATH": libraries, "PATH": f"{MLFLOW}{os.pathsep}{os.environ['PATH']}"}
    environment |= {"UVICORN_ACCESS_LOG": "false", "RAREBIRD_SERVE_TOKEN": ""}
    ours = [sys.executable, "-m", "rarebird", "serve", run, "--state", state]
    theirs = [MLFLOW / "mlflow", "models", "serve", "--model-uri", saved, "--env-manager", "local", "--workers", 1]
    with (
        started(ours, environment, run.with_suffix(".log")) as our_port,
        started(theirs, environment, run.with_suffix(".mlflow-log")) as their_port,
    ):
        yield Server(our_port, is_mlflow=False), Server(their_port, is_mlflow=True)


def measure(server: Server, requests: Sequence[Sequence[Row]], n_clients: int) -> tuple[float, float]:
    """Requests a second, and the median milliseconds of one. Each client keeps its connection; no row is sent twice."""
    waiting, begun = iter(requests), time.perf_counter()

    def client(_: int) -> list[float]:
        seconds = []
        with server.connect() as connection:
            while (sent := time.perf_counter()) < begun + SECONDS and (rows := next(waiting, None)):
                server.score(connection, rows)
                seconds.append(time.perf_counter() - sent)
        return seconds

    with ThreadPoolExecutor(n_clients) as clients:
        seconds = [each for of_client in clients.map(client, range(n_clients)) for each in of_client]
    return len(seconds) / (time.perf_counter() - begun), 1000 * statistics.median(seconds)


def compare(name: str, run: Path, rows: list[Row]) -> Iterator[list[object]]:
    with both_servers(run) as servers:
        scores = []
        for server in servers:
            with server.connect() as connection:
                server.score(connection, rows[:1])
                scores.append([row["probability"] for row in server.score(connection, rows[:100])])
        if max(abs(ours - theirs) for ours, theirs in zip(*scores, strict=True)) > 1e-9:
            sys.exit("The two servers give different scores.")
        n_each = len(rows) // len(LOADS)
        for i, (n_rows, n_clients) in enumerate(LOADS):
            requests = [rows[first : first + n_rows] for first in range(i * n_each, (i + 1) * n_each, n_rows)]
            (ours, our_ms), (theirs, their_ms) = (measure(server, requests, n_clients) for server in servers)
            rates = [f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}"]
            yield [name, n_rows, n_clients, *rates, f"{our_ms:.1f}", f"{their_ms:.1f}"]


def results(folder: Path) -> Iterator[list[object]]:
    problem = Problem(20, number=3)
    rarebird.run(problem.table(10_000, 0), LABEL, out=folder / "plain")
    yield from compare("20 columns", folder / "plain", problem.table(30_000, 1).drop_columns(LABEL).to_pylist())

    # MLflow's server does less here: it scores on the model's own events, and neither adds to them nor saves any.
    events = card_events(30_000, 0)
    rarebird.run(events[:18_000], "fraud", settings={"split.gap": 7}, out=folder / "events")
    later = events[18_000:].drop_columns("fraud").to_pylist()
    yield from compare("Card events", folder / "events", [row | {"timestamp": str(row["timestamp"])} for row in later])


def main() -> None:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    if not MLFLOW.exists():
        sys.exit("MLflow's server is not installed. Run: make .venv/mlflow-server")
    header = ["Model", "Rows a request", "Clients", "rarebird, requests/s", "MLflow, requests/s", "Ratio"]
    with tempfile.TemporaryDirectory() as folder:
        print_table([*header, "rarebird, median ms", "MLflow, median ms"], results(Path(folder)))


if __name__ == "__main__":
    main()
