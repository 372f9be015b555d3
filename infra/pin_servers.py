"""`python infra/pin_servers.py [GROUP...]` solves each group on conda-forge, and rewrites its list of pins."""

import asyncio
import sys
from pathlib import Path
from typing import Final

import rattler

GROUPS = {
    "servers": ["mosquitto 2.0.*", "redis-server 8.*", "postgresql 18.*"],
    "mediamtx": ["mediamtx 1.*"],
    "docker-compose": ["docker-compose"],
    "node": ["nodejs 24.*"],
}
PLATFORM: Final = "linux-64"
OLDEST_SYSTEM = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}  # conda's virtual packages


async def pin() -> None:
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in OLDEST_SYSTEM.items()
    ]
    for group in sys.argv[1:] or GROUPS:
        records = await rattler.solve(
            ["conda-forge"], GROUPS[group], platforms=[PLATFORM, "noarch"], virtual_packages=system
        )
        pins_file = Path(__file__).parent / "trapnest_infra" / f"{group}-{PLATFORM}.txt"
        pins_file.write_text("".join(sorted(map(_pin_line, records))))


def _pin_line(record: rattler.RepoDataRecord) -> str:
    sha256 = record.sha256 or b""
    return f"{record.subdir}/{record.file_name} {sha256.hex()}\n"


if __name__ == "__main__":
    asyncio.run(pin())
