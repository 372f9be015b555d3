"""Simulates a relay board that answers real Modbus. Serve it as a unit of a `ReaderLine`."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pymodbus.exceptions import NoSuchIdException

COILS = 16


class CoilChange(NamedTuple):
    """A write that switched a coil on or off."""

    time_s: float
    coil: int
    on: bool


@dataclass
class SimulatedRelay:
    """A relay board that, like most, holds its coils as they are when its master dies or its cable is cut."""

    coils: list[bool] = field(default_factory=lambda: [False] * COILS)
    coil_changes: list[CoilChange] = field(default_factory=list)
    connected: bool = True

    async def answer(
        self, _function: int, _first: int, address: int, _count: int, registers: list[int], written: Any
    ) -> None:
        """Updates the coils before pymodbus answers a request from them."""
        if not self.connected:
            raise NoSuchIdException("no cable")
        if written and address < COILS:
            self._switch(address, on=bool(written[0]))
        registers[0] = sum(1 << coil for coil, on in enumerate(self.coils) if on)

    def _switch(self, coil: int, on: bool) -> None:
        if self.coils[coil] != on:
            self.coils[coil] = on
            self.coil_changes.append(CoilChange(time.time(), coil, on))
