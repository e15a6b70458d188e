import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support import EXAMPLE, QUICK, rarebird_process


def test_inspect_counts_the_example_alike_on_both_engines(rarebird):
    inspection = json.loads(rarebird("inspect", EXAMPLE, "--label", "class", "--json").out)
    totals = [inspection[key] for key in ("rows", "features", "numeric", "nominal", "missing_cells")]
    assert totals == [3163, 25, 7, 18, 5329]
    assert inspection["classes"] == {"hypothyroid": 151, "negative": 3012}
    on_spark = rarebird_process("inspect", EXAMPLE, "--label", "class", "--json", "--engine", "spark")
    assert json.loads(on_spark.out) == inspection


def test_names_reach_the_terminal_as_text(rarebird, table, save):
    shown = rarebird("inspect", save(table.rename(columns={"noise": "[red]\x1b[2J"}))).out
    assert r"[red]\x1b[2J" in shown
    assert "\x1b" not in shown


def test_run_needs_only_data_and_a_label_and_says_where_the_report_is(rarebird, tmp_path):
    outcome = rarebird("run", EXAMPLE, "--label", "class")
    [report] = tmp_path.glob("runs/*/report.html")
    assert str(report) in outcome.out
    assert "TPR×TNR" in outcome.out


def test_a_terminal_gets_progress_bars(tmp_path):
    reader, writer = pty.openpty()
    command = [sys.executable, "-m", "rarebird", "run", EXAMPLE, "--label", "class", *QUICK]
    with subprocess.Popen(command, cwd=tmp_path, stderr=writer, stdout=writer, env=os.environ | {"TERM": "xterm"}):
        os.close(writer)
        shown = b""
        while b"Report:" not in shown:
            shown += os.read(reader, 1 << 16)
    assert "━" in shown.decode()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "nowhere.csv", "--label", "x"], "There is no file at"),
        (["run"], "has no table"),
        (["run", EXAMPLE, "--label", "class", "--recipe", "rosefw"], 'Did you mean "rosefw-rf"?'),
        (["run", EXAMPLE, "--label", "class", "--set", "seed"], "KEY=VALUE"),
        (["run", EXAMPLE, "--label", "class", "--engine", "local", "--master", "local"], "--master"),
        (["run", EXAMPLE, "--label", "class", "--engine", "dask"], "dask"),
        (["score", ".", EXAMPLE, "--out", "o.csv"], "There is no model"),
        (["stage", "train", "."], "not a run folder"),
    ],
)
def test_bad_usage_exits_2_with_a_sentence_and_leaves_nothing(arguments, message, rarebird, tmp_path):
    outcome = rarebird(*arguments)
    assert outcome.code == 2
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_bad_master_is_named_without_a_traceback(tmp_path):
    outcome = rarebird_process("run", EXAMPLE, "--label", "class", "--master", "nonsense", "--out", tmp_path / "run")
    assert outcome.code == 2
    assert "master nonsense" in outcome.err
    assert "Traceback" not in outcome.err
