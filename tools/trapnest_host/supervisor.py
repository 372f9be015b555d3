"""A process supervisor: it starts processes in order, restarts those that die, and leaves none behind."""

import ctypes
import logging
import os
import pwd
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from trapnest.errors import ServerError, redact
from trapnest.settings import PREFIX

log = logging.getLogger(__name__)

READY_TIMEOUT_S = 90  # trades a slow machine's first start against how soon a stuck process is reported
READY_POLL_S = 0.05
STOP_TIMEOUT_S = 15  # a process that takes longer to stop is killed
RESTART_DELAYS_S = (0, 0.5, 1, 2, 4, 5)  # a backoff, by how many times in a row a process has died early
STEADY_AFTER_S = 10  # a process that has run so long did not die early
MAX_LOG_BYTES = 10 << 20  # of each log, and of its one older copy

_SERVER_URL_VARIABLE = re.compile(rf"{PREFIX}\w+_URL")
_PR_SET_PDEATHSIG = 1  # from <linux/prctl.h>
_libc = ctypes.CDLL(None)


@dataclass(frozen=True)
class Process:
    """How to start one process, how to tell that it is ready, and how to stop it."""

    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    """Variables that are added to the supervisor's own."""
    folder: Path | None = None
    unprivileged: bool = False
    """Whether it runs as `nobody` when the supervisor is root."""
    ready: Callable[[], bool] = lambda: True
    stop_signal: signal.Signals = signal.SIGTERM


def unprivileged_ids() -> tuple[int, int] | None:
    """Returns the user and group that root runs servers as. Any other user runs them as itself, and gets None."""
    if os.geteuid() != 0:
        return None
    nobody = pwd.getpwnam("nobody")
    return nobody.pw_uid, nobody.pw_gid


def spawn(process: Process, log_file: Path) -> subprocess.Popen[bytes]:
    """Starts a process that is told to stop when the calling thread ends, even by `kill -9`."""

    def stop_with_parent() -> None:
        _libc.prctl(_PR_SET_PDEATHSIG, process.stop_signal)

    user = None
    group = None
    extra_groups: list[int] | None = None
    if process.unprivileged and (ids := unprivileged_ids()):
        user, group = ids
        extra_groups = []
    with log_file.open("ab") as output:
        return subprocess.Popen(
            process.command,
            env=_inherited_environment() | dict(process.environment),
            cwd=process.folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            user=user,
            group=group,
            extra_groups=extra_groups,
            start_new_session=True,  # Ctrl-C reaches the supervisor alone, which stops the rest in order
            preexec_fn=stop_with_parent if sys.platform == "linux" else None,
        )


def _inherited_environment() -> dict[str, str]:
    """Returns the environment without the servers' URLs, which hold passwords that not every process may know."""
    return {name: value for name, value in os.environ.items() if not _SERVER_URL_VARIABLE.fullmatch(name)}


@dataclass
class _Child:
    """A process that has been started, and the state of its restart backoff."""

    process: Process
    handle: subprocess.Popen[bytes]
    started_s: float = field(default_factory=time.monotonic)
    early_deaths: int = 0
    restart_at_s: float | None = None

    def restart_time_s(self, died_s: float) -> float:
        """Counts a death, and returns when the process should be started again."""
        if died_s - self.started_s < STEADY_AFTER_S:
            self.early_deaths += 1
        else:
            self.early_deaths = 0
        step = min(self.early_deaths, len(RESTART_DELAYS_S) - 1)
        return died_s + RESTART_DELAYS_S[step]


class Supervisor:
    """A context manager that stops its processes at its end, the last started first.

    Call it from one thread that outlives the processes. Each logs to `<name>.log` in the folder `logs`.
    """

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._groups: list[list[_Child]] = []
        logs.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._groups:
            self._stop(self._groups.pop())

    @property
    def pids(self) -> dict[str, int]:
        """The id of each process that is not known to have ended, by its name."""
        return {child.process.name: child.handle.pid for child in self._children if child.handle.returncode is None}

    def log_file(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def start(self, *processes: Process) -> None:
        """Starts these together and waits until each is ready. They stop together, before any started earlier."""
        group: list[_Child] = []
        self._groups.append(group)  # first, so that a failure part of the way through still stops the others
        for process in processes:
            group.append(_Child(process, spawn(process, self.log_file(process.name))))
        for child in group:
            self.wait_until(child.process.ready, child.process.name)

    def stop_from(self, name: str) -> None:
        """Stops this process, those that started with it, and all that started later."""
        while any(child.process.name == name for child in self._children):
            self._stop(self._groups.pop())

    def wait_until(self, ready: Callable[[], bool], what: str) -> None:
        """Waits during start-up. A process that ends meanwhile is misconfigured, so it is reported, not restarted."""
        deadline_s = time.monotonic() + READY_TIMEOUT_S
        while not ready():
            for child in self._children:
                if child.handle.poll() is not None:
                    name = child.process.name
                    raise ServerError(f"{name} did not start: {self._last_log_line(name)}")
            if time.monotonic() > deadline_s:
                raise ServerError(f"{what} was not ready after {READY_TIMEOUT_S} s. See the logs in {self._logs}")
            time.sleep(READY_POLL_S)

    def poll(self) -> None:
        """Restarts whatever has died, and rotates the logs. Call it every second or so."""
        now_s = time.monotonic()
        for child in self._children:
            self._rotate_log(child.process.name)
            if child.handle.poll() is not None:
                self._restart_when_due(child, now_s)

    @property
    def _children(self) -> list[_Child]:
        return [child for group in self._groups for child in group]

    def _restart_when_due(self, child: _Child, now_s: float) -> None:
        name = child.process.name
        log_file = self.log_file(name)
        if child.restart_at_s is None:
            child.restart_at_s = child.restart_time_s(now_s)
            log.warning("%s ended with code %s. Restarting it; see %s", name, child.handle.returncode, log_file)
        if now_s >= child.restart_at_s:
            child.handle = spawn(child.process, log_file)
            child.started_s = now_s
            child.restart_at_s = None

    def _stop(self, group: list[_Child]) -> None:
        for child in group:
            child.handle.send_signal(child.process.stop_signal)
        deadline_s = time.monotonic() + STOP_TIMEOUT_S
        for child in group:
            try:
                child.handle.wait(max(deadline_s - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                os.killpg(child.handle.pid, signal.SIGKILL)
                child.handle.wait()

    def _rotate_log(self, name: str) -> None:
        """Rotates a long log by copying and truncating it, since its process keeps it open."""
        path = self.log_file(name)
        if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
            path.with_suffix(".log.1").write_bytes(path.read_bytes()[-MAX_LOG_BYTES:])
            os.truncate(path, 0)

    def _last_log_line(self, name: str) -> str:
        log_file = self.log_file(name)
        lines = log_file.read_text(errors="replace").strip().splitlines() or ["it said nothing"]
        message = lines[-1].rpartition(" ERROR ")[2]
        return redact(f"{message} (from {log_file})")
