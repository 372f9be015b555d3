"""A site on one machine, or its office or one barn: servers, services, and the files that say where they are."""

import logging
import secrets
import signal
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from trapnest import topics
from trapnest.bus import Bus
from trapnest.control import TrainingJob
from trapnest_host import access, mosquitto, servers
from trapnest_host.files import write_private
from trapnest_host.logins import load_key, load_logins
from trapnest_host.pause import PauseRequest
from trapnest_host.presence import ServicePresence
from trapnest_host.running import SETTINGS_FILE, claimed, from_environment
from trapnest_host.services import COMMON, SERVERS, SERVICES, places_of, service_process, services_in
from trapnest_host.supervisor import Process, Supervisor

log = logging.getLogger(__name__)

USUAL_PORT = 8470
TEND_EVERY_S = 0.5
OWN_SERVERS = {
    "mqtt": "mqtt://user:password@host:1883",
    "redis": "redis://:password@host:6379, which must save to disk and never evict",
    "pixels": "redis://:password@host:6380, a second Redis, which need not save",
    "postgres": "postgresql://user:password@host/database",
}


@dataclass(frozen=True)
class Options:
    own_servers: Mapping[str, str] = field(default_factory=dict)
    model: Path | None = None
    method: str = "ledger"
    detectors: int = 1
    host: str = "127.0.0.1"
    port: int | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    """From the file that `trapnest init` wrote."""


class LocalSite:
    """A context manager that returns once every service is listening, and stops them all at its end."""

    def __init__(self, site: Path | None, data: Path, options: Options | None = None) -> None:
        self._site, self._data, self._options = site and site.absolute(), data.absolute(), options or Options()
        self._given = from_environment() | {key: value for key, value in self._options.settings.items() if value}
        self._places = places_of(self._given)
        self._workers = {
            service: self._options.detectors if service == "detector" else 1 for service in services_in(*self._places)
        }
        self._stack = ExitStack()
        self._hold = PauseRequest(self._data)
        self._written_pids: dict[str, int] = {}
        self._started: list[str] = []
        self.runtime_file = data / "runtime.json"

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(claimed(self._data))
            self.supervisor = stack.enter_context(Supervisor(self._data / "logs"))
            self._start_servers()
            for path in (self.runtime_file, self._data / SETTINGS_FILE):
                stack.callback(path.unlink, missing_ok=True)
            self._start_services()
            self._jobs = stack.enter_context(self._listen_for_jobs())
            write_private(self._data / SETTINGS_FILE, self.settings)
            self._write_runtime()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def tend(self) -> None:
        """Wait a moment, then restart whatever has died."""
        for _, _, _, job in self._jobs.receive(TEND_EVERY_S):
            if isinstance(job, TrainingJob) and job.frames and "trainer" not in self._started:
                self._start("trainer")
        if self._hold.asked():
            self._stand_still()
        self.supervisor.tend()
        if self.supervisor.pids != self._written_pids:
            self._write_runtime()

    def _stand_still(self) -> None:
        log.info("Stopping the services while a backup is put back")
        self.supervisor.stop_from(self._started[0])
        self._started.clear()
        self._hold.grant(meanwhile=self.supervisor.tend)
        self._start_services()
        self._hold.resumed()

    def _start_servers(self) -> None:
        options, given = self._options, self._given
        metrics = [f"{name}-metrics" for service in self._workers for name in self._names(service)]
        self._logins = logins = load_logins(
            self._data / "logins.json", dict.fromkeys([*OWN_SERVERS, *metrics]) | {"api": USUAL_PORT}
        )
        secret = given.get("BROKER_SECRET", logins["mqtt"].password)
        makers = {
            "mqtt": lambda folder, login: servers.broker(
                folder, replace(login, password=secret), given.get("SENSOR_HOST", options.host), given
            ),
            "redis": servers.state_redis,
            "pixels": servers.pixel_redis,
            "postgres": servers.postgres,
        }
        wanted = {name for place in self._places for name in SERVERS[place]} - options.own_servers.keys()
        embedded = {name: make(self._data / name, logins[name]) for name, make in makers.items() if name in wanted}
        self.supervisor.start(*(server.process for server in embedded.values()))
        self.urls = {name: server.url for name, server in embedded.items()} | dict(options.own_servers)
        self.token, port = given.get("TOKEN", logins["api"].password), options.port or logins["api"].port
        self.api = f"http://{options.host.replace('0.0.0.0', '127.0.0.1')}:{port}"
        ours = {f"{name.upper()}_URL": url for name, url in self.urls.items()} | {
            "SITE": self._site,
            "SITE_KEY": given.get("SITE_KEY") or load_key(self._data / "site-key.json"),
            "MODEL": options.model and options.model.absolute(),
            "METHOD": options.method,
            "TOKEN": self.token,
            "API_HOST": options.host,
            "API_PORT": port,
            "API": self.api if "office" in self._places else None,
            "TRAINER": "on-demand" if find_spec("torch") else None,
        }
        self.settings = given | {key: str(value) for key, value in ours.items() if value}

    def _start_services(self) -> None:
        with ServicePresence(self.urls["mqtt"]) as attendance:
            for stage in sorted({SERVICES[service].stage or 0 for service in self._workers} - {0}):
                self._start(*(services := [name for name in self._workers if SERVICES[name].stage == stage]))
                for service in services:
                    self.supervisor.wait_until(attendance.has(service, self._workers[service]), service)
            for name, status in attendance.online().items():
                if status.detail:
                    log.info("%s: %s", name, status.detail)
        mosquitto.tell(self._data / "mqtt", signal.SIGUSR1)  # saves the new sessions now, not in half a minute

    def _start(self, *services: str) -> None:
        self._started += services
        workers = [(service, worker + 1) for service in services for worker in range(self._workers[service])]
        self.supervisor.start(*(self._process(*worker) for worker in workers))

    def _names(self, service: str) -> list[str]:
        return [service_process(service, {}, worker + 1).name for worker in range(self._workers[service])]

    def _process(self, service: str, worker: int) -> Process:
        settings = self.settings | {
            "MQTT_URL": self._mqtt_url(service),
            "DATA": str(self._data / service),
            "METRICS": self._metrics_address(self._names(service)[worker - 1]),
        }
        return service_process(service, {key: settings.get(key) for key in COMMON + SERVICES[service].needs}, worker)

    def _metrics_address(self, name: str) -> str:
        return f"127.0.0.1:{self._logins[f'{name}-metrics'].port}"

    def _mqtt_url(self, login: str) -> str:
        return self._options.own_servers.get("mqtt") or access.url_for(self.urls["mqtt"], login)

    def _listen_for_jobs(self) -> Bus:
        filters = [topics.JOB.filter()] if "trainer" in self._workers else []
        return Bus(self.urls["mqtt"], f"up-{secrets.token_hex(4)}", filters, announce=False)

    def _write_runtime(self) -> None:
        self._written_pids = pids = self.supervisor.pids
        names = [name for service in self._started for name in self._names(service)]
        runtime = {"api": self.api, "token": self.token} if "office" in self._places else {}
        metrics = {name: f"http://{self._metrics_address(name)}/metrics" for name in names}
        write_private(
            self.runtime_file,
            runtime | {"mqtt": self._mqtt_url(access.PUBLISHER), "processes": pids, "metrics": metrics},
        )
