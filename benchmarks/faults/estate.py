"""An office and its barn boxes, each a `trapnest up` of its own with the settings that `trapnest init` wrote."""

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

from benchmarks.faults.link import Link
from trapnest.site import Site
from trapnest.site.writing import document_of, site_text
from trapnest_host.env_files import add_barn_box, write_env
from trapnest_host.ports import free_port

TRAPNEST = [sys.executable, "-P", "-m", "trapnest_cli"]
Rows = list[dict[str, str]]


def wait_for(done: Callable[[], object], patience_s: float) -> bool:
    deadline_s = time.monotonic() + patience_s
    while not done():
        if time.monotonic() > deadline_s:
            return False
        time.sleep(0.2)
    return True


class Machine:
    def __init__(self, data: Path, *options: str | Path) -> None:
        self.data, self._options = data, options
        self._start()

    @property
    def runtime(self) -> dict[str, Any]:
        with suppress(FileNotFoundError):
            return dict(json.loads((self.data / "runtime.json").read_bytes()))
        return {}

    @property
    def pids(self) -> dict[str, int]:
        return dict(self.runtime.get("processes", {}))

    def await_ready(self) -> None:
        if not wait_for(lambda: self.runtime or self._up.poll() is not None, 180) or not self.runtime:
            raise RuntimeError(self.data.with_suffix(".log").read_text())

    def kill(self, name: str) -> bool:
        """False if it was dead already."""
        with suppress(KeyError, ProcessLookupError):
            os.kill(self.pids[name], signal.SIGKILL)
            return True
        return False

    def lose_power(self) -> bool:
        if not (pids := self.pids):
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


class Estate(NamedTuple):
    machines: dict[str, Machine]
    """The office, and each barn by its name."""
    links: dict[str, Link]
    api: httpx.Client

    def table(self, name: str) -> Rows:
        """Empty while the office cannot answer."""
        with suppress(httpx.HTTPError):
            return list(csv.DictReader(io.StringIO(self.api.get(f"{name}.csv").raise_for_status().text)))
        return []


@contextmanager
def estate(site: Site, folder: Path) -> Iterator[Estate]:
    (site_file := folder / "site.yaml").write_text(site_text(document_of(site)))
    port, pages = free_port(), free_port()
    token = write_env(folder / ".env", {"LINK_HOST": "127.0.0.1", "LINK_PORT": str(port)})["TOKEN"]
    with ExitStack() as stack:
        links = {barn.id: stack.enter_context(Link(port)) for barn in site.barns}
        boxes = {barn: add_barn_box(folder, barn, f"127.0.0.1:{link.port}") for barn, link in links.items()}
        office = Machine(folder / "office", "--env", folder / ".env", "--site", site_file, "--port", str(pages))
        machines = {"office": office} | {barn: Machine(folder / barn, "--env", env) for barn, env in boxes.items()}
        for step in (Machine.await_end, Machine.stop):
            for machine in machines.values():
                stack.callback(step, machine)
        for machine in machines.values():
            machine.await_ready()
        login = {"Authorization": f"Bearer {token}"}
        api = httpx.Client(base_url=f"http://127.0.0.1:{pages}/api/v1", headers=login, trust_env=False, timeout=10)
        yield Estate(machines, links, stack.enter_context(api))
