"""Put a JDK from conda-forge into this virtual environment, unless Spark can use the system's."""

import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path

SUPPORTED = range(17, 22)


def system_java_version() -> int | None:
    java = Path(os.environ["JAVA_HOME"], "bin", "java") if "JAVA_HOME" in os.environ else "java"
    try:
        output = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    except OSError:
        return None
    found = re.search(r'version "(\d+)', output)
    return int(found[1]) if found else None


async def install_jdk(prefix: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], ["openjdk 21.*"], virtual_packages=machine)
    await rattler.install(packages, prefix, show_progress=False)


if __name__ == "__main__" and system_java_version() not in SUPPORTED:
    print("Installing a JDK, since Spark needs Java 17 to 21.")
    asyncio.run(install_jdk(Path(sys.prefix, "jdk")))
