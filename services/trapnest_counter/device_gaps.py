"""Records blind time: a device says that it is down, or falls silent while its neighbours go on."""

from collections.abc import Container
from dataclasses import dataclass, field

from trapnest import topics
from trapnest.clocks import utc_datetime
from trapnest.coded_text import CodedText, verbatim
from trapnest.ids import record_id
from trapnest.messages import DeviceKind, Gap, Heartbeat
from trapnest.topics import Event
from trapnest_counter import reasons
from trapnest_counter.looks import WRONG_CLOCK_LOOKS, WRONG_CLOCK_S

SILENCE_S = 120.0  # four heartbeats, or two looks at a still nest
SILENT_INTERVALS = 2.5  # of its own usual interval, for a camera that looks less often than that
ROUND_S = 30.0
BROKER_DIED = reasons.BROKER_RESTARTED.text


@dataclass(slots=True)
class Device:
    kind: DeviceKind
    name: str
    last: float
    """Its newest sign of life, by its own clock."""
    heard: float
    """The barn's clock when that arrived, so that a device whose clock is behind does not seem silent."""
    patience_s: float | None = None
    last_heartbeat: float = 0.0
    down: bool = False
    overtaken: int = 0
    interrupted: bool = False
    closed: Gap | None = None
    gap: Gap | None = None
    """The open gap, or the last one if it was retracted."""


