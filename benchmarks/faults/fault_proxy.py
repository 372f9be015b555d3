"""Stands in for the network between a barn and the office, as a TCP proxy that can be cut."""

import select
import socket
import threading
import time
from contextlib import suppress
from typing import Self

CAPTURED_BYTES = 100_000
_READ_BYTES = 1 << 16


class FaultProxy:
    """A link whose cut is silent, as a real one is. A connection that loses data in a cut never works again."""

    def __init__(self, office_port: int) -> None:
        self._office_address = ("127.0.0.1", office_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._cut_until_s = 0.0
        self.port: int = self._listener.getsockname()[1]
        self.captured = bytearray()
        """The first bytes that crossed, in either direction."""

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut(self, duration_s: float) -> None:
        self._cut_until_s = time.monotonic() + duration_s

    @property
    def is_cut(self) -> bool:
        return time.monotonic() < self._cut_until_s

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                barn, _ = self._listener.accept()
                threading.Thread(target=self._forward, args=[barn], daemon=True).start()

    def _forward(self, barn: socket.socket) -> None:
        with suppress(OSError), barn, socket.create_connection(self._office_address) as office:
            other_end = {barn: office, office: barn}
            has_lost_data = False
            while True:
                readable, _, _ = select.select([barn, office], [], [])
                for end in readable:
                    data = end.recv(_READ_BYTES)
                    if not data:
                        return
                    if self.is_cut:
                        has_lost_data = True
                    elif has_lost_data:
                        return
                    else:
                        other_end[end].sendall(data)
                        self.captured += data[: max(CAPTURED_BYTES - len(self.captured), 0)]
