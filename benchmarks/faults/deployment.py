"""Runs an office and its barn boxes, each as a `trapnest up` of its own with the settings of `trapnest init`."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks.faults.fault_proxy import FaultProxy
from benchmarks.local_servers import api_client
from trapnest.site import Site
from trapnest.site.writing import document_of, site_text
from trapnest_host.env_files import add_barn_box, write_env
from trapnest_host.ports import free_port

TRAPNEST = [sys.executable, "-P", "-m", "trapnest_cli"]
START_TIMEOUT_S = 180
Rows = list[dict[str, str]]


def wait_for(condition: Callable[[], object], timeout_s: float) -> bool:
    """Polls a condition, and returns whether it came true in time."""
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline_s:
            return False
        time.sleep(0.2)
    return True


class SimulatedMachine:
    """The `trapnest up` of the office or of one barn box, whose processes can be killed."""

    def __init__(self, data: Path, *options: str | Path) -> None:
        self.data = data
        self._options = options
        self._start()

    @property
    def runtime(self) -> dict[str, Any]:
        """What its runtime.json says. It is empty until the machine is ready."""
        with suppress(FileNotFoundError):
            return dict(json.loads((self.data / "runtime.json").read_bytes()))
        return {}

    @property
    def pids(self) -> dict[str, int]:
        return dict(self.runtime.get("processes", {}))

    def await_ready(self) -> None:
        """Waits until the machine is ready, or raises an error that quotes its log."""
        wait_for(lambda: self.runtime or self._up.poll() is not None, START_TIMEOUT_S)
        if not self.runtime:
            raise RuntimeError(self.data.with_suffix(".log").read_text())

    def kill(self, name: str) -> bool:
        """Kills one process, which the machine then restarts. Returns false if it was dead already."""
        with suppress(KeyError, ProcessLookupError):
            os.kill(self.pids[name], signal.SIGKILL)
            return True
        return False

    def lose_power(self) -> bool:
        """Kills every process at once, and starts the machine again. Returns false if it was not running."""
        pids = self.pids
        if not pids:
            return False
        for pid in (*pids.values(), self._up.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._up.wait()
        (self.data / "runtime.json").unlink(missing_ok=True)
        time.sleep(1)
        self._start()
        return True

    def stop(self) -> None:
        self._up.terminate()

    def await_end(self) -> None:
        self._up.wait()

    def _start(self) -> None:
        with self.data.with_suffix(".log").open("ab") as log:
            self._up = subprocess.Popen([*TRAPNEST, "up", "--data", self.data, *self._options], stdout=log, stderr=log)


class FarmDeployment(NamedTuple):
    """A running office and its barn boxes, with the link of each barn and a client for the API."""

    machines: dict[str, SimulatedMachine]
    """The office, and each barn by its name."""
    links: dict[str, FaultProxy]
    api: httpx.Client

    def table(self, name: str) -> Rows:
        """Returns the rows of one of the API's CSV files, or none while the office cannot answer."""
        with suppress(httpx.HTTPError):
            return list(csv.DictReader(io.StringIO(self.api.get(f"{name}.csv").raise_for_status().text)))
        return []


@contextmanager
def deploy(site: Site, folder: Path) -> Iterator[FarmDeployment]:
    """Starts the office and a box for each of the site's barns, and stops them when the block ends."""
    site_file = folder / "site.yaml"
    site_file.write_text(site_text(document_of(site)))
    link_port = free_port()
    pages_port = free_port()
    token = write_env(folder / ".env", {"LINK_HOST": "127.0.0.1", "LINK_PORT": str(link_port)})["TOKEN"]
    with ExitStack() as stack:
        links = {barn.id: stack.enter_context(FaultProxy(link_port)) for barn in site.barns}
        env_files = {barn: add_barn_box(folder, barn, f"127.0.0.1:{link.port}") for barn, link in links.items()}
        office = SimulatedMachine(
            folder / "office", "--env", folder / ".env", "--site", site_file, "--port", str(pages_port)
        )
        machines = {"office": office} | {
            barn: SimulatedMachine(folder / barn, "--env", env) for barn, env in env_files.items()
        }
        # Callbacks run last first, so all machines are told to stop before any is waited for.
        for step in (SimulatedMachine.await_end, SimulatedMachine.stop):
            for machine in machines.values():
                stack.callback(step, machine)
        for machine in machines.values():
            machine.await_ready()
        api = api_client(f"http://127.0.0.1:{pages_port}", token, timeout_s=10)
        yield FarmDeployment(machines, links, stack.enter_context(api))
