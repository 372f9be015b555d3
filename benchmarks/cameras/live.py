"""The live system on RTSP cameras: the CPU and memory of every process but the fake cameras, and how soon it knows."""

import statistics
import tempfile
import time
from collections import Counter as Tally
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import httpx
import psutil

from benchmarks.cameras import peers
from benchmarks.cameras.streams import Stream
from benchmarks.spending import family, family_cpu_s
from trapnest.site import Camera, load_site
from trapnest_host.local_site import LocalSite
from trapnest_sim.checker import Pair, pair_up, read_visits
from trapnest_sim.live import Clip, LoopedBarn

WARM_UP_S = 40  # until each camera's tape is full
FIRST_COUNTS_S = 2  # for each camera, until the strong network has counted each of its nests once
SETTLE_S = 20
EXPECT_WITHIN_S = 30


@dataclass
class Outcome:
    cameras: int
    cpu_ms: dict[str, float] = field(default_factory=dict)
    """For each camera and second, by process."""
    memory_mb: list[float] = field(default_factory=list)
    """Once a minute."""
    delays_s: list[float] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)

    @property
    def total_ms(self) -> float:
        return sum(self.cpu_ms.values())

    def __str__(self) -> str:
        parts = ", ".join(f"{name} {ms:.2f}" for name, ms in Tally(self.cpu_ms).most_common())
        delays, faults = self.delays_s or [float("nan")], [pair.fault for pair in self.pairs if pair.fault]
        return (
            f"{self.cameras} cameras: {self.total_ms:.2f} CPU ms a camera-second ({parts})\n"
            f"  MB each minute: {' '.join(f'{mb:.0f}' for mb in self.memory_mb)}\n"
            f"  {len(self.pairs) - len(faults)} of {len(self.pairs)} visits right {dict(Tally(faults)) or ''}, "
            f"ends within {max((pair.error_s or 0 for pair in self.pairs), default=0):.1f} s; "
            f"{len(self.delays_s)} entries shown after {statistics.median(delays):.1f} s, at most {max(delays):.1f}"
        )


@contextmanager
def barn_of(streams: Sequence[Stream], cameras: int, cache: Path) -> Iterator[LoopedBarn]:
    clips = [Clip(stream.whole(cache), stream.spliced_script(), stream.duration_s) for stream in streams]
    with tempfile.TemporaryDirectory() as scratch, LoopedBarn(clips, cameras, Path(scratch)) as barn:
        yield barn


def ours(barn: LoopedBarn, seconds: float) -> Outcome:
    outcome = Outcome(len(_cameras(barn)))
    with tempfile.TemporaryDirectory() as scratch, LocalSite(barn.site_path, Path(scratch)) as farm:
        login = {"Authorization": f"Bearer {farm.token}"}
        api = httpx.Client(base_url=f"{farm.api}/api/v1", headers=login, trust_env=False, timeout=30)
        time.sleep(max(WARM_UP_S, FIRST_COUNTS_S * outcome.cameras))
        began, before_s = datetime.now(UTC), _cpu_s(farm.supervisor.pids)
        shown: set[tuple[str, datetime]] = set()
        while (elapsed_s := (datetime.now(UTC) - began).total_seconds()) < seconds:
            farm.tend()
            if elapsed_s >= 60 * len(outcome.memory_mb):
                outcome.memory_mb.append(_memory_mb(farm.supervisor.pids))
            outcome.delays_s += _newly_shown(barn, api, began, shown)
        ended, after_s = datetime.now(UTC), _cpu_s(farm.supervisor.pids)
        outcome.cpu_ms = {
            name: 1000 * (after_s[name] - before_s[name]) / elapsed_s / outcome.cameras for name in after_s
        }
        outcome.memory_mb.append(_memory_mb(farm.supervisor.pids))
        time.sleep(SETTLE_S)
        pairs = pair_up(barn.truth(barn.began), read_visits(api.get("visits.csv").text))
    outcome.pairs = [
        pair for pair in pairs if (v := pair.true or pair.recorded) and began < v.start and (v.end or v.start) < ended
    ]
    return outcome


def peer_ms(barn: LoopedBarn, make: Callable[[Camera], peers.Peer], cameras: int, seconds: float) -> float:
    """CPU ms for each second of stream that the peer got through, on the first few cameras."""

    def watch(camera: Camera, peer: peers.Peer) -> float:
        with av.open(camera.source or "", options={"rtsp_transport": "tcp"}, timeout=30) as container:
            container.streams.video[0].thread_count = 1
            frames = (frame for frame in container.decode(video=0) if frame.pts is not None)
            first_s, began_s = next(frames).time, time.thread_time()
            for frame in frames:
                peer(barn.began.timestamp() + frame.time, frame)
                if frame.time - first_s >= seconds:
                    break
            return 1000 * (time.thread_time() - began_s) / (frame.time - first_s)

    watched = _cameras(barn)[:cameras]
    with ThreadPoolExecutor(cameras) as pool:
        return statistics.mean(pool.map(watch, watched, [make(camera) for camera in watched]))


def _cameras(barn: LoopedBarn) -> list[Camera]:
    return load_site(barn.site_path).barns[0].cameras


def _newly_shown(barn: LoopedBarn, api: httpx.Client, began: datetime, shown: set[tuple[str, datetime]]) -> list[float]:
    """Asks the API only about entries that are due, so that the asking adds little to the CPU that is measured."""
    now, delays_s = datetime.now(UTC), []
    for visit in barn.truth(now - timedelta(seconds=1)):
        if visit.start > began and (visit.nest, visit.start) not in shown:
            since = (visit.start - timedelta(seconds=5)).isoformat()
            found = api.get("visits", params={"nest": visit.nest, "since": since}).json()["items"]
            if found or (now - visit.start).total_seconds() > EXPECT_WITHIN_S:
                shown.add((visit.nest, visit.start))
                delays_s.append((datetime.now(UTC) - visit.start).total_seconds())
    return delays_s


def _cpu_s(pids: Mapping[str, int]) -> dict[str, float]:
    return {name: family_cpu_s(pid) for name, pid in pids.items()}


def _memory_mb(pids: Mapping[str, int]) -> float:
    """Pages that several processes share are counted once."""
    total = 0
    for process in (process for pid in pids.values() for process in family(pid)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6
