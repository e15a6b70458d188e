"""Gives an executor the driver's own rarebird. Spark ships this file as `rarebird.py`, ahead of any installed one.

It checks the libraries, and then puts in its own place the installed package if that is the same code, or else
the copy that came with it. It needs only the standard library.
"""

import hashlib
import json
import os
import socket
import sys
import tempfile
import zipfile
from importlib import machinery, metadata, util
from pathlib import Path

LIBRARIES = ("numba", "numpy", "psutil", "pyarrow", "pydantic", "scipy")
PARCEL, DRIVER = "rarebird-package.zip", "rarebird-driver.json"
COMPLAINT = "A Spark executor cannot run rarebird:"


def files_of(package: Path) -> list[Path]:
    return sorted(file for file in package.rglob("*") if file.is_file() and "__pycache__" not in file.parts)


def fingerprint(package: Path) -> str:
    sources = (file.read_bytes() for file in files_of(package) if file.suffix == ".py")
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]


def library_versions() -> dict[str, str]:
    """Major and minor."""
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in LIBRARIES}
    return {name: ".".join(package.version.split(".")[:2]) if package else "none" for name, package in found.items()}


def _unpacked(parcel: Path, name: str) -> Path:
    """In a lasting place if there is one, so that its kernels are compiled once a machine."""
    cache = Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME", "~/.cache")), "rarebird", "packages")
    try:
        cache.mkdir(parents=True, exist_ok=True)
        temporary = Path(tempfile.mkdtemp(dir=cache))
    except OSError:
        temporary = Path(tempfile.mkdtemp(dir=(cache := parcel.parent)))
    if (cache / name).exists():
        temporary.rmdir()
        return cache / name
    with zipfile.ZipFile(parcel) as packed:
        packed.extractall(temporary)
    try:
        return temporary.rename(cache / name)
    except OSError:  # Another worker was first.
        return cache / name


def _become_the_package(here: Path) -> None:
    driver, found = json.loads((here / DRIVER).read_text()), library_versions()
    if differing := [name for name in LIBRARIES if found[name] != driver["libraries"][name]]:
        wanted = driver["libraries"]
        differences = "; ".join(f"{name} is {found[name]} there and {wanted[name]} on the driver" for name in differing)
        remedy = "Install the driver's versions, or set PYSPARK_PYTHON."
        raise ImportError(f"{COMPLAINT} on {socket.gethostname()}, with {sys.executable}, {differences}. {remedy}")
    installed = machinery.PathFinder.find_spec("rarebird", [path for path in sys.path if Path(path).resolve() != here])
    package = Path(installed.origin).parent if installed and installed.origin and installed.parent else None
    if package is None or fingerprint(package) != driver["fingerprint"]:
        package = _unpacked(here / PARCEL, driver["fingerprint"])
    spec = util.spec_from_file_location("rarebird", package / "__init__.py", submodule_search_locations=[str(package)])
    assert spec and spec.loader
    sys.modules["rarebird"] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["rarebird"])


if __name__ == "rarebird":
    _become_the_package(Path(__file__).parent.resolve())
