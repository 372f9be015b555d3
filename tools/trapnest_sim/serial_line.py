"""A serial line with no hardware. It has no parity and no speed."""

import os
import select
import threading
import tty
from typing import Self


class VirtualSerialLine:
    """Two pseudo-terminals joined as an RS-485 line. It can echo, and hold a reply back until the next request."""

    def __init__(self) -> None:
        self.echoes = self.delays = False
        self._ends = (*os.openpty(), *os.openpty())
        for end in self._ends:
            tty.setraw(end)
        self.master_port, self.units_port = os.ttyname(self._ends[1]), os.ttyname(self._ends[3])
        self.holding = threading.Event()
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._carry)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._unplugged.set()
        self._thread.join()
        for end in self._ends:
            os.close(end)

    def _carry(self) -> None:
        master, units, held = self._ends[0], self._ends[2], b""
        while not self._unplugged.is_set():
            for end in select.select([master, units], [], [], 0.05)[0]:
                data = os.read(end, 4096)
                if end == master:
                    os.write(master, data * self.echoes + held)
                    os.write(units, data)
                    held = b""
                elif self.delays:
                    held, self.delays = data, False
                    self.holding.set()
                else:
                    os.write(master, data)
