"""Send this package to a cluster's executors."""

import json
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from pyspark import SparkContext

from rarebird.engine import executor_start
from rarebird.engine.launching import has_executors

_PACKAGE = Path(__file__).parents[1]


def pack(folder: Path) -> None:
    with zipfile.ZipFile(folder / executor_start.PARCEL, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as parcel:
        for file in executor_start.files_of(_PACKAGE):
            parcel.write(file, file.relative_to(_PACKAGE))
    driver = {"fingerprint": executor_start.fingerprint(_PACKAGE), "libraries": executor_start.library_versions()}
    (folder / executor_start.DRIVER).write_text(json.dumps(driver))
    shutil.copy(executor_start.__file__, folder / "rarebird.py")


@cache
def _parcels() -> tempfile.TemporaryDirectory[str]:
    """Spark serves the files from here for as long as this process lives."""
    folder = tempfile.TemporaryDirectory(prefix="rarebird-")
    pack(Path(folder.name))
    return folder


def ship_package(context: SparkContext) -> None:
    is_shipped = any(file.endswith(executor_start.PARCEL) for file in context.listFiles)
    if has_executors(str(context.master)) and not is_shipped:
        for name in (executor_start.PARCEL, executor_start.DRIVER):
            context.addFile(str(Path(_parcels().name, name)))
        context.addPyFile(str(Path(_parcels().name, "rarebird.py")))
