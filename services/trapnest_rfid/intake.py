"""Takes in what sensors publish. It runs beside the barn's broker, so a message's arrival is a good time for it."""

import threading
import time
from datetime import UTC, datetime
from typing import Self

from paho.mqtt.client import MQTTMessage

from trapnest import topics
from trapnest.bus import Bus
from trapnest.coded_text import verbatim
from trapnest.service import Service
from trapnest.settings import BarnSettings
from trapnest.topics import MalformedMessage
from trapnest_rfid.values import Batch, Interpreter

LISTEN_S = 1
GATHER_S = 0.05  # readings that come this close together travel together
EXCERPT_BYTES = 200


class Intake:
    """A context manager. Its connection is durable, so that nothing is lost while the gateway restarts."""

    def __init__(self, service: Service[BarnSettings]) -> None:
        self._service, self._site = service, service.site
        self._interpreter = Interpreter(service.barns)
        self._stopping = threading.Event()
        self._last_arrival_s = 0.0
        own = [topics.SENSOR.filter(barn) for barn in service.settings.barns or ["+"]]
        name = service.client_name.replace(service.name, "sensors", 1)[:64]
        self._bus = Bus(service.settings.mqtt_url, name, [*own, *self._interpreter.mapped], durable=True)

    def __enter__(self) -> Self:
        self._bus.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._bus.__exit__()

    def stop(self) -> None:
        """From any thread."""
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            messages, batch = self._bus.receive_raw(LISTEN_S), Batch()
            if self._service.site is not self._site:
                self._site, self._interpreter = self._service.site, Interpreter(self._service.barns)
            for message in messages:
                # What the broker retained is old news, and would count the same egg at each start.
                if message.payload and not message.retain:
                    self._take(message, batch)
            self._bus.publish(batch.events())
            self._bus.acknowledge()
            if 0 < len(messages) < 100:
                self._stopping.wait(GATHER_S)

    def _take(self, message: MQTTMessage, batch: Batch) -> None:
        faults = []
        try:
            for said in self._interpreter.read(message.topic, bytes(message.payload), self._arrival(message)):
                try:
                    batch.add(said)
                except MalformedMessage as fault:
                    faults.append(fault)
        except MalformedMessage as fault:
            faults.append(fault)
        if faults:
            self._bus.reject(
                message.topic, verbatim(str(faults[0])), message.payload[:EXCERPT_BYTES].decode(errors="replace")
            )

    def _arrival(self, message: MQTTMessage) -> datetime:
        """Never the same twice, since two readings with one time are taken for one that was sent again."""
        arrival_s = time.time() - (time.monotonic() - message.timestamp)
        if 0 <= self._last_arrival_s + 2e-6 - arrival_s < 1:
            arrival_s = self._last_arrival_s + 2e-6
        self._last_arrival_s = arrival_s
        return datetime.fromtimestamp(arrival_s, UTC)
