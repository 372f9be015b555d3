"""Times each pulse, and sees that every deterrent is off at all other times.

Each line and each topic has a thread, so that neither a slow Redis nor a dead relay elsewhere can lengthen a pulse.
A deterrent counts as off only once it has been read back so. Until then it is switched off again and again.
"""

import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Container, Iterable
from datetime import datetime
from typing import NamedTuple, Self

from pydantic import BaseModel

from trapnest.clocks import utc_datetime
from trapnest.modbus.master import Master
from trapnest.modbus.transport import Transport
from trapnest.site import Deterrent
from trapnest.site.readers import ModbusLine
from trapnest_guard.guard import Order
from trapnest_guard.outlets import CoilOutlet, Outlet, OutletFault, TopicOutlet

log = logging.getLogger(__name__)

RETRY_S = 0.5
CHECK_EVERY_S = 5.0
PATIENCE_S = 3.0  # a dropped connection is mended within this, and a relay's own timer has run out
PARTING_S = 5.0


class Wiring(BaseModel):
    """All that is needed to switch a deterrent off, even once the site no longer has it."""

    barn: str
    deterrent: Deterrent
    line: ModbusLine | None
    outlet: str


class Standing(NamedTuple):
    on: bool | None = None
    fault: str = ""


class Switch:
    """Its line's thread pulses and tends it. The service's thread counts its orders, and reads the rest."""

    def __init__(self, wiring: Wiring, outlet: Outlet, *, owed: bool) -> None:
        self.wiring, self.outlet = wiring, outlet
        self.standing = Standing()
        self.tested: datetime | None = None
        self.misfire = ""
        self.due_s = 0.0
        self.ordered = self._taken = int(owed)
        self._settled = 0
        self._failing_since_s: float | None = None

    @property
    def owed(self) -> bool:
        """Whether it has been ordered on since it was last seen to be off."""
        return self._settled != self.ordered

    @property
    def ready(self) -> bool:
        return self.standing.on is False and not self.owed

    def pulse(self, order: Order) -> bool:
        """Whether it was seen to go on. If not, it is switched off at once in case it did."""
        self._taken, self.due_s = self._taken + 1, 0
        if time.time() > order.latest_s:
            return False
        self.standing, pulse_s = Standing(), self.wiring.deterrent.pulse_s
        try:
            self.outlet.switch_on(pulse_s)
            ends_s = time.monotonic() + pulse_s
            timed = (coil := self.wiring.deterrent.modbus) and coil.timer  # and so may be over before it is read
            if not (self.outlet.is_on() or (timed and time.monotonic() >= ends_s)):
                raise OutletFault("It stayed off")
        except OutletFault as fault:
            log.warning("Deterrent %s did not fire. %s", self.wiring.deterrent.id, fault)
            self.misfire = str(fault)[:500]
            return False
        log.info("Deterrent %s is on for %g s, for %s", self.wiring.deterrent.id, pulse_s, order.zone or "a test")
        self.standing, self.due_s, self.misfire = Standing(on=True), ends_s, ""
        self.tested = self.tested if order.zone else utc_datetime(order.time_s)
        return True

    def tend(self) -> None:
        try:
            if self.standing.on is not False:
                self.outlet.switch_off()
            if self.outlet.is_on():
                self._fail(True, "It stays on when it is switched off")
                return
        except OutletFault as fault:
            self._fail(None, str(fault))
            return
        if self.standing.fault:
            log.info("Deterrent %s is off, and answers", self.wiring.deterrent.id)
        self.standing, self._settled, self._failing_since_s = Standing(on=False), self._taken, None
        self.due_s = time.monotonic() + CHECK_EVERY_S

    def _fail(self, on: bool | None, why: str) -> None:
        now_s = time.monotonic()
        self._failing_since_s = self._failing_since_s or now_s
        lasting = now_s - self._failing_since_s >= PATIENCE_S
        if lasting and not self.standing.fault:
            log.error("Deterrent %s is not known to be off. %s", self.wiring.deterrent.id, why)
        self.standing, self.due_s = Standing(on, why[:500] if lasting else ""), now_s + RETRY_S


class Switchboard:
    """A context manager. It switches everything off as it begins, and again as it ends."""

    def __init__(self, wirings: Iterable[Wiring], owed: Container[str], mqtt_url: str) -> None:
        """`owed` are the outlets that were left on, for all that is known."""
        self.failures: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self.switches: dict[str, Switch] = {}
        self._inboxes: dict[str, queue.SimpleQueue[tuple[Switch, Order] | None]] = defaultdict(queue.SimpleQueue)
        masters: dict[str, tuple[Master, Transport]] = {}
        crews: dict[str, list[Switch]] = defaultdict(list)
        for wiring in wirings:
            outlet: Outlet
            if (line := wiring.line) and (coil := wiring.deterrent.modbus):
                wire = Transport(line)
                outlet = CoilOutlet(coil, *masters.setdefault(line.port, (Master(line, wire), wire)))
            elif command := wiring.deterrent.mqtt:
                outlet = TopicOutlet(command, mqtt_url)
            self.switches[wiring.outlet] = switch = Switch(wiring, outlet, owed=wiring.outlet in owed)
            crews[_route(wiring)].append(switch)
        self._threads = [
            threading.Thread(target=self._work, args=[switches, self._inboxes[route]], daemon=True)
            for route, switches in crews.items()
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
    def working(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def carry_out(self, switch: Switch, order: Order) -> None:
        """Add it to the switch's `ordered` first, and store that the switch is owed."""
        self._inboxes[_route(switch.wiring)].put((switch, order))

    def _work(self, switches: list[Switch], inbox: queue.SimpleQueue[tuple[Switch, Order] | None]) -> None:
        try:
            while True:
                now_s = time.monotonic()
                switch = min(switches, key=lambda each: (not (each.standing.on and each.due_s <= now_s), each.due_s))
                try:
                    if not (news := inbox.get(timeout=max(switch.due_s - now_s, 0))):
                        return
                    if not news[0].pulse(news[1]):
                        self.failures.put(news[1])
                except queue.Empty:
                    switch.tend()
        finally:
            _part(switches)


def _part(switches: list[Switch]) -> None:
    deadline_s = time.monotonic() + PARTING_S
    while lit := [each for each in switches if each.standing.on or (each.owed and each.standing.on is None)]:
        for switch in lit:
            switch.tend()
        if time.monotonic() > deadline_s:
            break
        time.sleep(0 if all(switch.standing.on is False for switch in lit) else RETRY_S)
    for switch in switches:
        switch.outlet.close()


def _route(wiring: Wiring) -> str:
    return wiring.line.port if wiring.line else wiring.outlet
