"""The package as a user gets it: outside the checkout, with no extras and no Java."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import EXAMPLE, ROOT

UV = Path(sys.executable).with_name("uv")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in ("pipelines", "include"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All"],
    ):
        call("git", *command, cwd=folder)
    return folder


def lend_kernels(package):
    """Numba takes those whose source is unchanged. The slow test, like `make setup`, compiles them all anew."""
    ours = ROOT / "pipelines" / "rarebird"
    for file in ours.rglob("__pycache__/*.nb[ic]"):
        (copy := package / file.relative_to(ours)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


@pytest.mark.parametrize("way", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_it_runs_the_example_and_scores_and_names_a_missing_extra(way, source, tmp_path):
    if way == "wheel":
        call(UV, "build", "--out-dir", tmp_path, source)
    wanted = next(tmp_path.glob("*.whl")) if way == "wheel" else f"git+{source.as_uri()}"
    programs = tmp_path / "venv" / "bin"
    call(UV, "venv", "--python", sys.executable, programs.parent)
    call(UV, "pip", "install", "--python", programs / "python", "--constraints", ROOT / "requirements.txt", wanted)
    if way == "wheel":
        lend_kernels(next(programs.parent.glob("lib/*/site-packages/rarebird")))

    bare = {"cwd": tmp_path, "env": {"PATH": str(programs), "HOME": os.environ["HOME"]}}
    call("rarebird", "run", "--recipe", "example", "--out", "run", **bare)
    assert "Scored 3,163 rows" in call("rarebird", "score", "run", EXAMPLE, "--out", "scores.csv", **bare).stdout
    call("rarebird", "init", "project", **bare)
    for extra, command in {
        "spark": ["rarebird", "inspect", EXAMPLE, "--engine", "spark"],
        "onnx": ["rarebird", "export", "run", "--onnx", "a.onnx"],
        "mlflow": ["rarebird", "run", "--recipe", "example", "--out", "run", "--set", "mlflow.experiment=a"],
        "airflow": ["python", "project/dags/project_dags.py"],
    }.items():
        complaint = subprocess.run(command, capture_output=True, text=True, **bare).stderr
        assert f"pip install 'rarebird[{extra}] @ {wanted.as_uri() if way == 'wheel' else wanted}" in complaint
