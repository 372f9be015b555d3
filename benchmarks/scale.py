"""20 barns and 3,000 nests at message level: the lag and CPU of the counter, the recorder and the broker.

One barn's simulated day is counted beforehand, and every barn goes on from that state through the same morning.
A probe camera in each barn goes down and up in turn, and its gap is timed to the counter's word and to the receipt.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import psutil
from redis import Redis

from benchmarks.spending import family_cpu_s
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Gap, Heartbeat, Receipt
from trapnest.site import Camera, Site
from trapnest.site.writing import document_of, site_text
from trapnest.topics import Event
from trapnest_counter.counter import BarnCounter
from trapnest_counter.store import StoredBarn
from trapnest_host import servers
from trapnest_host.access import url_for
from trapnest_host.presence import ServicePresence
from trapnest_host.services import service_process
from trapnest_host.supervisor import Supervisor
from trapnest_sim.flock import SCENARIOS, SimulatedSeason
from trapnest_sim.flock.season import MIDNIGHT

BIRDS_A_NEST = 5
HEARTBEAT_S = 30
PROBE_EVERY_S = 0.23  # no multiple of the counter's own rhythm
STAGGER_S = 1.3
PROBED = [topics.CAMERA_HEARTBEAT.topic("+", "probe"), topics.GAP.filter(), topics.RECEIPT.filter()]
Timed = tuple[float, Event]


class Morning(NamedTuple):
    site: Site
    state: bytes
    began: datetime
    messages: list[Timed]
    """One barn's, by seconds since it began."""


