"""How `restore` has `up` stop its services for a while. The request is a lock, so it ends if `restore` dies."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trapnest.errors import ServerError
from trapnest_host.running import is_locked

PATIENCE_S = 180
_LOOK_EVERY_S = 0.1


class PauseRequest:
    def __init__(self, data: Path) -> None:
        self._request, self._still = data / "hold", data / "held"

    @contextmanager
    def taken(self) -> Iterator[None]:
        """The services are stopped within it, and running again after it."""
        try:
            with self._request.open("w") as request:
                fcntl.flock(request, fcntl.LOCK_EX)
                self._still.unlink(missing_ok=True)
                self._await(still=True)
                yield
        finally:
            self._request.unlink(missing_ok=True)
        self._await(still=False)

    def asked(self) -> bool:
        return is_locked(self._request)

    def grant(self, meanwhile: Callable[[], object]) -> None:
        while self.asked():
            self._still.touch()
            meanwhile()
            time.sleep(_LOOK_EVERY_S)

    def resumed(self) -> None:
        self._still.unlink(missing_ok=True)

    def _await(self, *, still: bool) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while self._still.exists() != still:
            if time.monotonic() > deadline_s:
                raise ServerError(f"`trapnest up` did not {'stop' if still else 'start'} its services. See its output")
            time.sleep(_LOOK_EVERY_S)
