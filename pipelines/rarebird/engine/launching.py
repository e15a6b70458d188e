"""What Spark is started with, whether by the command line or by spark-submit."""

import os
import shutil
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from rarebird.errors import InputError

LOCAL_MASTER = "local[*]"
_LOOPBACK = "127.0.0.1"

_EVERYWHERE = {
    "spark.log.level": "WARN",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    # Spark gives a task one core; libraries must not start a thread for each of the others.
    "spark.executorEnv.OMP_NUM_THREADS": "1",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
}
_ONE_MACHINE = {
    "spark.ui.enabled": "false",
    "spark.driver.host": _LOOPBACK,
    "spark.driver.bindAddress": _LOOPBACK,
    # Over TCP, each task waits about 40 ms for a delayed acknowledgement.
    "spark.python.unix.domain.socket.enabled": "true",
}
_COMPUTING = {
    "spark.driver.memory": "4g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC --add-modules=jdk.incubator.vector",
}
_SCHEDULING = {
    "spark.driver.memory": "2g",
    # Here the JVM's optimising compiler would take more time than it saves.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


def has_executors(master: str) -> bool:
    """False where tasks run in the driver's own JVM."""
    return master.partition("[")[0] != "local"


def spark_settings(master: str, chosen: Mapping[str, str], computes: bool) -> dict[str, str]:
    """computes: whether a library will work in the JVM, which otherwise only schedules."""
    on_one_machine = _ONE_MACHINE | (_COMPUTING if computes else _SCHEDULING)
    return {**_EVERYWHERE, **(on_one_machine if master.startswith("local") else {}), **chosen}


def _check_pyspark() -> None:
    """Airflow's Spark provider installs pyspark-client, which overwrites pyspark's own files."""
    names = ("pyspark", "pyspark-client")
    versions = {name: found.version for name in names for found in metadata.distributions(name=name)}
    if len(set(versions.values())) > 1:
        found = " and ".join(f"{name} {version}" for name, version in versions.items())
        raise InputError(f"{found} are installed over each other. Reinstall both at one version.")


def spark_environment(master: str) -> dict[str, str]:
    """Java is the set-up's own JDK if there is one, or else the system's."""
    _check_pyspark()
    environment = {"PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable)}
    if master.startswith("local"):
        environment["SPARK_LOCAL_IP"] = _LOOPBACK
    installed = Path(sys.prefix, "jdk", "lib", "jvm")
    if installed.is_dir():
        environment["JAVA_HOME"] = str(installed)
    elif "JAVA_HOME" not in os.environ and not shutil.which("java"):
        remedy = "Install it (`make setup` does), set JAVA_HOME, or use --engine local."
        raise InputError(f"Spark needs Java 17 or later, and none was found. {remedy}")
    return environment
