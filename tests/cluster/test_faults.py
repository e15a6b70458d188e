"""After each fault a retry gives the undisturbed model, and the champion is intact."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from cluster import SERVICE

from rarebird.io.location import Location
from rarebird.model.folder import Model
from rarebird.model.registry import ModelRegistry, version_of
from tests.support import command_lines, family, make_table, required, settings, wait_for

pytestmark = pytest.mark.slow
SETTINGS = {"data.label": "label", "promote.method": "better", "select.keep": 4, "select.generations": 10}
SETTINGS |= {"encode.block_rows": 5000, "train.forest.trees": 600}


@pytest.fixture(scope="module")
def data(stack):
    return stack.put("faults.csv", make_table(40_000))


@pytest.fixture(scope="module")
def undisturbed(stack, data, tmp_path_factory):
    """The version that the local engine trains."""
    run = tmp_path_factory.mktemp("calm") / "run"
    stack.cluster.call("run", "rarebird", "run", data, "--recipe", "rosefw-rf", *settings(SETTINGS), "--out", run)
    return version_of(Location.of(run / "model"))


def with_weak_champion(stack, data, runs):
    changes = settings(SETTINGS | {"select.keep": 1, "train.learners": "nb"})
    stack.cluster.call("run", "rarebird", "run", data, "--recipe", "rosefw-rf", *changes, "--out", f"{runs}/weak")
    champions = ModelRegistry(Location.of(f"{runs}/models"))
    return champions, champions.history()[0].version


def command(stack, data, out, **changes):
    master = f"spark://127.0.0.1:{stack.cluster.setting('SPARK_PORT')}"
    return (
        "run",
        "rarebird",
        "run",
        data,
        "--recipe",
        "rosefw-rf",
        *settings(SETTINGS | changes),
        "--master",
        master,
        "--out",
        out,
    )


def start(stack, *arguments):
    command = [SERVICE, *map(str, arguments)]
    return subprocess.Popen(
        command, env=stack.cluster.environment, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    )


def having(pids, words):
    return [process for process, arguments in command_lines(pids).items() if words in " ".join(arguments)]


def when_training(process):
    assert any(line.startswith("rebalance") for line in process.stderr)
    time.sleep(1)


def test_the_driver_is_killed_in_each_stage(stack, data, undisturbed):
    champions, weak = with_weak_champion(stack, data, "s3://rarebird/runs/killed")
    stack.add_dag("killed", SETTINGS | {"data.path": data})
    run, scheduler = stack.trigger("killed"), [stack.cluster.running["scheduler"].pid]
    for stage in ("ingest", "gate", "split", "select", "encode", "rebalance", "train", "evaluate", "promote"):
        drivers = wait_for(
            lambda stage=stage: [
                each for each in having(scheduler, f"application.py stage {stage} ") if "python" in each.name()
            ]
        )
        place = stack.folder(run) / "stages" / {"train": "train-forest", "evaluate": "calibrate"}.get(stage, stage)
        while not (place.exists() or (stage in ("select", "promote") and having(stack.pids, "pyspark.daemon"))):
            time.sleep(0.02)
        drivers[0].kill()
        assert champions.champion().parent.name == weak
    assert stack.api.finished_runs("killed")[0]["state"] == "success"
    assert {task["try_number"] for task in stack.tasks(run).values() if task["state"] == "success"} == {2}
    assert [event.version for event in champions.history()] == [weak, undisturbed]
    Model.load(champions.champion())


@pytest.mark.parametrize("victim", ["executor", "worker"])
def test_an_executor_or_a_worker_is_killed_mid_stage(victim, stack, data, undisturbed):
    with start(stack, *command(stack, data, out := f"s3://rarebird/{victim}/run")) as process:
        when_training(process)
        worker = [stack.cluster.running["spark-worker-1"].pid]
        victims = having(worker, "CoarseGrainedExecutorBackend") if victim == "executor" else family(worker)
        assert victims
        for each in victims:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        assert process.wait() == 0, process.stderr.read()
    stack.cluster.stop("spark-worker-1")
    stack.cluster.bring_up("spark-worker-1")
    assert version_of(Location.of(f"{out}/model")) == undisturbed


def test_the_store_stops_for_a_while(stack, data, undisturbed):
    champions, weak = with_weak_champion(stack, data, "s3://rarebird/outage")
    arguments = command(stack, data, "s3://rarebird/outage/run")
    with start(stack, *arguments) as process:
        when_training(process)
        stack.cluster.stop("store")
        complaint = process.stderr.read()
    stack.cluster.bring_up("store")
    assert (process.returncode, "Error: " in complaint, "Traceback" in complaint) == (1, True, False), complaint
    assert champions.champion().parent.name == weak
    assert stack.cluster.call(*arguments).returncode == 0
    assert [event.version for event in champions.history()] == [weak, undisturbed]


def test_the_disk_fills(stack, data, undisturbed, tmp_path):
    def mount(options):
        return (
            subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", tmp_path], capture_output=True).returncode
            == 0
        )

    required(sys.platform == "linux" and mount("size=1g"), "The right to mount a small disk")
    try:
        champions, weak = with_weak_champion(stack, data, tmp_path)
        arguments, used = command(stack, data, tmp_path / "run"), psutil.disk_usage(tmp_path).used
        # The first has no room for the table, and the second none for the forest.
        for spare in (300_000, 12_000_000):
            assert mount(f"remount,size={used + spare}")
            done = stack.cluster.call(*arguments)
            assert (done.returncode, "No space left" in done.stderr, "Traceback" in done.stderr) == (1, True, False), (
                done.stderr
            )
            assert champions.champion().parent.name == weak
            Model.load(champions.champion())
        assert mount("remount,size=1g")
        assert stack.cluster.call(*arguments).returncode == 0
        assert [event.version for event in champions.history()] == [weak, undisturbed]
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_two_trainings_run_at_once(stack, data, undisturbed):
    stack.add_dag("twice", SETTINGS | {"data.path": data, "spark.conf.spark.cores.max": 1})
    runs = [stack.trigger("twice"), stack.trigger("twice", keep=1)]
    assert [run["state"] for run in stack.api.finished_runs("twice", 2)] == ["success"] * 2
    assert version_of(stack.folder(runs[0]) / "model") == undisturbed != version_of(stack.folder(runs[1]) / "model")
    assert ModelRegistry(Location.of("s3://rarebird/runs/twice/models")).champion().parent.name == undisturbed
