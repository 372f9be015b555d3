"""Real servers and services for a benchmark, in a folder that goes when it ends."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.spending import family_cpu_s
from trapnest_host import servers
from trapnest_host.presence import ServicePresence
from trapnest_host.services import service_process
from trapnest_host.supervisor import Supervisor


class Rig:
    def __init__(self, folder: Path, supervisor: Supervisor) -> None:
        self.folder, self.supervisor = folder, supervisor
        makers = {"mqtt": servers.broker, "redis": servers.state_redis, "postgres": servers.postgres}
        started = {name: make(folder / name, servers.Login()) for name, make in makers.items()}
        supervisor.start(*(server.process for server in started.values()))
        self.urls = {f"{name}_url": server.url for name, server in started.items()}

    def start(self, service: str, **settings: object) -> None:
        with ServicePresence(self.urls["mqtt_url"]) as attendance:
            self.supervisor.start(service_process(service, self.urls | settings))
            self.supervisor.wait_until(attendance.has(service), service)

    def cpu_s(self) -> dict[str, float]:
        """Each process's, with its children's."""
        return {name: family_cpu_s(pid) for name, pid in self.supervisor.pids.items()}

    def spent_s(self, before: dict[str, float]) -> dict[str, float]:
        return {name: cpu_s - before.get(name, 0) for name, cpu_s in self.cpu_s().items()}


@contextmanager
def rig() -> Iterator[Rig]:
    with tempfile.TemporaryDirectory(prefix="trapnest-") as folder, Supervisor(Path(folder) / "logs") as supervisor:
        yield Rig(Path(folder), supervisor)
