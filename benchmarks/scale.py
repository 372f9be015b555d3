"""Loads the counter, the recorder and the broker with the messages of 3,000 nests, and measures their lag and CPU.

One barn's simulated day is counted beforehand, and each of 20 barns goes on from that state through the same morning.
A probe camera in each barn goes down and up in turn. Its gap is timed from the heartbeat to the counter's message, and
from there to the recorder's receipt.
"""

import argparse
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import takewhile
from statistics import median
from typing import NamedTuple

import psutil
from redis import Redis

from benchmarks.local_servers import BenchmarkServers, local_servers
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Gap, Heartbeat, Receipt
from trapnest.site import Barn, Camera, Site
from trapnest.site.writing import document_of, site_text
from trapnest.topics import Event
from trapnest_counter.counter import BarnCounter
from trapnest_counter.store import StoredBarn
from trapnest_host.access import url_for
from trapnest_sim.flock import SCENARIOS, SimulatedSeason
from trapnest_sim.flock.season import MIDNIGHT

BIRDS_A_NEST = 5
HEARTBEAT_S = 30
PROBE_EVERY_S = 0.23  # no multiple of the counter's own rhythm
PROBE_TIMEOUT_S = 120  # for the last probes to return after a run
STAGGER_S = 1.3  # between the barns' starts, so that their bursts do not coincide
WARM_UP_SPEED = 5
PROBE_TOPICS = [topics.CAMERA_HEARTBEAT.topic("+", "probe"), topics.GAP.filter(), topics.RECEIPT.filter()]

TimedEvent = tuple[float, Event]
"""An event, after its seconds since the morning began."""


class SimulatedMorning(NamedTuple):
    """The load: a site of identical barns, with the counter's saved state and the messages of one of them."""

    site: Site
    state: bytes
    began: datetime
    messages: list[TimedEvent]


