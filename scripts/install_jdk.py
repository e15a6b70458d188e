"""Put a JDK from conda-forge into this virtual environment, unless Spark can use the system's."""

import os
import re
import subprocess
import sys
from pathlib import Path

from conda_package import install_package

SUPPORTED = range(17, 26)


def system_java_version() -> int | None:
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else "java"
    try:
        output = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    except OSError:
        return None
    found = re.search(r'version "(\d+)', output)
    return int(found[1]) if found else None


if __name__ == "__main__" and system_java_version() not in SUPPORTED:
    print("Installing a JDK, since Spark needs Java 17 to 25.")
    install_package("openjdk 21.*", Path(sys.prefix, "jdk"))
