"""Asks the units on one line, one at a time. It knows nothing of bands, so any Modbus device can share the line.

pymodbus's own client is not used: on a serial port it waits by waking every millisecond, and it must be told
beforehand whether the adapter echoes.
"""

import time

from trapnest.modbus import frames
from trapnest.modbus.frames import Request
from trapnest.modbus.transport import Transport
from trapnest.site.readers import ModbusLine

_MAX_UNMATCHED_BYTES = 4096
_GATEWAY_HEARD_NOTHING = (10, 11)
_REFUSALS = {1: "it has no such function", 2: "it has no such register", 3: "it takes no such value", 6: "it is busy"}


class NoAnswer(Exception):
    """The unit said nothing in time."""


class UnitRefused(Exception):
    """The unit is there, and will not do this."""


class Master:
    def __init__(self, line: ModbusLine, wire: Transport) -> None:
        self._wire, self._kind, self._timeout_s = wire, line.address.kind, line.timeout_s
        # RTU frames are told apart by a silence of 3.5 characters of 11 bits, and of at least 1.75 ms.
        self._quiet_s = max(38.5 / line.baud, 0.00175) if self._kind == "serial" else 0
        self._transaction = 0
        self.echoes = False
        """Whether the adapter hands back what we send. Learnt from reads, since a write's reply equals its echo."""

    def read(self, unit: int, address: int, count: int, table: str = "holding") -> bytes:
        """Two bytes for each register, the high one first."""
        function = frames.READ_HOLDING if table == "holding" else frames.READ_INPUT
        return self._ask(Request(unit, function, address, count))[3:]

    def write(self, unit: int, address: int, value: int) -> None:
        self._ask(Request(unit, frames.WRITE_REGISTER, address, value))

    def read_coil(self, unit: int, coil: int) -> bool:
        return bool(self._ask(Request(unit, frames.READ_COILS, coil, 1))[3] & 1)

    def write_coil(self, unit: int, coil: int, value: int) -> None:
        """`COIL_ON`, `COIL_OFF`, or a value to which a relay's maker has given a meaning."""
        self._ask(Request(unit, frames.WRITE_COIL, coil, value))

    def _ask(self, request: Request) -> bytes:
        self._wire.open()
        self._await_quiet()
        self._transaction = self._transaction % 0xFFFF + 1
        body = request.body()
        sent = frames.tcp_frame(body, self._transaction) if self._kind == "tcp" else frames.rtu_frame(body)
        self._wire.send(sent)
        reply = self._await_reply(request, sent)
        if reply is None or (reply[1] & frames.REFUSAL and reply[2] in _GATEWAY_HEARD_NOTHING):
            raise NoAnswer(f"Unit {request.unit} does not answer. Check its power, wiring and address")
        if reply[1] & frames.REFUSAL:
            cause = _REFUSALS.get(reply[2], f"exception {reply[2]}")
            if request.function in (frames.READ_COILS, frames.WRITE_COIL):
                raise UnitRefused(f"Unit {request.unit} refused coil {request.address}: {cause}. Check its manual")
            raise UnitRefused(
                f"Unit {request.unit} refused register {request.address:#06x}: {cause}. Check its profile"
            )
        return reply

    def _await_quiet(self) -> None:
        """Whatever comes before a request answers an earlier one."""
        deadline_s = time.monotonic() + self._timeout_s
        while self._wire.receive(self._quiet_s) and time.monotonic() < deadline_s:
            pass

    def _await_reply(self, request: Request, sent: bytes) -> bytes | None:
        deadline_s = time.monotonic() + self._timeout_s
        received = b""
        while len(received) < _MAX_UNMATCHED_BYTES and (more := self._wire.receive(deadline_s - time.monotonic())):
            received += more
            if self._kind == "tcp":
                reply = frames.find_tcp_reply(request, self._transaction, received)
            else:
                reply = frames.find_rtu_reply(request, self._without_echo(request, sent, received))
            if reply:
                return reply
        return None

    def _without_echo(self, request: Request, sent: bytes, received: bytes) -> bytes:
        if request.function not in frames.WRITES:
            self.echoes = sent in received
        return received.partition(sent)[2] if self.echoes else received
