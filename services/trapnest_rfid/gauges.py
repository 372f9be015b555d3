"""A Modbus sensor on a readers' line."""

import struct
from datetime import datetime

from trapnest.modbus.master import Master, NoAnswer, UnitRefused
from trapnest.modbus.transport import LineDown
from trapnest.site.sensors import REGISTER_FORMATS, Modbus, Sensor, Value
from trapnest.topics import Event, MalformedMessage
from trapnest_rfid.rota import MISSES_TO_FAIL
from trapnest_rfid.values import Batch, Said

RETRY_S = 1
FAILING_S = 60  # a sensor that does not answer holds the line for a whole timeout, so it is seldom asked


class Gauge:
    def __init__(self, barn: str, sensor: Sensor, wiring: Modbus) -> None:
        self._barn, self._sensor, self._wiring = barn, sensor, wiring
        self._settings = {value.name: value for value in sensor.values}
        self._misses = 0
        self.place = f"modbus/{barn}/{sensor.id}"
        self.due_s = 0.0

    def poll(self, master: Master, now_s: float, now: datetime) -> tuple[list[Event], str]:
        """What it read, and any fault that is worth telling."""
        values: dict[str, float] = {}
        batch, fault = Batch(), ""
        try:
            for value in self._sensor.values:
                try:
                    values[value.name] = self._read(master, value)
                except UnitRefused as refusal:
                    fault = f"{value.name}: {refusal}".replace("its profile", "its address and table")
            self._misses, self.due_s = 0, now_s + self._wiring.every_s
        except (NoAnswer, LineDown) as silence:
            self._misses += 1
            failing = self._misses >= MISSES_TO_FAIL
            fault, self.due_s = str(silence) if failing else "", now_s + (FAILING_S if failing else RETRY_S)
        try:
            batch.add(Said(self._barn, self._sensor.nest, self._sensor.id, now, values, self._settings))
        except MalformedMessage as error:
            fault = f"{error}. Check its type and swap_words"
        return batch.events(), fault

    def _read(self, master: Master, value: Value) -> float:
        layout = f">{REGISTER_FORMATS[value.type]}"
        registers = master.read(self._wiring.unit, value.address or 0, struct.calcsize(layout) // 2, value.table)
        (number,) = struct.unpack(layout, registers[2:] + registers[:2] if value.swap_words else registers)
        return float(f"{number:.7g}") if value.type == "float32" else float(number)
