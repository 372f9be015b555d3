"""Encodes Modbus requests, and finds each one's own reply among whatever else the line carries. It does no I/O."""

import struct
from typing import NamedTuple

from pymodbus.framer.base import FramerRTU

READ_COILS = 1
READ_HOLDING = 3
READ_INPUT = 4
WRITE_COIL = 5
WRITE_REGISTER = 6
WRITES = (WRITE_COIL, WRITE_REGISTER)
COIL_ON = 0xFF00
COIL_OFF = 0
EXCEPTION_FLAG = 0x80  # set in the function code of an exception response

REPLY_HEADER_BYTES = 3  # the unit, the function, and a count of bytes or an exception code
_CRC_BYTES = 2
_MBAP = struct.Struct(">HHH")  # Modbus TCP's header, up to the unit: the transaction, the protocol and the length


class Request(NamedTuple):
    """A Modbus request of one of the five functions above."""

    unit: int
    function: int
    address: int
    value: int
    """How many registers or coils to read, or what to write."""

    def body(self) -> bytes:
        return struct.pack(">BBHH", *self)

    def possible_replies(self) -> tuple[tuple[bytes, int], ...]:
        """Returns the first bytes and the length of its normal response, and of its exception response."""
        exception = (bytes((self.unit, self.function | EXCEPTION_FLAG)), REPLY_HEADER_BYTES)
        if self.function in WRITES:
            echo = self.body()
            return (echo, len(echo)), exception
        data_bytes = (self.value + 7) // 8 if self.function == READ_COILS else 2 * self.value
        normal = (bytes((self.unit, self.function, data_bytes)), REPLY_HEADER_BYTES + data_bytes)
        return normal, exception


def rtu_frame(body: bytes) -> bytes:
    return body + FramerRTU.compute_CRC(body).to_bytes(_CRC_BYTES)


def tcp_frame(body: bytes, transaction: int) -> bytes:
    return _MBAP.pack(transaction, 0, len(body)) + body


def find_rtu_reply(request: Request, received: bytes) -> bytes | None:
    """Returns the body of the request's reply. Noise, and other units' late replies, may come before it or after it."""
    for prefix, length in request.possible_replies():
        start = received.find(prefix)
        while start >= 0:
            frame = received[start : start + length + _CRC_BYTES]
            body = frame[:length]
            if len(frame) == length + _CRC_BYTES and frame == rtu_frame(body):
                return body
            start = received.find(prefix, start + 1)
    return None


def find_tcp_reply(request: Request, transaction: int, received: bytes) -> bytes | None:
    """Returns the body of the request's reply.

    The unit is checked as well as the transaction, since a gateway may pass on a late reply as the next one.
    """
    for prefix, length in request.possible_replies():
        start = received.find(_MBAP.pack(transaction, 0, length) + prefix)
        if start < 0:
            continue
        body_start = start + _MBAP.size
        body = received[body_start : body_start + length]
        if len(body) == length:
            return body
    return None
