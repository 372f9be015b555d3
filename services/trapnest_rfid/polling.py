"""Works through one line's rota, in a thread of its own, so that no line waits for another."""

import logging
import math
import queue
import time
from datetime import UTC, datetime

from trapnest import topics
from trapnest.bus import Bus
from trapnest.coded_text import verbatim
from trapnest.control import Pairing
from trapnest.messages import Heartbeat, NestState, TagRead
from trapnest.modbus.master import Master, NoAnswer, UnitRefused
from trapnest.modbus.transport import REOPEN_AFTER_S, LineDown, Transport
from trapnest.site import Barn, Site
from trapnest.site.readers import ModbusLine
from trapnest.topics import Event
from trapnest_rfid.gauges import Gauge
from trapnest_rfid.pairing import LASTS_S, Search
from trapnest_rfid.readers import BandReader
from trapnest_rfid.rota import LONGEST_DEFERRAL_S, Post, next_turn

log = logging.getLogger(__name__)

HEARTBEAT_S = 30


class LinePoller:
    def __init__(self, site: Site, barn: Barn, line: ModbusLine, bus: Bus) -> None:
        wired = {nest: reader for nest, reader in barn.readers.items() if reader.line == line.id}
        self.posts = {nest: Post(barn.id, nest, time.monotonic()) for nest in wired}
        self._readers = {nest: BandReader(reader.unit, site.profiles[reader.profile]) for nest, reader in wired.items()}
        self._gauges = [
            Gauge(barn.id, each, each.modbus) for each in barn.sensors if each.modbus and each.modbus.line == line.id
        ]
        self._line, self._publish, self._reject = line, bus.publish, bus.reject
        self._news: queue.SimpleQueue[tuple[str, NestState] | Pairing | None] = queue.SimpleQueue()
        self._barn, self._profiles = barn.id, site.profiles
        self._units = {nest: reader.unit for nest, reader in wired.items()}
        self._search: Search | None = None

    def hear(self, nest: str, state: NestState) -> None:
        """From any thread."""
        self._news.put((nest, state))

    def search(self, barn: str, pairing: Pairing) -> None:
        """From any thread."""
        if barn == self._barn and pairing.profile in self._profiles:
            self._news.put(pairing)

    def stop(self) -> None:
        """From any thread."""
        self._news.put(None)

    def run(self) -> None:
        with Transport(self._line) as wire:
            master = Master(self._line, wire)
            wake_s, heartbeat_s = 0.0, time.monotonic() + HEARTBEAT_S
            while self._listen_until(min(wake_s, heartbeat_s)):
                now_s = time.monotonic()
                if now_s >= heartbeat_s:
                    heartbeat_s, now = now_s + HEARTBEAT_S, datetime.now(UTC)
                    self._publish([beat for post in self.posts.values() for beat in post.heartbeat(now)])
                turn = next_turn(self.posts.values(), now_s, self._line.timeout_s) if self.posts else heartbeat_s
                if isinstance(turn, Post):
                    self._report(self._poll(master, turn, now_s))
                gauge_s = self._read_a_gauge(master, now_s, busy=isinstance(turn, Post))
                wake_s = 0 if isinstance(turn, Post) else min(turn, gauge_s, self._search_meanwhile(master, now_s))

    def _listen_until(self, wake_s: float) -> bool:
        """Returns at the first news, with all that has come. False when it is time to stop."""
        try:
            news = self._news.get(timeout=max(wake_s - time.monotonic(), 0))
            while news:
                if isinstance(news, Pairing):
                    self._keep_searching(news)
                else:
                    self.posts[news[0]].hear(news[1], time.monotonic())
                news = self._news.get_nowait()
        except queue.Empty:
            return True
        return False

    def _keep_searching(self, pairing: Pairing) -> None:
        if not self._search or self._search.id != pairing.id:
            self._search = Search(pairing, self._line.id, self._profiles[pairing.profile], self._units)
        self._search.until_s = time.monotonic() + LASTS_S

    def _search_meanwhile(self, master: Master, now_s: float) -> float:
        """When it next needs the line."""
        if not (search := self._search) or now_s > search.until_s:
            return math.inf
        if now_s >= search.due_s and (found := search.step(master, now_s)):
            self._publish([Event(topics.READERS_FOUND, self._barn, "", found)])
        return search.due_s

    def _read_a_gauge(self, master: Master, now_s: float, *, busy: bool) -> float:
        """Returns when one is next due. Bands come first, unless that would leave a sensor unread."""
        if not (gauge := min(self._gauges, key=lambda each: each.due_s, default=None)):
            return math.inf
        if now_s >= gauge.due_s + (LONGEST_DEFERRAL_S if busy else 0):
            events, fault = gauge.poll(master, now_s, datetime.now(UTC))
            self._publish(events)
            if fault:
                self._reject(gauge.place, verbatim(fault))
        return gauge.due_s

    def _poll(self, master: Master, post: Post, now_s: float) -> list[Event]:
        try:
            read = self._readers[post.nest].poll(master, now_s)
        except LineDown as fault:  # which costs the others no time, so it is worth trying again soon
            return post.missed(str(fault), time.monotonic(), datetime.now(UTC), REOPEN_AFTER_S)
        except (NoAnswer, UnitRefused) as fault:
            return post.missed(str(fault), time.monotonic(), datetime.now(UTC))
        return post.answered(read, time.monotonic(), datetime.now(UTC))

    def _report(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event.message, Heartbeat) and not event.message.ok:
                log.warning("No bands from nest %s in barn %s. %s", event.device, event.barn, event.message.detail)
            elif isinstance(event.message, TagRead) and self._search:
                self._search.overhear(event.device, event.message)
        self._publish(events)
