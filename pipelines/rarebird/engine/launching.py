"""What Spark is started with, whether by the command line or by spark-submit."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from rarebird.errors import InputError

LOCAL_MASTER = "local[*]"

_EVERYWHERE = {
    "spark.log.level": "WARN",
    "spark.ui.showConsoleProgress": "false",
    # Spark gives a task one core; libraries must not start a thread for each of the others.
    "spark.executorEnv.OMP_NUM_THREADS": "1",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
}
_ONE_MACHINE = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    # This JVM only schedules: its optimising compiler would take more time than it saves.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


def spark_settings(master: str, chosen: Mapping[str, str]) -> dict[str, str]:
    return {**_EVERYWHERE, **(_ONE_MACHINE if master.startswith("local") else {}), **chosen}


def find_java() -> dict[str, str]:
    """The environment that Spark needs to find Java: the set-up's own JDK, or else the system's."""
    installed = Path(sys.prefix, "jdk", "lib", "jvm")
    if installed.is_dir():
        return {"JAVA_HOME": str(installed)}
    if "JAVA_HOME" in os.environ or shutil.which("java"):
        return {}
    raise InputError(
        "Spark needs Java 17 or later, and none was found. Install it (`make setup` does), "
        "set JAVA_HOME, or use --engine local."
    )
