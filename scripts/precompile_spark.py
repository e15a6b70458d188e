"""Do once what Spark would do at each start: compile its Python, and load its Java classes into the file given."""

import os
import py_compile
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from pyspark.find_spark_home import _find_spark_home

from rarebird.engine.launching import spark_environment, spark_settings

MASTER = "local[1]"
JOB = "import pyspark; pyspark.SparkContext().parallelize(range(4), 2).treeReduce(max)"


def add_bytecode(archive: Path) -> None:
    """Spark puts its archives of source first on Python's path, and Python keeps no bytecode for those."""
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder, zipfile.ZipFile(archive) as old:
        with zipfile.ZipFile(new_archive := Path(folder, "new.zip"), "w") as new:
            for name in (name for name in old.namelist() if not name.endswith(".pyc")):
                new.writestr(name, old.read(name))
                if name.endswith(".py") and "/tests/" not in name:
                    source, shown = old.extract(name, folder), f"{archive}/{name}"
                    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
                    if compiled := py_compile.compile(source, f"{source}c", shown, invalidation_mode=mode):
                        new.write(compiled, f"{name}c")
        new_archive.replace(archive)  # Not in place: the installer may have linked it to its cache.


def save_classes(home: Path, file: Path) -> None:
    """A JVM that cannot write the file only starts more slowly, so its failure is no error."""
    options = [f"--conf={key}={value}" for key, value in spark_settings(MASTER, {}, computes=False).items()]
    environment = os.environ | spark_environment(MASTER) | {"SPARK_SUBMIT_OPTS": f"-XX:ArchiveClassesAtExit={file}"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.py").write_text(JOB)
        command = [str(home / "bin" / "spark-submit"), f"--master={MASTER}", *options, "job.py"]
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    if not file.exists():
        print(f"Java saved no classes, so Spark will start more slowly.\n{done.stderr[-1000:]}")


if __name__ == "__main__":
    spark_home = Path(_find_spark_home())
    for archive in (spark_home / "python" / "lib").glob("*.zip"):
        add_bytecode(archive)
    save_classes(spark_home, Path(sys.argv[1]).resolve())
