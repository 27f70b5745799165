"""Create a conda environment with py-rattler, for machines that have no conda client."""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(file: Path, prefix: Path) -> None:
    specification = yaml.safe_load(file.read_text(encoding="utf-8"))
    records = await rattler.solve(
        specification["channels"],
        specification["dependencies"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