def morning(barns: int, nests: int, hours: float, seconds: float) -> Morning:
    days = int(hours // 24) + 1
    season = SimulatedSeason(replace(SCENARIOS["geese"], nests=nests, birds=BIRDS_A_NEST * nests, days=days, outages=0))
    barn, began = season.site.barns[0], MIDNIGHT + timedelta(hours=hours)
    counter, events = BarnCounter(barn, season.site, "ledger"), season.events()
    for event in takewhile(lambda event: _time(event) < began, events):
        counter.handle(event)
    messages, latest_s = [], 0.0
    for event in takewhile(lambda event: _time(event) < began + timedelta(seconds=seconds), events):
        messages.append((latest_s := max(latest_s, (_time(event) - began).total_seconds()), event))
    devices = [(topics.CAMERA_HEARTBEAT, c.id) for c in barn.cameras] + [
        (topics.READER_HEARTBEAT, n.id) for n in barn.nests
    ]
    for beat in range(int(seconds * len(devices) / HEARTBEAT_S)):
        (channel, device), at_s = devices[beat % len(devices)], beat * HEARTBEAT_S / len(devices)
        messages.append((at_s, Event(channel, barn.id, device, Heartbeat(time=began + timedelta(seconds=at_s)))))
    cameras = [*barn.cameras, Camera(id="probe")]
    copies = [barn.model_copy(update={"id": f"b{number:02d}", "cameras": cameras}) for number in range(barns)]
    return Morning(season.site.model_copy(update={"barns": copies}), counter.save(), began, messages)


@contextmanager
def running(day: Morning, folder: Path) -> Iterator[tuple[str, dict[str, psutil.Process]]]:
    makers = servers.broker, servers.state_redis, servers.postgres
    broker, redis, postgres = (make(folder / make.__name__, servers.Login()) for make in makers)
    (site_file := folder / "site.yaml").write_text(site_text(document_of(day.site)))
    with Supervisor(folder / "logs") as supervisor:
        supervisor.start(broker.process, redis.process, postgres.process)
        store = Redis.from_url(redis.url)
        for barn in day.site.barns:
            stored, transaction = StoredBarn(store, barn, day.site, "ledger"), store.pipeline()
            stored.counter = BarnCounter(
                barn, day.site, "ledger", day.state.replace(b'"sim"', b'"%b"' % barn.id.encode())
            )
            stored.snapshot(transaction)
            transaction.execute()
        settings = {"redis_url": redis.url, "postgres_url": postgres.url, "site": site_file}
        with ServicePresence(broker.url) as attendance:
            for name in ("recorder", "counter"):
                supervisor.start(service_process(name, settings | {"mqtt_url": url_for(broker.url, name)}))
                supervisor.wait_until(attendance.has(name), name)
        yield broker.url, {name: psutil.Process(pid) for name, pid in supervisor.pids.items()}


class Probes:
    def __init__(self, bus: Bus, site: Site) -> None:
        self._bus, self._barns = bus, [barn.id for barn in site.barns]
        self._count, self._due_s = 0, 0.0
        self._sent_s: dict[str, float] = {}
        self._counted_s: dict[tuple[str, int], float] = {}
        self.lags_s: dict[str, list[float]] = defaultdict(list)

    @property
    def out(self) -> bool:
        return bool(self._sent_s or self._counted_s)

    def send(self, moment: datetime) -> None:
        turn, number = divmod(self._count, len(self._barns))
        if time.monotonic() >= self._due_s and (barn := self._barns[number]) not in self._sent_s:
            beat = Heartbeat(time=moment + timedelta(milliseconds=self._count), ok=bool(turn % 2))
            self._count, self._due_s = self._count + 1, time.monotonic() + PROBE_EVERY_S
            self._sent_s[barn] = time.monotonic()
            self._bus.publish([Event(topics.CAMERA_HEARTBEAT, barn, "probe", beat)])

    def listen(self) -> None:
        for channel, barn, _, message in self._bus.receive(0.005):
            now_s = time.monotonic()
            if channel is topics.CAMERA_HEARTBEAT and barn in self._sent_s:
                self.lags_s["mosquitto"].append(now_s - self._sent_s[barn])
            elif isinstance(message, Gap) and message.device == "probe" and barn in self._sent_s:
                self.lags_s["counter"].append(now_s - self._sent_s.pop(barn))
                self._counted_s[message.id, message.revision] = now_s
            elif isinstance(message, Receipt):
                for key in self._counted_s.keys() & message.revisions.items():
                    self.lags_s["recorder"].append(now_s - self._counted_s.pop(key))


def play(day: Morning, bus: Bus, probes: Probes, from_s: float, seconds: float, speed: float) -> int:
    """At a speed of 0 only the probes are sent."""
    due = sorted(
        (
            (at_s + number * STAGGER_S, event._replace(barn=barn.id))
            for number, barn in enumerate(day.site.barns)
            for at_s, event in day.messages
            if from_s <= at_s + number * STAGGER_S < from_s + seconds * speed
        ),
        key=lambda timed: timed[0],
    )[::-1]
    count, began_s = len(due), time.monotonic()
    while (elapsed_s := time.monotonic() - began_s) < seconds or due:
        while due and due[-1][0] <= from_s + elapsed_s * speed:
            bus.publish([due.pop()[1]])
        probes.send(day.began + timedelta(seconds=from_s + min(elapsed_s, seconds) * speed))
        probes.listen()
    while probes.out and time.monotonic() - began_s < seconds + 120:
        probes.listen()
    return count


def _time(event: Event) -> Any:
    return vars(event.message)["time"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--barns", type=int, default=20)
    parser.add_argument("--nests", type=int, default=150, help="in each barn")
    parser.add_argument("--hours", type=float, default=33, help="of the season, counted beforehand")
    parser.add_argument("--seconds", type=float, default=30, help="at each speed")
    parser.add_argument("--speeds", type=float, nargs="+", default=[0, 1, 5], help="0 is the baseline, 1 real time")
    args = parser.parse_args()
    from_s = args.barns * STAGGER_S
    day = morning(args.barns, args.nests, args.hours, from_s + args.seconds * sum(args.speeds))
    with (
        tempfile.TemporaryDirectory() as scratch,
        running(day, Path(scratch)) as (url, processes),
        Bus(url, "barns", PROBED, announce=False) as bus,
    ):
        probes, baseline_s = Probes(bus, day.site), 0.0
        play(day, bus, probes, 0, from_s / 5, 5)  # until every barn has begun
        for speed in args.speeds:
            probes.lags_s.clear()
            before, began_s = {name: family_cpu_s(process.pid) for name, process in processes.items()}, time.monotonic()
            count = play(day, bus, probes, from_s, args.seconds, speed)
            taken_s, from_s = time.monotonic() - began_s, from_s + args.seconds * speed
            whole_s = median(probes.lags_s["counter"]) + median(probes.lags_s["recorder"])
            baseline_s = baseline_s or whole_s
            print(f"{speed:g} x real time: {count / taken_s:,.0f} simulated messages a second,", end=" ")
            print(f"lag {whole_s / baseline_s:.1f} x the first line's")
            for name, process in processes.items():
                lags_s, share = probes.lags_s.get(name), (family_cpu_s(process.pid) - before[name]) / taken_s
                lag = f"  lag {median(lags_s) * 1e3:.0f} ms, worst {max(lags_s) * 1e3:.0f} ms" if lags_s else ""
                print(
                    f"  {name:10} {share:6.1%} of a core  {process.memory_info().rss / 1e6:4.0f} MB{lag}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
