"""Send this package to a cluster's executors."""

import json
import shutil
import zipfile
from pathlib import Path

from pyspark import SparkContext

from rarebird.engine import executor_start

_PACKAGE = Path(__file__).parents[1]


def ship_package(context: SparkContext, folder: Path) -> None:
    """Spark serves the files from `folder`, which must last as long as it does."""
    with zipfile.ZipFile(folder / executor_start.PARCEL, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as parcel:
        for file in executor_start.files_of(_PACKAGE):
            parcel.write(file, file.relative_to(_PACKAGE))
    driver = {"fingerprint": executor_start.fingerprint(_PACKAGE), "libraries": executor_start.library_versions()}
    (folder / executor_start.DRIVER).write_text(json.dumps(driver))
    for name in (executor_start.PARCEL, executor_start.DRIVER):
        context.addFile(str(folder / name))
    context.addPyFile(str(shutil.copy(executor_start.__file__, folder / "rarebird.py")))