def simulate_morning(barns: int, nests: int, hours: float, seconds: float) -> SimulatedMorning:
    """Counts the first `hours` of a season, and returns the state then with the messages of the next `seconds`."""
    days = int(hours // 24) + 1
    season = SimulatedSeason(replace(SCENARIOS["geese"], nests=nests, birds=BIRDS_A_NEST * nests, days=days, outages=0))
    barn = season.site.barns[0]
    began = MIDNIGHT + timedelta(hours=hours)
    ends = began + timedelta(seconds=seconds)
    counter = BarnCounter(barn, season.site, "ledger")
    events = season.events()
    for event in takewhile(lambda event: _event_time(event) < began, events):
        counter.handle(event)
    messages = []
    latest_s = 0.0  # so that a message which arrives out of order is sent out of order
    for event in takewhile(lambda event: _event_time(event) < ends, events):
        latest_s = max(latest_s, (_event_time(event) - began).total_seconds())
        messages.append((latest_s, event))
    messages += _heartbeats(barn, began, seconds)
    cameras = [*barn.cameras, Camera(id="probe")]
    copies = [barn.model_copy(update={"id": f"b{number:02d}", "cameras": cameras}) for number in range(barns)]
    return SimulatedMorning(season.site.model_copy(update={"barns": copies}), counter.save(), began, messages)


def _event_time(event: Event) -> datetime:
    time: datetime = vars(event.message)["time"]
    return time


def _heartbeats(barn: Barn, began: datetime, seconds: float) -> Iterator[TimedEvent]:
    """Yields the heartbeats of all cameras and readers, spread evenly."""
    devices = [(topics.CAMERA_HEARTBEAT, camera.id) for camera in barn.cameras]
    devices += [(topics.READER_HEARTBEAT, nest.id) for nest in barn.nests]
    for number in range(int(seconds * len(devices) / HEARTBEAT_S)):
        channel, device = devices[number % len(devices)]
        at_s = number * HEARTBEAT_S / len(devices)
        yield at_s, Event(channel, barn.id, device, Heartbeat(time=began + timedelta(seconds=at_s)))


def start_services(servers: BenchmarkServers, morning: SimulatedMorning) -> None:
    """Stores the saved state for every barn, and starts the recorder and the counter under their own logins."""
    site_file = servers.folder / "site.yaml"
    site_file.write_text(site_text(document_of(morning.site)))
    redis = Redis.from_url(servers.urls["redis_url"])
    for barn in morning.site.barns:
        state = morning.state.replace(b'"sim"', f'"{barn.id}"'.encode())
        stored = StoredBarn(redis, barn, morning.site, "ledger")
        stored.counter = BarnCounter(barn, morning.site, "ledger", state)
        transaction = redis.pipeline()
        stored.snapshot(transaction)
        transaction.execute()
    for service in ("recorder", "counter"):
        servers.start(service, site=site_file, mqtt_url=url_for(servers.urls["mqtt_url"], service))


class LagProbes:
    """Sends the probe cameras' heartbeats, to one barn after another, and times each stage of what follows."""

    def __init__(self, bus: Bus, site: Site) -> None:
        self.lags_s: dict[str, list[float]] = defaultdict(list)
        """The lags of each stage, by its process's name."""
        self._bus = bus
        self._barns = [barn.id for barn in site.barns]
        self._sent = 0
        self._next_due_s = 0.0
        self._awaiting_counter: dict[str, float] = {}  # since when, by barn
        self._awaiting_recorder: dict[tuple[str, int], float] = {}  # since when, by the gap's id and revision

    @property
    def any_pending(self) -> bool:
        return bool(self._awaiting_counter or self._awaiting_recorder)

    def send_if_due(self, moment: datetime) -> None:
        turn, number = divmod(self._sent, len(self._barns))
        barn = self._barns[number]
        if time.monotonic() < self._next_due_s or barn in self._awaiting_counter:
            return
        heartbeat = Heartbeat(time=moment + timedelta(milliseconds=self._sent), ok=turn % 2 == 1)
        self._sent += 1
        self._next_due_s = time.monotonic() + PROBE_EVERY_S
        self._awaiting_counter[barn] = time.monotonic()
        self._bus.publish([Event(topics.CAMERA_HEARTBEAT, barn, "probe", heartbeat)])

    def receive(self) -> None:
        for channel, barn, _, message in self._bus.receive(0.005):
            now_s = time.monotonic()
            if channel is topics.CAMERA_HEARTBEAT and barn in self._awaiting_counter:
                self.lags_s["mosquitto"].append(now_s - self._awaiting_counter[barn])
            elif isinstance(message, Gap) and message.device == "probe" and barn in self._awaiting_counter:
                self.lags_s["counter"].append(now_s - self._awaiting_counter.pop(barn))
                self._awaiting_recorder[message.id, message.revision] = now_s
            elif isinstance(message, Receipt):
                for key in self._awaiting_recorder.keys() & message.revisions.items():
                    self.lags_s["recorder"].append(now_s - self._awaiting_recorder.pop(key))


def play(morning: SimulatedMorning, bus: Bus, probes: LagProbes, from_s: float, seconds: float, speed: float) -> int:
    """Publishes part of the morning at a speed, and returns how many messages it held. Speed 0 sends only probes."""
    queue = deque(_all_barns_messages(morning, from_s, from_s + seconds * speed))
    count = len(queue)
    began_s = time.monotonic()
    while (elapsed_s := time.monotonic() - began_s) < seconds or queue:
        while queue and queue[0][0] <= from_s + elapsed_s * speed:
            _, event = queue.popleft()
            bus.publish([event])
        probes.send_if_due(morning.began + timedelta(seconds=from_s + min(elapsed_s, seconds) * speed))
        probes.receive()
    while probes.any_pending and time.monotonic() - began_s < seconds + PROBE_TIMEOUT_S:
        probes.receive()
    return count


def _all_barns_messages(morning: SimulatedMorning, from_s: float, until_s: float) -> list[TimedEvent]:
    messages = []
    for number, barn in enumerate(morning.site.barns):
        for at_s, event in morning.messages:
            staggered_s = at_s + number * STAGGER_S
            if from_s <= staggered_s < until_s:
                messages.append((staggered_s, event._replace(barn=barn.id)))
    return sorted(messages, key=lambda message: message[0])


def print_processes(servers: BenchmarkServers, probes: LagProbes, cpu_s: dict[str, float], taken_s: float) -> None:
    for name, pid in servers.supervisor.pids.items():
        megabytes = psutil.Process(pid).memory_info().rss / 1e6
        line = f"  {name:10} {cpu_s[name] / taken_s:6.1%} of a core  {megabytes:4.0f} MB"
        if lags_s := probes.lags_s.get(name):
            line += f"  lag {median(lags_s) * 1e3:.0f} ms, worst {max(lags_s) * 1e3:.0f} ms"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--barns", type=int, default=20)
    parser.add_argument("--nests", type=int, default=150, help="in each barn")
    parser.add_argument("--hours", type=float, default=33, help="of the season, counted beforehand")
    parser.add_argument("--seconds", type=float, default=30, help="at each speed")
    parser.add_argument("--speeds", type=float, nargs="+", default=[0, 1, 5], help="0 is the baseline, 1 real time")
    args = parser.parse_args()
    from_s = args.barns * STAGGER_S  # by when every barn has begun
    morning = simulate_morning(args.barns, args.nests, args.hours, from_s + args.seconds * sum(args.speeds))
    with local_servers() as servers:
        start_services(servers, morning)
        with Bus(servers.urls["mqtt_url"], "barns", PROBE_TOPICS, announce=False) as bus:
            probes = LagProbes(bus, morning.site)
            play(morning, bus, probes, 0, from_s / WARM_UP_SPEED, WARM_UP_SPEED)
            lags_s = []
            for speed in args.speeds:
                probes.lags_s.clear()
                before_s = servers.cpu_s()
                began_s = time.monotonic()
                count = play(morning, bus, probes, from_s, args.seconds, speed)
                taken_s = time.monotonic() - began_s
                from_s += args.seconds * speed
                lags_s.append(median(probes.lags_s["counter"]) + median(probes.lags_s["recorder"]))
                print(f"{speed:g} x real time: {count / taken_s:,.0f} simulated messages a second,", end=" ")
                print(f"lag {lags_s[-1] / lags_s[0]:.1f} x the first line's")
                print_processes(servers, probes, servers.cpu_since_s(before_s), taken_s)


if __name__ == "__main__":
    main()
