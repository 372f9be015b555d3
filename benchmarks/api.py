"""The API with a large record, beside a small one and beside reading the visits themselves.

python -m benchmarks.api [--birds N] [--days N] [--no-export]

Each bird makes two visits a day and lays every second day, so the defaults give 5 million visits. A new visit is
recorded between every ten requests, as in a barn that is at work.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from random import Random
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import httpx
import psutil
import yaml

from benchmarks.big_record import PER_BARN, fill, site_for, tag_of
from trapnest import store, topics
from trapnest.messages import Visit
from trapnest.store.schema import Connection
from trapnest.topics import Event
from trapnest_host import servers
from trapnest_host.ports import free_port
from trapnest_host.presence import ServicePresence
from trapnest_host.services import service_process
from trapnest_host.supervisor import Supervisor
from trapnest_recorder.writes import write

TOKEN = "a-token-for-this-benchmark"
TARGET_MS = 200
SMALL = 100, 50
ROUNDS = 12
REQUESTS = (
    *("visits", "visits?tag={tag}", "visits?barn={barn}&nest={nest}", "visits?barn={barn}", "visits?review=true"),
    *("visits?since={day}&until={day}", "visits?basis=inferred", "eggs", "eggs?tag={tag}", "eggs?until={day}"),
    *("birds", "birds?since={day}", "birds?barn={barn}", "birds?basis=inferred", "nests?barn={barn}", "gaps"),
    *("flock/census", "flock/birds", "flock/birds?search={digits}", "flock/birds?pen={pen}", "flock/birds/{tag}"),
    *("flock/unknown-bands", "records/birds/{tag}", "records/flock", "records/nests", "records/ranking"),
    *("records/ranking?trait=laying_rate&line=L1&offset=50", "records/families", "records/families?by=pair"),
    *("hatching/eggs", "hatching/settings", "hatching/matings", "alerts?open=true"),
    *("barns/{barn}/live", "barns/{barn}/round", "barns/{barn}/round/{nest}", "waiting", "review", "collected-eggs"),
    *("review/{visit}", "review?barn={barn}", "corrections"),
)
PLAIN_RANKING = "SELECT tag, sum(eggs) FROM visits WHERE NOT retracted GROUP BY tag ORDER BY 2 DESC LIMIT 100"


@dataclass
class Farm:
    birds: int
    days: int
    record: Connection
    api: httpx.Client
    process: psutil.Process


@contextmanager
def farm_of(birds: int, days: int) -> Iterator[Farm]:
    with TemporaryDirectory() as scratch, Supervisor((folder := Path(scratch)) / "logs") as supervisor:
        postgres, broker = (
            make(folder / make.__name__, servers.Login()) for make in (servers.postgres, servers.broker)
        )
        supervisor.start(postgres.process, broker.process)
        (site := folder / "site.yaml").write_text(yaml.safe_dump(site_for(birds)))
        with store.connect(postgres.url) as record:
            store.migrate(record)
            began_s = time.monotonic()
            fill(record, birds, days)
            filled_s, port = time.monotonic(), free_port()
            settings = {"postgres_url": postgres.url, "mqtt_url": broker.url, "site": site, "data": folder / "api"}
            with ServicePresence(broker.url) as attendance:
                supervisor.start(
                    service_process("api", settings | {"token": TOKEN, "site_key": TOKEN, "api_port": port})
                )
                supervisor.wait_until(attendance.has("api"), "api")
            while _one(record, "SELECT EXISTS (SELECT FROM stale) OR NOT EXISTS (SELECT FROM summary_basis)"):
                time.sleep(0.5)
            summed_s = time.monotonic() - filled_s
            record.execute("VACUUM ANALYZE stale, traits, nest_use, laying_days, watched_days, incubations")
            print(f"{birds:,} birds: made in {filled_s - began_s:.0f} s, summarised in {summed_s:.0f} s", flush=True)
            login = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1/", headers=login, timeout=600) as api:
                yield Farm(birds, days, record, api, psutil.Process(supervisor.pids["api"]))


def _one(record: Connection, query: str) -> object:
    return record.execute(query.encode()).fetchall()[0][0]


def timings_ms(farm: Farm) -> dict[str, list[float]]:
    random, times_ms = Random(1), {request: list[float]() for request in REQUESTS}
    for number, request in enumerate(random.sample(REQUESTS * ROUNDS, len(REQUESTS) * ROUNDS)):
        bird, now = random.randrange(farm.birds), datetime.now(UTC)
        place = {"tag": tag_of(bird), "barn": f"b{bird // PER_BARN}", "nest": f"n{bird % PER_BARN // 5}"}
        day: date = now.date() - timedelta(random.randrange(1, farm.days))
        if number % 10 == 0:
            known = {"eggs": 1, "basis": "seen", "confidence": 1, "review": False, "start": now, "end": now}
            visit = Visit.model_validate({"id": f"new-{number}", "revision": 1, **place, **known})
            write(farm.record, [Event(topics.VISIT, visit.barn, visit.nest, visit)])
        latest = _one(farm.record, f"SELECT id FROM visits WHERE tag = '{tag_of(bird)}' AND NOT retracted LIMIT 1")
        path = request.format(**place, visit=latest, day=day, digits=place["tag"][-4:], pen=f"P{bird // 10}")
        began_s = time.perf_counter()
        farm.api.get(path).raise_for_status()
        times_ms[request].append(1000 * (time.perf_counter() - began_s))
    return times_ms


def export(farm: Farm, path: str) -> None:
    before = peak = farm.process.memory_info().rss
    began_s, cpu_s, size = time.monotonic(), sum(farm.process.cpu_times()[:2]), 0
    with farm.api.stream("GET", path) as response:
        first_s = time.monotonic() - began_s
        for chunk in response.raise_for_status().iter_bytes(1 << 20):
            size, peak = size + len(chunk), max(peak, farm.process.memory_info().rss)
    cpu_s = sum(farm.process.cpu_times()[:2]) - cpu_s
    print(
        f"{farm.birds:,} birds, {path}: {size / 1e6:,.0f} MB, begun in {first_s:.2f} s, {cpu_s:.0f} s of API CPU. "
        f"Its memory grew by {(peak - before) / 1e6:.0f} MB, to {peak / before:.2f} times what it was",
        flush=True,
    )


def report(small: dict[str, list[float]], large: dict[str, list[float]], plain_ms: float) -> None:
    print(f"{'median of':52} {'small':>8} {'large':>8} {'ratio':>6} {'slowest':>8}")
    for request in REQUESTS:
        few, many = median(small[request]), median(large[request])
        print(f"{request:52} {few:5.0f} ms {many:5.0f} ms {many / few:6.1f} {max(large[request]):5.0f} ms")
    every = [time_ms for times_ms in large.values() for time_ms in times_ms]
    p95_ms, within = quantiles(every, n=20)[-1], sum(time_ms < TARGET_MS for time_ms in every) / len(every)
    print(f"Large: {within:.1%} of {len(every)} requests took under {TARGET_MS} ms, and 95% under {p95_ms:.0f} ms.")
    ranking_ms = median(large["records/ranking"])
    print(
        f"The ranking took {ranking_ms / plain_ms:.3f} of the {plain_ms:.0f} ms that Postgres needs to sum the visits."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.api", description=__doc__)
    parser.add_argument("--birds", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=250)
    parser.add_argument("--no-export", action="store_true")
    args = parser.parse_args()
    with farm_of(*SMALL) as farm:
        small = timings_ms(farm)
    with farm_of(args.birds, args.days) as farm:
        large, began_s = timings_ms(farm), time.perf_counter()
        farm.record.execute(PLAIN_RANKING)
        report(small, large, 1000 * (time.perf_counter() - began_s))
        for path in () if args.no_export else ("exports/traits.xlsx", "exports/visits.xlsx", "visits.csv"):
            export(farm, path)


if __name__ == "__main__":
    main()
