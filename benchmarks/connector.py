"""Times the drain of a backlog to a webhook, beside a loop that only posts, and measures the idle connector."""

import re
import socket
import threading
import time
from argparse import ArgumentParser
from http.client import HTTPConnection
from typing import BinaryIO

import psutil
from psycopg import Connection
from psycopg.types.json import Json

from benchmarks.local_servers import BenchmarkServers, local_servers
from trapnest import store

IDLE_S = 20
BARE_POSTS = 10_000
_VISITS = """INSERT INTO visits SELECT 'v' || n, 1, false, 'north', 'n' || n %% 100, (156000000000000 + n %% 500)::text,
    now() - n * interval '1 min', now() - n * interval '1 min' + interval '30 min', n %% 2, 'seen', 0.99, false,
    ARRAY['She sat for 30 minutes; a laying visit usually takes 50 minutes.'], '{}' FROM generate_series(1, %s) n"""


class MinimalReceiver:
    """A webhook's receiver that does as little as it can, so that the sender is what is measured."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self.message_ids: set[bytes] = set()
        self.last_body = b""
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            sender, _ = self._listener.accept()
            with sender, sender.makefile("rb") as stream:
                while headers := _read_headers(stream):
                    length = int(re.findall(rb"Content-Length: (\d+)", headers)[0])
                    self.last_body = stream.read(length)
                    self.message_ids.update(re.findall(rb"msg_[0-9a-f]{32}", headers))
                    sender.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")


def _read_headers(stream: BinaryIO) -> bytes:
    """Returns a request's lines up to the empty one, run together. It is empty when the sender has closed."""
    lines = []
    while line := stream.readline().strip(b"\r\n"):
        lines.append(line)
    return b"".join(lines)


def bare_post_s(receiver: MinimalReceiver) -> float:
    """Returns the time of one POST of the last body, by the standard library on one connection."""
    connection = HTTPConnection("127.0.0.1", receiver.port)
    body = receiver.last_body
    began_s = time.monotonic()
    for _ in range(BARE_POSTS):
        connection.request("POST", "/", body)
        connection.getresponse().read()
    return (time.monotonic() - began_s) / BARE_POSTS


def idle_share(servers: BenchmarkServers) -> float:
    """Returns the share of a core that the connector uses while nothing happens."""
    before_s = servers.cpu_s()
    time.sleep(IDLE_S)
    return servers.cpu_since_s(before_s)["connector"] / IDLE_S


def store_site(record: Connection, version: int, webhooks: list[dict[str, str]]) -> None:
    document = {"timezone": "UTC", "barns": [{"id": "north"}], "webhooks": webhooks}
    record.execute("INSERT INTO site_versions (version, site) VALUES (%s, %s)", [version, Json(document)])


def measure_drain_s(servers: BenchmarkServers, receiver: MinimalReceiver, events: int) -> float:
    """Records a backlog, adds a webhook to the site, and returns how long the connector takes to deliver it all."""
    webhook = {"url": f"http://127.0.0.1:{receiver.port}/", "secret": "whsec_" + "A" * 32}
    with store.connect(servers.urls["postgres_url"]) as record:
        record.execute(_VISITS, [events])
        before_s = servers.cpu_s()
        began_s = time.monotonic()
        store_site(record, 2, [webhook])
        while len(receiver.message_ids) < events:
            time.sleep(0.1)
        took_s = time.monotonic() - began_s
        cpu_s = servers.cpu_since_s(before_s)
    print(f"{events:,} events drained in {took_s:.1f} s: {events / took_s:,.0f} a second")
    print(f"CPU: the connector {cpu_s['connector']:.1f} s, Postgres {cpu_s['postgres']:.1f} s", flush=True)
    return took_s


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    events = parser.parse_args().events
    receiver = MinimalReceiver()
    with local_servers() as servers:
        with store.connect(servers.urls["postgres_url"]) as record:
            store.migrate(record)
            store_site(record, 1, [])  # the connector does not start work until there is a site
        servers.start("connector")
        print(f"With no destination: {idle_share(servers):.2%} of a core", flush=True)
        took_s = measure_drain_s(servers, receiver, events)
        time.sleep(1)
        share = idle_share(servers)
        megabytes = psutil.Process(servers.supervisor.pids["connector"]).memory_info().rss / 1e6
        print(f"Idle with a webhook: {share:.2%} of a core, {megabytes:.0f} MB")
    bare_s = bare_post_s(receiver) * events
    print(f"A loop that only posts would take {bare_s:.1f} s. Ratio {took_s / bare_s:.2f}")


if __name__ == "__main__":
    main()
