"""The rules of one barn's guard: events go in, and records and pulse commands come out, with no I/O and no clock.

The record goes by the time in each message, as everywhere. A deterrent acts on the present, so it alone also goes by
the time of arrival: only looks that were taken since the guard started, and came within seconds, can fire it.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, TypeAdapter

from trapnest import topics
from trapnest.clocks import utc_datetime
from trapnest.coded_text import CodedText, coded, verbatim
from trapnest.messages import Detections, Heartbeat
from trapnest.site import Barn, Zone
from trapnest.site.zones import within_hours
from trapnest.topics import Event
from trapnest.zone_messages import (
    MAX_FIRINGS,
    Blindness,
    DeterrentTest,
    Firing,
    Sighting,
    Withheld,
    ZoneDetections,
    ZoneState,
)
from trapnest_guard.observations import observe
from trapnest_guard.rate_limit import RateLimit
from trapnest_guard.zone_tracker import BLIND_AFTER_S, ZoneTracker, ZoneTrackerState

FRESH_S = 10.0  # a look that is older when it arrives is recorded, and fires nothing
MAX_CLOCK_LEAD_S = 3.0  # another device's clock may lead ours by this much
TIME_PRECISION_S = 1e-3  # a heartbeat and a look of the same moment may differ by rounding
MAX_OTHER_CLASSES = 10  # as many as `ZoneState.others` holds


class PulseCommand(NamedTuple):
    """One pulse of a deterrent, which must begin by `deadline_s` or not at all. A test has no zone."""

    barn: str
    deterrent: str
    time_s: float
    deadline_s: float
    zone: str | None = None


@dataclass
class SavedGuard:
    """What a barn's guard keeps in Redis. An alias is the field's key there."""

    version: Literal[1] = 1
    zones: dict[str, ZoneTrackerState] = field(default_factory=dict)
    rate_limits: Annotated[dict[str, RateLimit], Field(alias="rations")] = field(default_factory=dict)


@dataclass
class _GuardedZone:
    """A zone with its tracker, and with whether looks at it are arriving, which goes by the guard's own clock."""

    zone: Zone
    tracker: ZoneTracker
    last_arrival_s: float
    """When a new look last arrived, however old."""
    waiting_since_s: float
    """Since when a live look has been awaited."""
    watching: bool = False
    cause: Blindness = "no_looks"
    """Why it is blind, or would be if no live look came."""
    detail: CodedText | None = None

    def reset_health(self, now_s: float, *, watching: bool) -> None:
        self.waiting_since_s = now_s
        self.watching = watching
        self.note_problem("no_looks", None)

    def note_problem(self, cause: Blindness, detail: CodedText | None) -> None:
        self.cause = cause
        self.detail = detail

    def go_blind(self, cause: Blindness, detail: CodedText | None) -> None:
        self.tracker.lose_sight()
        self.watching = False
        self.note_problem(cause, detail)

    def is_blind(self, now_s: float) -> bool:
        return now_s - self.waiting_since_s > BLIND_AFTER_S or self.cause in ("model", "camera")


