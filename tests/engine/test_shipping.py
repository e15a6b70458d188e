"""What an executor's Python makes of the files that the driver ships."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import rarebird
from rarebird.engine import executor_start
from rarebird.engine.shipping import pack


@pytest.fixture
def executor(tmp_path):
    pack(tmp_path)

    def start(**driver):
        file = tmp_path / executor_start.DRIVER
        file.write_text(json.dumps(json.loads(file.read_text()) | driver))
        program = "import rarebird.errors as module; print(module.__file__)"
        environment = {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)

    return start


def test_the_installed_package_serves_only_if_it_is_the_driver_s_code(executor, tmp_path):
    assert Path(executor().stdout).parent == Path(rarebird.__file__).parent
    for _ in range(2):
        assert Path(executor(fingerprint="newer").stdout).parent == tmp_path / "cache/rarebird/packages/newer"


def test_another_version_of_a_library_is_named(executor):
    libraries = executor_start.library_versions()
    complaint = executor(libraries=libraries | {"numba": "0.1"}).stderr
    assert f"numba is {libraries['numba']} there and 0.1 on the driver" in complaint