@dataclass(slots=True)
class Watch:
    """One barn's cameras, and those of its readers that send heartbeats."""

    barn: str
    cameras: dict[str, Device] = field(default_factory=dict)
    readers: dict[str, Device] = field(default_factory=dict)
    clock: float = 0.0
    next_round: float = 0.0

    def looked(self, camera: str, time: float) -> list[Event]:
        return self._alive(self.cameras.get(camera) or self._add("camera", camera, time), time)

    def heartbeat(self, kind: DeviceKind, name: str, heartbeat: Heartbeat) -> list[Event]:
        time = heartbeat.time.timestamp()
        device = (self.cameras if kind == "camera" else self.readers).get(name) or self._add(kind, name, time)
        if time < device.last_heartbeat:
            return []
        device.last_heartbeat = time
        device.patience_s = device.patience_s or SILENCE_S
        events = []
        if not heartbeat.ok and not device.down:
            start = time if time - device.last <= device.patience_s else device.last
            events += self._open(device, start, _why_down(kind, heartbeat))
        elif heartbeat.ok and device.down:
            events += self._close(device, time)
            device.last, device.heard = max(device.last, time), max(self.clock, time)
        device.down = not heartbeat.ok
        # A camera's heartbeat does not show that its detector works: only looks do.
        return events + (self._alive(device, time) if kind == "reader" else self._round(time))

    def interrupt(self) -> None:
        """The broker has died, so what each device said between its last message and its next may be lost."""
        for device in (*self.cameras.values(), *self.readers.values()):
            device.interrupted = True

    def _interruption(self, device: Device, time: float) -> Event:
        gap = Gap(
            id=record_id(self.barn, f"broker/{device.kind}/{device.name}", device.last),
            revision=1,
            barn=self.barn,
            kind=device.kind,
            device=device.name,
            start=utc_datetime(device.last),
            end=utc_datetime(time),
            reason=BROKER_DIED,
            reason_coded=reasons.BROKER_RESTARTED,
        )
        return Event(topics.GAP, self.barn, "", gap)

    def retire(self, cameras: Container[str], nests: Container[str]) -> list[Event]:
        """Forget the devices that are not among these, and end their gaps."""
        events = []
        for devices, kept in ((self.cameras, cameras), (self.readers, nests)):
            for name in [name for name in devices if name not in kept]:
                device = devices.pop(name)
                events += self._close(device, self.clock) if device.gap and not device.gap.retracted else []
        return events

    def _alive(self, device: Device, time: float) -> list[Event]:
        interval_s = time - device.last
        if interval_s <= 0 or device.down:
            return self._behind(device, time) + self._round(time)
        device.overtaken = 0
        events: list[Event] = []
        patience_s = device.patience_s
        if patience_s is None or interval_s > patience_s or device.gap or patience_s > SILENCE_S:
            events = self._resume(device, time)
        if device.interrupted:
            device.interrupted = False
            if not any(isinstance(gap, Gap) and not gap.retracted for _, _, _, gap in events):
                events.append(self._interruption(device, time))
        device.last = time
        device.heard = time if time > self.clock else self.clock
        if time < self.next_round:
            self.clock = device.heard
            return events
        return events + self._round(time)

    def _behind(self, device: Device, time: float) -> list[Event]:
        """A device that goes on from within its last gap had a wrong clock for a moment, and was never blind."""
        gap = device.closed
        if gap is None or not gap.start.timestamp() < time < device.last - WRONG_CLOCK_S:
            return []
        device.overtaken += 1
        if device.overtaken < WRONG_CLOCK_LOOKS:
            return []
        device.last, device.closed, self.clock, self.next_round = time, None, time, time
        for other in (*self.cameras.values(), *self.readers.values()):
            other.heard = min(other.heard, time)
        withdrawn = gap.model_copy(update={"revision": gap.revision + 1, "retracted": True})
        return [Event(topics.GAP, self.barn, "", withdrawn)]

    def _resume(self, device: Device, time: float) -> list[Event]:
        wanted_s = SILENT_INTERVALS * (time - device.last)
        patience_s = device.patience_s or max(SILENCE_S, wanted_s)
        if device.kind == "camera":  # follows a slower pace within a few looks, but not a single outage
            device.patience_s = max(SILENCE_S, 0.9 * patience_s, min(wanted_s, 2 * patience_s))
        if time - device.last > patience_s:
            self._open(device, device.last, reasons.DEVICE_SILENT[device.kind])
            return self._close(device, time)
        if device.gap and not device.gap.retracted:  # its messages were only delayed
            return self._revise(device, device.gap, retracted=True)
        if device.gap and device.gap.start < utc_datetime(device.last):
            device.gap = None
        return []

    def _round(self, time: float) -> list[Event]:
        self.clock = max(self.clock, time)
        if time < self.next_round:
            return []
        self.next_round = time + ROUND_S
        return [
            event
            for device in (*self.cameras.values(), *self.readers.values())
            if device.patience_s and time - device.heard > device.patience_s
            for event in self._open(device, device.last, reasons.DEVICE_SILENT[device.kind])
        ]

    def _open(self, device: Device, start: float, reason: CodedText) -> list[Event]:
        if device.gap and not device.gap.retracted:
            return []
        identity = record_id(self.barn, f"{device.kind}/{device.name}", start)
        revision = device.gap.revision + 1 if device.gap and device.gap.id == identity else 1
        device.gap = Gap(
            id=identity,
            revision=revision,
            barn=self.barn,
            kind=device.kind,
            device=device.name,
            start=utc_datetime(start),
            end=None,
            reason=reason.text,
            reason_coded=reason,
        )
        return [Event(topics.GAP, self.barn, "", device.gap)]

    def _close(self, device: Device, time: float) -> list[Event]:
        events = self._revise(device, device.gap, end=max(utc_datetime(time), device.gap.start)) if device.gap else []
        device.closed, device.gap = device.gap, None
        return events

    def _revise(self, device: Device, gap: Gap, **changes: object) -> list[Event]:
        device.gap = gap.model_copy(update={"revision": gap.revision + 1, **changes})
        return [Event(topics.GAP, self.barn, "", device.gap)]

    def _add(self, kind: DeviceKind, name: str, time: float) -> Device:
        device = Device(kind, name, time, max(self.clock, time))
        (self.cameras if kind == "camera" else self.readers)[name] = device
        return device


def _why_down(kind: DeviceKind, heartbeat: Heartbeat) -> CodedText:
    if not heartbeat.detail:
        return reasons.DEVICE_DOWN[kind]
    if heartbeat.detail_coded is None:
        return verbatim(heartbeat.detail)
    return heartbeat.detail_coded.model_copy(update={"text": heartbeat.detail})
