"""The two ways to a deterrent: a relay's coil, and a device's MQTT topic."""

import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from trapnest.bus import configure_client
from trapnest.clocks import utc_datetime
from trapnest.modbus.frames import COIL_OFF, COIL_ON
from trapnest.modbus.master import Master, NoAnswer, UnitRefused
from trapnest.modbus.transport import LineDown, Transport
from trapnest.site.zones import Coil, MqttSwitch

WAVESHARE_PULSE = 0x0200  # plus the coil. Its value is the pulse in tenths of a second
ANSWER_S = 2
KEEPALIVE_S = 5  # the broker sends the will half as long again after a machine has gone silent
_STATE_KEYS = ("on", "state", "power", "output")
_STATES = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


class OutletFault(Exception):
    """Nothing is known of whether the deterrent is on."""


class Outlet(Protocol):
    def switch_on(self, pulse_s: float) -> None: ...
    def switch_off(self) -> None: ...
    def is_on(self) -> bool: ...
    def close(self) -> None: ...


class CoilOutlet:
    def __init__(self, coil: Coil, master: Master, wire: Transport) -> None:
        self._coil, self._master, self._wire = coil, master, wire

    def switch_on(self, pulse_s: float) -> None:
        with suppress(OutletFault):  # a connection that was dropped while idle shows now, and the write gets a new one
            self.is_on()
        coil = self._coil
        address, value = (WAVESHARE_PULSE + coil.coil, round(10 * pulse_s)) if coil.timer else (coil.coil, COIL_ON)
        with self._explained():
            self._master.write_coil(coil.unit, address, value)

    def switch_off(self) -> None:
        with self._explained():
            self._master.write_coil(self._coil.unit, self._coil.coil, COIL_OFF)

    def is_on(self) -> bool:
        with self._explained():
            return self._master.read_coil(self._coil.unit, self._coil.coil)

    def close(self) -> None:
        self._wire.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (NoAnswer, UnitRefused, LineDown) as fault:
            if isinstance(fault, NoAnswer):  # a gateway that lost power leaves the connection open at our end alone
                self._wire.close()
            raise OutletFault(str(fault)) from None


class TopicOutlet:
    """It has a connection of its own, since each connection has one will. That and every `off` are retained.

    An `on` never is, and the broker drops it within seconds. A broken connection is thrown away with its client, which
    would otherwise send an unanswered `on` again, however much later.
    """

    def __init__(self, command: MqttSwitch, mqtt_url: str) -> None:
        self._command, self._url = command, mqtt_url
        self._off = command.off_payload or json.dumps({"on": False})
        self._client: Client | None = None
        self._changed = threading.Condition()
        self._answers: dict[int | None, ReasonCode] = {}
        """The broker's, by message. None is for the connection."""
        self._ordered = False
        self._reported: bool | None = None

    def switch_on(self, pulse_s: float) -> None:
        if template := self._command.on_payload:
            payload = template.replace("{seconds}", f"{pulse_s:g}").replace("{ms}", f"{1000 * pulse_s:.0f}")
        else:
            expires = utc_datetime(time.time() + pulse_s).isoformat(timespec="milliseconds")
            payload = json.dumps({"on": True, "id": secrets.token_hex(8), "duration_s": pulse_s, "expires": expires})
        self._send(payload, on=True)

    def switch_off(self) -> None:
        self._send(self._off, on=False)

    def is_on(self) -> bool:
        """With no state topic, what the broker last accepted."""
        if not (self._client and self._client.is_connected()):
            raise self._broken("The connection to the broker was lost")
        if not self._command.state_topic:
            return self._ordered
        with self._changed:
            self._changed.wait_for(lambda: self._reported == self._ordered, ANSWER_S)
            if self._reported is None:
                raise OutletFault(f"It has not answered on {self._command.state_topic}. Check its power and its login")
            return self._reported

    def close(self) -> None:
        if client := self._client:
            self._client = None
            client.disconnect()
            client.loop_stop()

    def _send(self, payload: str, *, on: bool) -> None:
        client = self._client if self._client and self._client.is_connected() else self._connect()
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        if on:
            properties.MessageExpiryInterval = ANSWER_S
        self._ordered = on
        if self._answer(client.publish(self._command.topic, payload, 1, not on, properties).mid).is_failure:
            raise OutletFault(
                f"The broker refuses the guard the topic {self._command.topic}. "
                "Give the device a login for it with `trapnest sensor add NAME --topic TOPIC`"
            )

    def _connect(self) -> Client:
        self.close()
        name = f"trapnest-deterrent-{secrets.token_hex(6)}"
        client = Client(CallbackAPIVersion.VERSION2, name, protocol=MQTTv5, reconnect_on_failure=False)
        client.will_set(self._command.topic, self._off, qos=1, retain=True)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._note(None, reason)
        client.on_publish = lambda _client, _data, mid, reason, _properties: self._note(mid, reason)
        client.on_message = lambda _client, _data, message: self._hear(message)
        self._answers.clear()
        try:
            client.connect(*configure_client(client, self._url), KEEPALIVE_S)
        except OSError as error:
            raise OutletFault(f"Cannot reach the broker: {error.strerror or error}") from None
        client.loop_start()
        self._client = client
        if (reason := self._answer(None)).is_failure:
            raise self._broken(f"The broker refuses the guard: {reason}")
        if self._command.state_topic:
            client.subscribe(self._command.state_topic)
        return client

    def _answer(self, mid: int | None) -> ReasonCode:
        with self._changed:
            if self._changed.wait_for(lambda: mid in self._answers, ANSWER_S):
                return self._answers.pop(mid)
        raise self._broken("The broker does not answer")

    def _broken(self, why: str) -> OutletFault:
        self.close()
        return OutletFault(why)

    def _note(self, mid: int | None, reason: ReasonCode) -> None:
        with self._changed:
            self._answers[mid] = reason
            self._changed.notify_all()

    def _hear(self, message: MQTTMessage) -> None:
        if (state := state_in(bytes(message.payload))) is not None:
            with self._changed:
                self._reported = state
                self._changed.notify_all()


def state_in(payload: bytes) -> bool | None:
    """`ON`, `0` and the like, alone or in a JSON object."""
    said: object = payload.decode(errors="replace").strip().lower()
    with suppress(ValueError, RecursionError):
        said = json.loads(str(said))
    if isinstance(said, dict):
        said = next((said[key] for key in _STATE_KEYS if key in said), None)
    return _STATES.get(str(said).lower())
