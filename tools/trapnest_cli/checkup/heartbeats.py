"""Judges cameras and readers by their heartbeats, which come from the record or, in a barn box, from the broker."""

import secrets
import time
from typing import NamedTuple, cast

from trapnest import store, topics
from trapnest.bus import Bus
from trapnest.clocks import MAX_CLOCK_SKEW_S
from trapnest.messages import Heartbeat
from trapnest_cli.checkup import CheckResult
from trapnest_cli.checkup.devices import CURES

LISTEN_S = 35  # a little more than the time between heartbeats
SILENT_AFTER_S = 100  # three heartbeats have been missed

_LAST_HEARTBEATS = """
    SELECT kind, barn, device, ok, detail, date_part('epoch', now() - heard), date_part('epoch', time - heard)
    FROM devices"""


class CheckedDevice(NamedTuple):
    """A camera or a reader. A reader goes by the name of its nest."""

    kind: str
    barn: str
    name: str


class LastHeartbeat(NamedTuple):
    """What a device last said of itself, and when."""

    ok: bool
    detail: str
    age_s: float
    clock_lead_s: float
    """How far the device's clock was ahead of the receiver's."""


def check_heartbeat(device: CheckedDevice, heartbeat: LastHeartbeat | None, *, ours: bool) -> CheckResult:
    """Judges one device. `ours` says that a service of Trapnest's reads it, and so must send its heartbeats."""
    subject = f"{device.kind} {device.barn}/{device.name}"
    silence_cure = "Check that the barn's box has power, and run the doctor on it"
    if heartbeat is None:
        if ours:
            return CheckResult("FAIL", subject, "has not been heard", silence_cure)
        return CheckResult("warn", subject, "is another device's, and sends no heartbeats", "See that its nests change")
    if heartbeat.age_s > SILENT_AFTER_S:
        return CheckResult("FAIL", subject, f"was last heard {heartbeat.age_s / 60:.0f} minutes ago", silence_cure)
    if not heartbeat.ok:
        return CheckResult("FAIL", subject, heartbeat.detail or "is down", CURES[device.kind])
    if abs(heartbeat.clock_lead_s) > MAX_CLOCK_SKEW_S:
        observation = f"its clock is out by {heartbeat.clock_lead_s:+.0f} s"
        return CheckResult("FAIL", subject, observation, "Give its barn a time server")
    return CheckResult("ok", subject, heartbeat.detail or "reports that it is well")


def recorded_heartbeats(postgres_url: str) -> dict[CheckedDevice, LastHeartbeat]:
    with store.connect(postgres_url) as connection:
        return {CheckedDevice(*row[:3]): LastHeartbeat(*row[3:]) for row in connection.execute(_LAST_HEARTBEATS)}


def listen_for_readers(mqtt_url: str, readers: set[CheckedDevice]) -> dict[CheckedDevice, LastHeartbeat]:
    """Returns the readers' heartbeats, as soon as each has sent one or after `LISTEN_S`."""
    heartbeats: dict[CheckedDevice, LastHeartbeat] = {}
    deadline_s = time.monotonic() + LISTEN_S
    with Bus(mqtt_url, f"doctor-{secrets.token_hex(4)}", [topics.READER_HEARTBEAT.filter()], announce=False) as bus:
        while readers - heartbeats.keys() and time.monotonic() < deadline_s:
            for event in bus.receive(1):
                message = cast(Heartbeat, event.message)
                clock_lead_s = message.time.timestamp() - time.time()
                reader = CheckedDevice("reader", event.barn, event.device)
                heartbeats[reader] = LastHeartbeat(message.ok, message.detail, 0, clock_lead_s)
    return heartbeats
