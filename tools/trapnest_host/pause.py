"""Lets `restore` have `up` stop its services for a while, by a handshake through two files in the data folder."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trapnest.errors import ServerError
from trapnest_host.running import is_locked

TIMEOUT_S = 180  # for all of the services to stop, or to start, on a slow machine
_POLL_INTERVAL_S = 0.1


class PauseRequest:
    """Both ends of the handshake. `restore` calls `paused`, and `up` calls the rest.

    The request is a lock on one file, so it ends if `restore` dies. The other file exists while the services are down.
    """

    def __init__(self, data: Path) -> None:
        self._request_file = data / "hold"
        self._paused_file = data / "held"

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keeps the services stopped within its block, and waits until they run again after it."""
        try:
            with self._request_file.open("w") as request:
                fcntl.flock(request, fcntl.LOCK_EX)
                self._paused_file.unlink(missing_ok=True)
                _wait_for_up(self._paused_file.exists, "stop")
                yield
        finally:
            self._request_file.unlink(missing_ok=True)
        _wait_for_up(lambda: not self._paused_file.exists(), "start")

    def is_requested(self) -> bool:
        return is_locked(self._request_file)

    def wait_until_released(self, meanwhile: Callable[[], object]) -> None:
        """Confirms that the services are stopped, and calls `meanwhile` in a loop until the request ends."""
        while self.is_requested():
            self._paused_file.touch()
            meanwhile()
            time.sleep(_POLL_INTERVAL_S)

    def confirm_resumed(self) -> None:
        self._paused_file.unlink(missing_ok=True)


def _wait_for_up(is_done: Callable[[], bool], action: str) -> None:
    deadline_s = time.monotonic() + TIMEOUT_S
    while not is_done():
        if time.monotonic() > deadline_s:
            raise ServerError(f"`trapnest up` did not {action} its services. See its output")
        time.sleep(_POLL_INTERVAL_S)
