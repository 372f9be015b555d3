"""Runs the deterrents' controllers, in one thread for each Modbus line and each MQTT topic.

So neither a slow Redis nor a dead relay on another line can lengthen a pulse.
"""

import queue
import threading
import time
from collections import defaultdict
from collections.abc import Container, Iterable
from typing import Self

from trapnest.modbus.master import ModbusMaster
from trapnest.modbus.transport import ModbusTransport
from trapnest_guard.coil_outlet import CoilOutlet
from trapnest_guard.controllers import RETRY_S, DeterrentController, DeterrentWiring
from trapnest_guard.guard import PulseCommand
from trapnest_guard.mqtt_outlet import MqttOutlet
from trapnest_guard.outlets import DeterrentOutlet

SHUTDOWN_S = 5.0  # how long a guard that is stopping tries to switch a deterrent off; the next start tries again

_Inbox = queue.SimpleQueue[tuple[DeterrentController, PulseCommand] | None]
"""The pulses for one thread. None stops it."""


class DeterrentScheduler:
    """A context manager that switches every deterrent off as it begins, and again as it ends."""

    def __init__(self, wirings: Iterable[DeterrentWiring], may_be_on: Container[str], mqtt_url: str) -> None:
        """`may_be_on` are the outlets that an earlier run did not see off."""
        self.misfires: queue.SimpleQueue[PulseCommand] = queue.SimpleQueue()
        self.controllers: dict[str, DeterrentController] = {}
        """By outlet."""
        self._mqtt_url = mqtt_url
        self._modbus_lines: dict[str, tuple[ModbusMaster, ModbusTransport]] = {}
        by_connection: dict[str, list[DeterrentController]] = defaultdict(list)
        for wiring in wirings:
            controller = DeterrentController(wiring, self._make_outlet(wiring), may_be_on=wiring.outlet in may_be_on)
            self.controllers[wiring.outlet] = controller
            by_connection[_connection_of(wiring)].append(controller)
        self._inboxes = {connection: _Inbox() for connection in by_connection}
        self._threads = [
            threading.Thread(target=self._serve, args=[controllers, self._inboxes[connection]], daemon=True)
            for connection, controllers in by_connection.items()
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        for inbox in self._inboxes.values():
            inbox.put(None)
        for thread in self._threads:
            thread.join()

    @property
    def is_healthy(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def submit(self, controller: DeterrentController, command: PulseCommand) -> None:
        """Queues a pulse. First call the controller's `expect_pulse`, and store that it may be on."""
        self._inboxes[_connection_of(controller.wiring)].put((controller, command))

    def _make_outlet(self, wiring: DeterrentWiring) -> DeterrentOutlet:
        deterrent = wiring.deterrent
        if deterrent.mqtt:
            return MqttOutlet(deterrent.mqtt, self._mqtt_url)
        line = wiring.line
        assert line and deterrent.modbus, "the site's validation demands one or the other"
        if line.port not in self._modbus_lines:
            transport = ModbusTransport(line)
            self._modbus_lines[line.port] = (ModbusMaster(line, transport), transport)
        return CoilOutlet(deterrent.modbus, *self._modbus_lines[line.port])

    def _serve(self, controllers: list[DeterrentController], inbox: _Inbox) -> None:
        try:
            while True:
                now_s = time.monotonic()
                next_due = _most_urgent(controllers, now_s)
                try:
                    request = inbox.get(timeout=max(next_due.due_s - now_s, 0))
                except queue.Empty:
                    next_due.reconcile()
                    continue
                if request is None:
                    return
                controller, command = request
                if not controller.pulse(command):
                    self.misfires.put(command)
        finally:
            _shut_down(controllers)


def _most_urgent(controllers: list[DeterrentController], now_s: float) -> DeterrentController:
    """Returns the next to reconcile. The end of a pulse comes before any check, however overdue."""
    overrunning = [controller for controller in controllers if controller.status.on and controller.due_s <= now_s]
    return min(overrunning or controllers, key=lambda controller: controller.due_s)


def _shut_down(controllers: list[DeterrentController]) -> None:
    deadline_s = time.monotonic() + SHUTDOWN_S
    while pending := list(filter(_needs_switching_off, controllers)):
        for controller in pending:
            controller.reconcile()
        if time.monotonic() > deadline_s:
            break
        if any(controller.status.on is not False for controller in pending):
            time.sleep(RETRY_S)
    for controller in controllers:
        controller.outlet.close()


def _needs_switching_off(controller: DeterrentController) -> bool:
    if controller.status.on is None:
        return controller.may_be_on
    return controller.status.on


def _connection_of(wiring: DeterrentWiring) -> str:
    return wiring.line.port if wiring.line else wiring.outlet
