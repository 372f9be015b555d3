"""Installs and runs the pinned Biome, TypeScript and openapi-typescript, on a pinned Node from conda-forge."""

import fcntl
import logging
import os
import subprocess
from pathlib import Path

from trapnest.errors import ServerError
from trapnest_host.programs import program

log = logging.getLogger(__name__)

FOLDER = Path(__file__).resolve().parent
PACKAGES = FOLDER / "node_modules"
INSTALLED_PINS = PACKAGES / ".installed"


def install_tools() -> None:
    """Runs `npm ci`, unless what is installed already matches the pins."""
    pins = (FOLDER / "package.json").read_text() + (FOLDER / "package-lock.json").read_text()
    with (FOLDER / "package.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if INSTALLED_PINS.exists() and INSTALLED_PINS.read_text() == pins:
            return
        log.info("Installing Biome and TypeScript into %s. This happens once", PACKAGES)
        result = _run_with_node(["npm", "ci", "--include=dev"], FOLDER)
        if result.returncode:
            raise ServerError(f"{result.stdout}\nnpm could not install them. Check the network, then run this again.")
        INSTALLED_PINS.write_text(pins)


def run_tool(name: str, *arguments: str | Path, cwd: Path) -> list[str]:
    """Runs an installed tool. Returns nothing if it succeeds, and otherwise its output as the only item."""
    result = _run_with_node([PACKAGES / ".bin" / name, *arguments], cwd)
    if result.returncode == 0:
        return []
    return [f"{name} failed:\n{result.stdout}"]


def _run_with_node(command: list[str | Path], cwd: Path) -> subprocess.CompletedProcess[str]:
    node_folder = program("node").parent
    environment = os.environ | {"PATH": f"{node_folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}
    return subprocess.run(
        command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
