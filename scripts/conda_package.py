"""Install a program from conda-forge into a folder: conda_package.py PACKAGE FOLDER"""

import asyncio
import sys
from pathlib import Path

import rattler


def install_package(package: str, folder: Path) -> None:
    async def install() -> None:
        needed = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(needed, folder.resolve(), show_progress=False)

    asyncio.run(install())


if __name__ == "__main__":
    install_package(sys.argv[1], Path(sys.argv[2]))