class BarnGuard:
    """Tracks the zones of one barn, and decides when its deterrents fire."""

    def __init__(self, barn: Barn, timezone: tzinfo, started_s: float, saved: bytes | None = None) -> None:
        self._barn = barn.id
        self._timezone = timezone
        self._started_s = started_s
        self._last_test_s = started_s
        self._deterrents = {deterrent.id: deterrent for deterrent in barn.deterrents}
        self._saved = _codec().validate_json(saved) if saved else SavedGuard()
        states = {zone.id: ZoneTrackerState() for zone in barn.zones} | self._saved.zones
        self._trackers = {name: ZoneTracker(barn.id, name, timezone, state) for name, state in states.items()}
        self._zones = {
            zone.id: _GuardedZone(zone, self._trackers[zone.id], started_s, started_s) for zone in barn.zones
        }
        self._zones_of_camera = {camera.id: [self._zones[zone.id] for zone in camera.zones] for camera in barn.cameras}
        self._close_removed_zones()

    def save(self) -> bytes:
        return _codec().dump_json(self._saved, by_alias=True)

    def take_records(self) -> list[Event]:
        """Returns the newest revision of each sighting and coverage that has changed since the last call."""
        events = []
        for zone, tracker in self._trackers.items():
            for record in tracker.take_records():
                channel = topics.SIGHTING if isinstance(record, Sighting) else topics.COVERAGE
                events.append(Event(channel, self._barn, zone, record))
        return events

    def handle(self, event: Event, now_s: float, ready: Container[str]) -> list[PulseCommand]:
        """Returns the pulses that an event calls for. `ready` are the deterrents that answer, and are off."""
        message = event.message
        commands = []
        if isinstance(message, Detections):
            for guarded in self._zones_shown(event, message):
                commands += self._handle_look(guarded, message, now_s, ready)
        elif isinstance(message, Heartbeat):
            for guarded in self._zones_of_camera.get(event.device, []):
                self._handle_heartbeat(guarded, message, now_s)
        elif isinstance(message, DeterrentTest) and event.device in ready:
            commands = self._handle_test(event.device, message.time.timestamp(), now_s)
        return commands

    def record_misfire(self, command: PulseCommand) -> None:
        """Takes a pulse off its sighting. It still counts towards the limits, since it may have been on a moment."""
        tracker = self._trackers.get(command.zone or "")
        if tracker is None or tracker.state.sighting is None:
            return
        misfire = Firing(deterrent=command.deterrent, time=utc_datetime(command.time_s))
        firings = tracker.state.sighting.firings
        if misfire in firings:
            remaining = [firing for firing in firings if firing != misfire]
            tracker.revise_sighting(firings=remaining, withheld=None if remaining else "failed")

    def pass_time(self, now_s: float) -> None:
        """Notices the zones at which no look has come for too long."""
        self._started_s = min(self._started_s, now_s)  # the clock may have been set back
        for guarded in self._zones.values():
            if not self._is_within_hours(guarded.zone, now_s):
                guarded.reset_health(now_s, watching=False)
            if abs(now_s - guarded.last_arrival_s) > BLIND_AFTER_S:
                guarded.tracker.lose_sight()

    def zone_states(self, now_s: float) -> list[ZoneState]:
        return [self._state_of(guarded, now_s) for guarded in self._zones.values()]

    def fired_today(self, deterrent: str, now_s: float) -> int:
        return self._saved.rate_limits.get(deterrent, RateLimit()).fired_today(now_s, self._timezone)

    def _close_removed_zones(self) -> None:
        """Ends what was open in zones that have left the site, and stops saving them."""
        self._saved.zones = {name: guarded.tracker.state for name, guarded in self._zones.items()}
        for name in self._trackers.keys() - self._zones.keys():
            self._trackers[name].lose_sight()

    def _zones_shown(self, event: Event, look: Detections) -> list[_GuardedZone]:
        if event.channel is topics.ZONE_DETECTIONS:
            return [self._zones[event.device]] if event.device in self._zones else []
        zones = self._zones_of_camera.get(event.device, [])
        if look.nests is None:
            return zones
        # A look that names its nests, as our own detector's do, shows nothing of the rest of the picture.
        return [guarded for guarded in zones if guarded.zone.id in look.nests]

    def _handle_look(
        self, guarded: _GuardedZone, look: Detections, now_s: float, ready: Container[str]
    ) -> list[PulseCommand]:
        time_s = look.time.timestamp()
        if not self._admit_look(guarded, look, time_s, now_s):
            return []
        live = self._is_live(time_s, now_s)
        if live:
            guarded.reset_health(now_s, watching=True)
        else:
            guarded.note_problem("late", _time_offset(now_s - time_s))
        observation = observe(guarded.zone, look, live=live)
        confirmed = guarded.tracker.update(guarded.zone, observation, look.model)
        if confirmed:
            return self._fire(guarded, time_s + FRESH_S, now_s, ready)
        if observation.birds and not live and guarded.zone.deterrents:
            _note_withheld(guarded.tracker, "late")
        return []

    def _admit_look(self, guarded: _GuardedZone, look: Detections, time_s: float, now_s: float) -> bool:
        """Returns whether a look is new and shows the zone. If it cannot be used, notes why."""
        tracker = guarded.tracker
        if time_s - now_s > MAX_CLOCK_LEAD_S:
            guarded.note_problem("ahead", _time_offset(time_s - now_s))
            return False
        our_clock_was_set_back = tracker.state.seen_s - now_s > BLIND_AFTER_S
        if our_clock_was_set_back:
            tracker.lose_sight()
            tracker.state.seen_s = now_s
            self._started_s = now_s
        if not tracker.is_new(time_s):
            return False
        guarded.last_arrival_s = now_s
        if isinstance(look, ZoneDetections) and look.fault:
            guarded.go_blind("model", _as_coded(look.fault, look.fault_coded))
            return False
        if not self._is_within_hours(guarded.zone, time_s):
            guarded.go_blind("no_looks", None)
            return False
        return True

    def _handle_heartbeat(self, guarded: _GuardedZone, heartbeat: Heartbeat, now_s: float) -> None:
        """Goes blind when the camera is down, unless the zone has been seen since it said so."""
        if heartbeat.ok:
            return
        last_seen_s = guarded.tracker.state.seen_s
        if sighting := guarded.tracker.open_sighting:
            last_seen_s = sighting.last_seen.timestamp()
        if last_seen_s - TIME_PRECISION_S <= heartbeat.time.timestamp() <= now_s + MAX_CLOCK_LEAD_S:
            guarded.go_blind("camera", _as_coded(heartbeat.detail, heartbeat.detail_coded))

    def _handle_test(self, deterrent: str, time_s: float, now_s: float) -> list[PulseCommand]:
        is_repeat = time_s <= self._last_test_s
        if is_repeat or not self._is_live(time_s, now_s):
            return []
        self._last_test_s = time_s
        return [PulseCommand(self._barn, deterrent, now_s, time_s + FRESH_S)]

    def _fire(
        self, guarded: _GuardedZone, deadline_s: float, now_s: float, ready: Container[str]
    ) -> list[PulseCommand]:
        tracker = guarded.tracker
        commands = []
        for deterrent in dict.fromkeys(guarded.zone.deterrents):
            if reason := self._reason_to_withhold(deterrent, now_s, ready):
                _note_withheld(tracker, reason)
            elif sighting := tracker.open_sighting:
                self._saved.rate_limits.setdefault(deterrent, RateLimit()).record_pulse(now_s, self._timezone)
                firings = [*sighting.firings, Firing(deterrent=deterrent, time=utc_datetime(now_s))]
                tracker.revise_sighting(firings=firings[-MAX_FIRINGS:], withheld=None)
                commands.append(PulseCommand(self._barn, deterrent, now_s, deadline_s, guarded.zone.id))
        return commands

    def _reason_to_withhold(self, deterrent: str, now_s: float, ready: Container[str]) -> Withheld | None:
        rate_limit = self._saved.rate_limits.get(deterrent, RateLimit())
        if reason := rate_limit.reason_to_withhold(self._deterrents[deterrent], now_s, self._timezone):
            return reason
        if deterrent not in ready:
            return "failed"
        return None

    def _is_live(self, time_s: float, now_s: float) -> bool:
        return time_s >= self._started_s and -MAX_CLOCK_LEAD_S <= now_s - time_s <= FRESH_S

    def _is_within_hours(self, zone: Zone, time_s: float) -> bool:
        return within_hours(zone.hours, datetime.fromtimestamp(time_s, self._timezone))

    def _state_of(self, guarded: _GuardedZone, now_s: float) -> ZoneState:
        name = guarded.zone.id
        if not self._is_within_hours(guarded.zone, now_s):
            return ZoneState(id=name, state="resting")
        if guarded.is_blind(now_s):
            detail = guarded.detail
            return ZoneState(id=name, state="blind", cause=guarded.cause, detail=str(detail or ""), detail_coded=detail)
        other_classes = {box.label for observation in guarded.tracker.history for box in observation.others}
        others = sorted(other_classes)[:MAX_OTHER_CLASSES]
        return ZoneState(id=name, state="watching" if guarded.watching else "starting", others=others)


def _note_withheld(tracker: ZoneTracker, reason: Withheld) -> None:
    """Records why nothing was fired at a sighting. The first reason stands, unless it was only lateness."""
    sighting = tracker.open_sighting
    if sighting is None or sighting.firings:
        return
    if sighting.withheld in (None, "late") and sighting.withheld != reason:
        tracker.revise_sighting(withheld=reason)


def _time_offset(offset_s: float) -> CodedText:
    return coded("guard.time_offset", "{offset_s} s", offset_s=round(offset_s))


def _as_coded(english: str, with_code: CodedText | None) -> CodedText | None:
    """Returns a message's sentence. Another maker's device sends it with no code."""
    if not english:
        return None
    if with_code and with_code.text == english:
        return with_code
    return verbatim(english)


@cache
def _codec() -> TypeAdapter[SavedGuard]:
    return TypeAdapter(SavedGuard)
