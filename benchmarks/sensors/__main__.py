"""Measures readings recorded a second, from `mosquitto_pub` to Postgres, beside a subscriber that only counts them."""

import subprocess
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from benchmarks.local_servers import BenchmarkServers, local_servers
from trapnest import store, topics
from trapnest.bus import Bus
from trapnest.store.schema import Connection
from trapnest_host.programs import program

SENSORS = 20
TIMEOUT_S = 600
POLL_S = 0.1


def time_publishing_s(servers: BenchmarkServers, per_sensor: int, count_arrived: Callable[[], int]) -> float:
    """Publishes messages of one value and no time, at QoS 1. Returns how long all took to arrive."""
    payloads = servers.folder / "lines"
    payloads.write_text("".join(f'{{"temperature": {number / 100}}}\n' for number in range(per_sensor)))
    broker = urlsplit(servers.urls["mqtt_url"])
    login = ["-h", "127.0.0.1", "-p", str(broker.port), "-u", str(broker.username), "-P", str(broker.password)]
    began_s = time.monotonic()
    publishers = []
    for number in range(SENSORS):
        options = [*login, "-q", "1", "-t", topics.SENSOR.topic("north", f"s{number}"), "-l"]
        with payloads.open() as file:
            publishers.append(subprocess.Popen([program("mosquitto_pub"), *options], stdin=file))
    total = SENSORS * per_sensor
    while (arrived := count_arrived()) < total:
        if time.monotonic() - began_s > TIMEOUT_S:
            raise SystemExit(f"Only {arrived} of {total} arrived")
    took_s = time.monotonic() - began_s
    for publisher in publishers:
        publisher.wait()
    return took_s


def count_recorded(record: Connection) -> int:
    time.sleep(POLL_S)
    return sum(count for (count,) in record.execute("SELECT readings FROM reading_quarters"))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--readings", type=int, default=50_000)
    per_sensor = parser.parse_args().readings // SENSORS
    total = per_sensor * SENSORS
    with local_servers() as servers:
        with Bus(servers.urls["mqtt_url"], "counting", [topics.SENSOR.filter()]) as bus:
            bare_s = time_publishing_s(servers, per_sensor, lambda: bus.received + len(bus.receive_raw(POLL_S)))
        site_file = servers.folder / "site.yaml"
        site_file.write_text("{timezone: UTC, barns: [{id: north}]}")
        servers.start("recorder")
        servers.start("rfid", site=site_file)
        with store.connect(servers.urls["postgres_url"]) as record:
            before_s = servers.cpu_s()
            took_s = time_publishing_s(servers, per_sensor, partial(count_recorded, record))
            cpu_s = servers.cpu_since_s(before_s)
    print(f"{total:,} readings from {SENSORS} sensors: {total / took_s:,.0f} recorded a second")
    print(f"A subscriber that only counts them: {total / bare_s:,.0f} a second. Ratio {bare_s / took_s:.2f}")
    print(f"{total / sum(cpu_s.values()):,.0f} a CPU second. Microseconds each:", end=" ")
    print(", ".join(f"{name} {1e6 * used_s / total:.0f}" for name, used_s in cpu_s.items() if name != "redis"))


if __name__ == "__main__":
    main()
