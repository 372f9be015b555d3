"""One barn's guard: events in, records and orders out, with no I/O and no clock.

The record goes by the time in each message, as everywhere. A deterrent acts on the present, so it alone also goes by
the time of arrival: only looks that were taken since the guard began, and came within seconds, can fire it.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cache
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from trapnest import topics
from trapnest.clocks import utc_datetime
from trapnest.messages import Detections, Heartbeat
from trapnest.site import Barn, Deterrent, Zone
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
from trapnest_guard.glimpses import glimpse_of
from trapnest_guard.rations import Ration
from trapnest_guard.watch import BLIND_S, Memory, ZoneWatch

FRESH_S = 10.0  # a look that is older when it arrives is recorded, and fires nothing
AHEAD_S = 3.0  # another device's clock may lead ours by this much


class Order(NamedTuple):
    """One pulse, to begin by `latest_s` or not at all. A test has no zone."""

    barn: str
    deterrent: str
    time_s: float
    latest_s: float
    zone: str | None = None


@dataclass
class Saved:
    version: Literal[1] = 1
    zones: dict[str, Memory] = field(default_factory=dict)
    rations: dict[str, Ration] = field(default_factory=dict)


@dataclass
class _Post:
    zone: Zone
    watch: ZoneWatch
    heard_s: float
    """When a new look last arrived, however old."""
    expected_s: float
    """Since when a live look has been awaited."""
    watching: bool = False
    cause: Blindness = "no_looks"
    detail: str = ""


class BarnGuard:
    def __init__(self, barn: Barn, timezone: tzinfo, began_s: float, saved: bytes | None = None) -> None:
        self._barn, self._timezone, self._began_s = barn.id, timezone, began_s
        self._saved = _codec().validate_json(saved) if saved else Saved()
        self._deterrents = {deterrent.id: deterrent for deterrent in barn.deterrents}
        memories = {zone.id: Memory() for zone in barn.zones} | self._saved.zones
        self._watches = {name: ZoneWatch(barn.id, name, timezone, memory) for name, memory in memories.items()}
        self._posts = {zone.id: _Post(zone, self._watches[zone.id], began_s, began_s) for zone in barn.zones}
        self._under = {camera.id: [self._posts[zone.id] for zone in camera.zones] for camera in barn.cameras}
        self._tested_s = began_s
        self._saved.zones = {name: memories[name] for name in self._posts}
        for name in memories.keys() - self._posts.keys():
            self._watches[name].lose_sight()

    def save(self) -> bytes:
        return _codec().dump_json(self._saved)

    def take_records(self) -> list[Event]:
        """The newest revision of each sighting and vigil that has changed since the last call."""
        return [
            Event(topics.SIGHTING if isinstance(record, Sighting) else topics.COVERAGE, self._barn, zone, record)
            for zone, watch in self._watches.items()
            for record in watch.take_news()
        ]

    def handle(self, event: Event, now_s: float, ready: Container[str]) -> list[Order]:
        """`ready` are the deterrents that are known to be off, and to answer."""
        channel, _, device, message = event
        if isinstance(message, DeterrentTest):
            return self._test(device, message.time.timestamp(), now_s) if device in ready else []
        if isinstance(message, Heartbeat):
            for post in self._under.get(device, []):
                self._beat(post, message, now_s)
        if not isinstance(message, Detections):
            return []
        if channel is topics.ZONE_DETECTIONS:
            posts = [self._posts[device]] if device in self._posts else []
        else:  # a look that names its nests, as our own detector's do, shows nothing of the rest of the picture
            named = message.nests
            posts = [post for post in self._under.get(device, []) if named is None or post.zone.id in named]
        return [order for post in posts for order in self._look(post, message, now_s, ready)]

    def failed(self, order: Order) -> None:
        """It may have been on for a moment, so its ration stays spent."""
        watch = self._watches.get(order.zone or "")
        firing = Firing(deterrent=order.deterrent, time=utc_datetime(order.time_s))
        if watch and (sighting := watch.memory.sighting) and firing in sighting.firings:
            firings = [each for each in sighting.firings if each != firing]
            watch.revise(firings=firings, withheld=None if firings else "failed")

    def pass_time(self, now_s: float) -> None:
        self._began_s = min(self._began_s, now_s)  # the clock may have been set back
        for post in self._posts.values():
            if not self._on_duty(post.zone, now_s):
                post.expected_s, post.watching, post.cause, post.detail = now_s, False, "no_looks", ""
            if abs(now_s - post.heard_s) > BLIND_S:
                post.watch.lose_sight()

    def zone_states(self, now_s: float) -> list[ZoneState]:
        return [self._state_of(post, now_s) for post in self._posts.values()]

    def fired_today(self, deterrent: str, now_s: float) -> int:
        return self._saved.rations.get(deterrent, Ration()).fired_today(now_s, self._timezone)

    def _look(self, post: _Post, look: Detections, now_s: float, ready: Container[str]) -> list[Order]:
        watch, time_s = post.watch, look.time.timestamp()
        if time_s - now_s > AHEAD_S:
            post.cause, post.detail = "ahead", f"{time_s - now_s:.0f} s"
            return []
        if watch.memory.seen_s - now_s > BLIND_S:  # our own clock was set back
            watch.lose_sight()
            watch.memory.seen_s = self._began_s = now_s
        if not watch.is_new(time_s):
            return []
        post.heard_s, fault = now_s, look.fault if isinstance(look, ZoneDetections) else ""
        if fault or not self._on_duty(post.zone, time_s):
            self._blind(post, "model" if fault else "no_looks", fault)
            return []
        if live := self._is_live(time_s, now_s):
            post.expected_s, post.watching, post.cause, post.detail = now_s, True, "no_looks", ""
        else:
            post.cause, post.detail = "late", f"{now_s - time_s:.0f} s"
        glimpse = glimpse_of(post.zone, look, live=live)
        if watch.see(post.zone, glimpse, look.model):
            return self._fire(post, time_s + FRESH_S, now_s, ready)
        if glimpse.birds and not live and post.zone.deterrents:
            self._withhold(watch, "late")
        return []

    def _beat(self, post: _Post, beat: Heartbeat, now_s: float) -> None:
        sighting, time_s = post.watch.open, beat.time.timestamp()
        since_s = sighting.last_seen.timestamp() if sighting else post.watch.memory.seen_s
        if not beat.ok and since_s - 1e-3 <= time_s <= now_s + AHEAD_S:
            self._blind(post, "camera", beat.detail)

    def _blind(self, post: _Post, cause: Blindness, detail: str) -> None:
        post.watch.lose_sight()
        post.watching, post.cause, post.detail = False, cause, detail

    def _fire(self, post: _Post, latest_s: float, now_s: float, ready: Container[str]) -> list[Order]:
        orders = []
        for name in dict.fromkeys(post.zone.deterrents):
            if refusal := self._refusal(self._deterrents[name], now_s, ready):
                self._withhold(post.watch, refusal)
            elif sighting := post.watch.open:
                self._saved.rations.setdefault(name, Ration()).spend(now_s, self._timezone)
                firings = [*sighting.firings, Firing(deterrent=name, time=utc_datetime(now_s))]
                post.watch.revise(firings=firings[-MAX_FIRINGS:], withheld=None)
                orders.append(Order(self._barn, name, now_s, latest_s, post.zone.id))
        return orders

    def _refusal(self, deterrent: Deterrent, now_s: float, ready: Container[str]) -> Withheld | None:
        refusal = self._saved.rations.get(deterrent.id, Ration()).refusal(deterrent, now_s, self._timezone)
        return refusal or (None if deterrent.id in ready else "failed")

    def _withhold(self, watch: ZoneWatch, why: Withheld) -> None:
        """The first reason stands, unless it was only lateness."""
        sighting = watch.open
        if sighting and not sighting.firings and sighting.withheld in (None, "late") and sighting.withheld != why:
            watch.revise(withheld=why)

    def _test(self, deterrent: str, time_s: float, now_s: float) -> list[Order]:
        if time_s <= self._tested_s or not self._is_live(time_s, now_s):
            return []
        self._tested_s = time_s
        return [Order(self._barn, deterrent, now_s, time_s + FRESH_S)]

    def _is_live(self, time_s: float, now_s: float) -> bool:
        return time_s >= self._began_s and -AHEAD_S <= now_s - time_s <= FRESH_S

    def _on_duty(self, zone: Zone, time_s: float) -> bool:
        return within_hours(zone.hours, datetime.fromtimestamp(time_s, self._timezone))

    def _state_of(self, post: _Post, now_s: float) -> ZoneState:
        name = post.zone.id
        if not self._on_duty(post.zone, now_s):
            return ZoneState(id=name, state="resting")
        if now_s - post.expected_s > BLIND_S or post.cause in ("model", "camera"):
            return ZoneState(id=name, state="blind", cause=post.cause, detail=post.detail)
        others = sorted({box.label for glimpse in post.watch.glimpses for box in glimpse.others})
        return ZoneState(id=name, state="watching" if post.watching else "starting", others=others[:10])


@cache
def _codec() -> TypeAdapter[Saved]:
    return TypeAdapter(Saved)
