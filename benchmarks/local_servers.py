"""Runs real servers and services for a benchmark, in a temporary folder."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.resource_usage import tree_cpu_s
from trapnest_host import servers
from trapnest_host.presence import ServicePresence
from trapnest_host.services import service_process
from trapnest_host.supervisor import Supervisor


class BenchmarkServers:
    """A broker, a Redis and a Postgres, beside which a benchmark starts the services that it measures."""

    def __init__(self, folder: Path, supervisor: Supervisor) -> None:
        self.folder = folder
        self.supervisor = supervisor
        broker = servers.broker(folder / "mqtt", servers.Login())
        redis = servers.state_redis(folder / "redis", servers.Login())
        postgres = servers.postgres(folder / "postgres", servers.Login())
        supervisor.start(broker.process, redis.process, postgres.process)
        self.urls = {"mqtt_url": broker.url, "redis_url": redis.url, "postgres_url": postgres.url}

    def start(self, service: str, **settings: object) -> None:
        """Starts a service, and waits until it has announced itself."""
        with ServicePresence(self.urls["mqtt_url"]) as presence:
            self.supervisor.start(service_process(service, self.urls | settings))
            self.supervisor.wait_until(presence.readiness_check(service), service)

    def cpu_s(self) -> dict[str, float]:
        """Returns each server's and service's CPU time, with its children's."""
        return tree_cpu_s(self.supervisor.pids)

    def cpu_since_s(self, before_s: Mapping[str, float]) -> dict[str, float]:
        """Returns the CPU time that each has used since `cpu_s` gave `before_s`."""
        return {name: cpu_s - before_s.get(name, 0) for name, cpu_s in self.cpu_s().items()}


@contextmanager
def local_servers() -> Iterator[BenchmarkServers]:
    """Yields running servers, which are stopped and deleted when the block ends."""
    with tempfile.TemporaryDirectory(prefix="trapnest-") as folder, Supervisor(Path(folder) / "logs") as supervisor:
        yield BenchmarkServers(Path(folder), supervisor)


def api_client(address: str, token: str, timeout_s: float) -> httpx.Client:
    """Returns a client for the API of a site on this machine, which goes through no proxy."""
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{address}/api/v1", headers=headers, trust_env=False, timeout=timeout_s)
