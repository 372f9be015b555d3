"""Switches a deterrent through the coil of a Modbus relay."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from trapnest.modbus.errors import ModbusError
from trapnest.modbus.frames import COIL_OFF, COIL_ON
from trapnest.modbus.master import ModbusMaster, NoAnswer
from trapnest.modbus.transport import ModbusTransport
from trapnest.site.zones import Coil
from trapnest_guard.outlets import OutletError

WAVESHARE_PULSE_BASE = 0x0200  # plus the coil, this is the address at which a Waveshare relay takes a timed pulse
WAVESHARE_TICKS_PER_S = 10


class CoilOutlet:
    """The `DeterrentOutlet` of one coil. The coils on a line share its master and its transport."""

    def __init__(self, coil: Coil, master: ModbusMaster, transport: ModbusTransport) -> None:
        self._coil = coil
        self._master = master
        self._transport = transport

    def switch_on(self, pulse_s: float) -> None:
        with suppress(OutletError):  # a connection that was dropped while idle shows now, and the write gets a new one
            self.is_on()
        coil = self._coil
        with self._translate_errors():
            if coil.timer:
                ticks = round(WAVESHARE_TICKS_PER_S * pulse_s)
                self._master.write_coil(coil.unit, WAVESHARE_PULSE_BASE + coil.coil, ticks)
            else:
                self._master.write_coil(coil.unit, coil.coil, COIL_ON)

    def switch_off(self) -> None:
        with self._translate_errors():
            self._master.write_coil(self._coil.unit, self._coil.coil, COIL_OFF)

    def is_on(self) -> bool:
        with self._translate_errors():
            return self._master.read_coil(self._coil.unit, self._coil.coil)

    def close(self) -> None:
        self._transport.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except ModbusError as error:
            if isinstance(error, NoAnswer):  # a gateway that lost power leaves the connection open at our end alone
                self._transport.close()
            raise OutletError(error.fault) from None
