"""The event loop of one Modbus line. Each line has a thread of its own, so that none waits for another."""

import logging
import math
import queue
import time
from datetime import UTC, datetime

from trapnest import topics
from trapnest.bus import Bus
from trapnest.control import Pairing
from trapnest.messages import Heartbeat, NestState, TagRead
from trapnest.modbus.master import ModbusMaster, NoAnswer, UnitRefused
from trapnest.modbus.transport import REOPEN_AFTER_S, LineDown, ModbusTransport
from trapnest.site import Barn, Site
from trapnest.site.readers import ModbusLine
from trapnest.topics import Event
from trapnest_rfid.modbus_sensors import ModbusSensorPoller
from trapnest_rfid.pairing import LEASE_S, PairingScan
from trapnest_rfid.readers import BandReader
from trapnest_rfid.schedule import MAX_DELAY_S, ReaderSchedule, next_poll

log = logging.getLogger(__name__)

HEARTBEAT_S = 30  # a change of health is sent at once, so this only shows that the gateway is alive


class LinePoller:
    """Shares one line among its band readers, its sensors and a pairing scan, in that order of priority.

    `run` has the line's thread. The other public methods may be called from any.
    """

    def __init__(self, site: Site, barn: Barn, line: ModbusLine, bus: Bus) -> None:
        self.barn = barn.id
        self._line = line
        self._bus = bus
        self._profiles = site.profiles
        self._units: dict[str, int] = {}
        self._readers: dict[str, BandReader] = {}
        self._schedules: dict[str, ReaderSchedule] = {}
        for nest, reader in barn.readers.items():
            if reader.line == line.id:
                self._units[nest] = reader.unit
                self._readers[nest] = BandReader(reader.unit, site.profiles[reader.profile])
                self._schedules[nest] = ReaderSchedule(barn.id, nest, time.monotonic())
        self._sensors = [
            ModbusSensorPoller(barn.id, sensor, sensor.modbus)
            for sensor in barn.sensors
            if sensor.modbus and sensor.modbus.line == line.id
        ]
        self._inbox: queue.SimpleQueue[tuple[str, NestState] | Pairing | None] = queue.SimpleQueue()
        self._scan: PairingScan | None = None

    @property
    def nests(self) -> list[str]:
        """The nests whose readers are on this line."""
        return list(self._readers)

    def update_nest(self, nest: str, state: NestState) -> None:
        self._inbox.put((nest, state))

    def request_scan(self, barn: str, pairing: Pairing) -> None:
        if barn == self.barn and pairing.profile in self._profiles:
            self._inbox.put(pairing)

    def stop(self) -> None:
        self._inbox.put(None)

    def run(self) -> None:
        with ModbusTransport(self._line) as transport:
            master = ModbusMaster(self._line, transport)
            wake_s = 0.0
            heartbeat_due_s = time.monotonic() + HEARTBEAT_S
            while self._handle_inbox(until_s=min(wake_s, heartbeat_due_s)):
                now_s = time.monotonic()
                if now_s >= heartbeat_due_s:
                    heartbeat_due_s = now_s + HEARTBEAT_S
                    self._publish_heartbeats()
                wake_s = self._use_line(master, now_s)

    def _use_line(self, master: ModbusMaster, now_s: float) -> float:
        """Makes the most urgent requests, and returns when the line is next needed."""
        upcoming: ReaderSchedule | float = math.inf
        if self._schedules:
            upcoming = next_poll(self._schedules.values(), now_s, self._line.timeout_s)
        if isinstance(upcoming, ReaderSchedule):
            self._publish_reader_events(self._poll_reader(master, upcoming, now_s))
            self._poll_due_sensor(master, now_s, overdue_by_s=MAX_DELAY_S)  # or a busy line would leave it unread
            return now_s
        sensor_due_s = self._poll_due_sensor(master, now_s, overdue_by_s=0)
        scan_due_s = self._advance_scan(master, now_s)
        return min(upcoming, sensor_due_s, scan_due_s)

    def _handle_inbox(self, until_s: float) -> bool:
        """Waits for a message or until a time, and handles all that have come. Returns False when it is to stop."""
        try:
            message = self._inbox.get(timeout=max(until_s - time.monotonic(), 0))
            while message is not None:
                if isinstance(message, Pairing):
                    self._renew_scan(message)
                else:
                    nest, state = message
                    self._schedules[nest].update_nest(state, time.monotonic())
                message = self._inbox.get_nowait()
        except queue.Empty:
            return True
        return False

    def _poll_reader(self, master: ModbusMaster, schedule: ReaderSchedule, now_s: float) -> list[Event]:
        try:
            read = self._readers[schedule.nest].poll(master, now_s)
        except LineDown as error:  # this costs the other readers no time, so it is worth trying again soon
            return schedule.record_miss(error.fault, time.monotonic(), datetime.now(UTC), REOPEN_AFTER_S)
        except (NoAnswer, UnitRefused) as error:
            return schedule.record_miss(error.fault, time.monotonic(), datetime.now(UTC))
        return schedule.record_answer(read, time.monotonic(), datetime.now(UTC))

    def _publish_reader_events(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event.message, Heartbeat) and not event.message.ok:
                log.warning("No bands from nest %s in barn %s. %s", event.device, event.barn, event.message.detail)
            elif isinstance(event.message, TagRead) and self._scan:
                self._scan.note_paired_read(event.device, event.message)
        self._bus.publish(events)

    def _publish_heartbeats(self) -> None:
        now = datetime.now(UTC)
        for schedule in self._schedules.values():
            self._bus.publish(schedule.heartbeat(now))

    def _poll_due_sensor(self, master: ModbusMaster, now_s: float, overdue_by_s: float) -> float:
        """Polls the sensor that is due first, if it is overdue by so long. Returns when that sensor is next due."""
        if not self._sensors:
            return math.inf
        sensor = min(self._sensors, key=lambda each: each.due_s)
        if now_s >= sensor.due_s + overdue_by_s:
            events, fault = sensor.poll(master, now_s, datetime.now(UTC))
            self._bus.publish(events)
            if fault:
                self._bus.reject(sensor.rejection_topic, fault)
        return sensor.due_s

    def _renew_scan(self, pairing: Pairing) -> None:
        if self._scan is None or self._scan.id != pairing.id:
            self._scan = PairingScan(pairing, self._line.id, self._profiles[pairing.profile], self._units)
        self._scan.expires_s = time.monotonic() + LEASE_S

    def _advance_scan(self, master: ModbusMaster, now_s: float) -> float:
        """Takes a step of the pairing scan, if one is due. Returns when the scan next needs the line."""
        scan = self._scan
        if scan is None or now_s > scan.expires_s:
            return math.inf
        if now_s >= scan.due_s and (report := scan.step(master, now_s)):
            self._bus.publish([Event(topics.READERS_FOUND, self.barn, "", report)])
        return scan.due_s
