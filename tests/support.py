"""Small tables and shortcuts that many tests share."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from rarebird.data.blocks import Blocks
from rarebird.data.training_set import TrainingSet
from rarebird.io.location import Location

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "include" / "data" / "hypothyroid.csv"
REAL_DATA = ROOT.parent / "shared" / "data"
QUICK = ("--recipe", "rosefw-rf", "--set", "train.forest.trees=20", "--set", "select.generations=10")
AUTO = ("--recipe", "auto", "--set", "train.boost.rounds=30", "--set", "train.extra_trees.trees=30")
SMALL_BENCH = ("--rows", 10_000, "--features", 8, "--cores", 1, "--engine", "local", *QUICK)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def rarebird_process(*arguments, **environment):
    """Run the command in a process of its own, as Spark needs."""
    command = [sys.executable, "-m", "rarebird", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    return Outcome(done.returncode, done.stdout, done.stderr)


def required(found, what):
    """Skip without a program that the set-up does not install, except in CI, which must have it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


def program(package, name):
    """One that `make test` installs from conda-forge."""
    return required(next((ROOT / ".venv" / package).glob(f"**/bin/{name}"), None), name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def free_ports(n):
    """The first of n in a row, below those that the system hands out."""
    for first in range(20_000 + os.getpid() % 500 * 20, 32_000, n):
        with suppress(OSError):
            for port in range(first, first + n):
                socket.create_server(("127.0.0.1", port)).close()
            return first
    raise OSError("No ports are free")


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.5)
    return result


def family(pids):
    return [item for pid in pids for item in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True))]


def command_lines(pids):
    found = {}
    for process in family(pids):
        with suppress(psutil.NoSuchProcess):
            found[process] = process.cmdline()
    return found


def listening_addresses(pids):
    addresses = set()
    for process in family(pids):
        with suppress(psutil.NoSuchProcess):
            addresses |= {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"}
    return {address.removeprefix("::ffff:") for address in addresses}


class Api:
    """Airflow's REST interface, logged in as admin."""

    def __init__(self, url, password):
        self.url, self.login = url, {}
        token = self("/auth/token", {"username": "admin", "password": password})["access_token"]
        self.login = {"Authorization": f"Bearer {token}"}

    def __call__(self, path, body=None, method=None):
        content, headers = None if body is None else json.dumps(body).encode(), {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, content, headers | self.login, method=method)
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)

    def status(self, path, headers=None):
        try:
            return urllib.request.urlopen(urllib.request.Request(self.url + path, headers=headers or {})).status
        except urllib.error.HTTPError as error:
            return error.code

    def finished_runs(self, dag_id, n_runs=1, seconds=900):
        def finished():
            runs = self(f"/api/v2/dags/{dag_id}/dagRuns?order_by=id")["dag_runs"]
            return len(runs) >= n_runs and all(run["state"] in ("success", "failed") for run in runs) and runs

        return wait_for(finished, seconds)


def make_table(n_rows=3000, seed=0):
    """About 8 % positive. `amount`, `count` and `colour` matter; `noise` and `region` do not."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "amount": rng.normal(size=n_rows).round(3),
            "count": rng.poisson(3, n_rows),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "noise": rng.normal(size=n_rows).round(3),
            "region": rng.choice(list("NESW"), n_rows),
        }
    )
    logit = 2 * table["amount"] + 0.4 * table["count"] + 1.5 * (table["colour"] == "red") - 5.7
    table["label"] = np.where(rng.random(n_rows) < 1 / (1 + np.exp(-logit)), "yes", "no")
    table.loc[rng.random(n_rows) < 0.05, "noise"] = np.nan
    table.loc[rng.random(n_rows) < 0.05, "region"] = None
    return table


def read_json(path):
    return json.loads(Path(path).read_text())


def shown(folder):
    """All that a user sees of a folder."""
    files = [file.relative_to(folder) for file in Path(folder).rglob("*") if file.is_file()]
    return {
        str(file): Path(folder, file).read_bytes()
        for file in files
        if "stages" not in file.parts and not any(part.startswith(".") for part in file.parts)
    }


def model_bytes(run):
    """Every file of the run's model but its provenance."""
    folder = Path(run) / "model"
    files = {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    del files["provenance.json"]
    return files


def learner_bytes(run):
    return {f"{file.parent.name}/{file.name}": file.read_bytes() for file in Path(run).glob("stages/train-*/*.npy")}


def split_rows(run, role="data"):
    """Each input row's key, label and split, in the input's order."""
    return np.concatenate([np.load(file) for file in sorted(Path(run, "stages", "split", role).glob("*.npy"))])


def training_set(folder, codes, labels, *, weights=None, n_blocks=1, is_nominal=None, partitions=None):
    weights = np.ones(len(codes), np.int64) if weights is None else weights
    partitions = np.arange(len(codes)) % n_blocks if partitions is None else partitions
    counts = np.zeros((n_blocks, labels.max() + 1), np.int64)
    np.add.at(counts, (partitions, labels), 1)
    blocks = Blocks(Location.of(folder / "blocks"), counts, Location.of(folder / "weights"))
    for block, label in np.ndindex(counts.shape):
        rows = (partitions == block) & (labels == label)
        blocks.write_rows(block, label, codes, np.flatnonzero(rows), np.flatnonzero(rows).astype(np.uint64))
        blocks.write_weights(block, label, weights[rows])
    is_nominal = np.zeros(codes.shape[1], bool) if is_nominal is None else is_nominal
    class_weights = np.bincount(labels, weights).astype(np.int64)
    highest = codes.max(axis=0).astype(np.int64)
    positions = np.clip((np.arange(256) - 1) / np.maximum(1, highest[:, None] - 1), 0, 1).astype(np.float32)
    return TrainingSet(
        blocks, highest + 1, is_nominal, positions, np.bincount(labels, weights > 0).astype(np.int64), class_weights
    )


def settings(changes):
    return [part for key, value in changes.items() for part in ("--set", f"{key}={value}")]


def with_four_classes(table):
    rare, common = np.where(table["colour"] == "red", "fraud", "fault"), np.where(table["count"] > 4, "busy", "idle")
    return table.assign(label=np.where(table["label"] == "yes", rare, common))


def with_days(table, first, n_days):
    days = pd.Timestamp(first) + pd.to_timedelta(np.arange(len(table)) * n_days // len(table), "D")
    return table.assign(day=days.strftime("%Y-%m-%d"))
