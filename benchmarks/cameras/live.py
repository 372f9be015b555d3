"""Measures the live system on RTSP cameras: the CPU and memory of its processes, and how soon it shows an entry."""

import math
import statistics
import tempfile
import time
from collections import Counter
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
from benchmarks.cameras.streams import BenchmarkStream
from benchmarks.local_servers import api_client
from benchmarks.resource_usage import process_tree, tree_cpu_s
from trapnest.site import Camera, load_site
from trapnest_host.local_site import LocalSite
from trapnest_sim.checker import Pair, pair_up, read_visits
from trapnest_sim.live import Clip, LoopedBarn

WARM_UP_S = 40  # until each camera's packet buffer is full
FIRST_COUNTS_S = 2  # for each camera, until the strong network has counted each of its nests once
SETTLE_S = 20  # for the last visits to reach the record
ENTRY_TIMEOUT_S = 30  # an entry that is not shown by then is given this delay


@dataclass
class LiveMeasurement:
    """What one live run cost, and how right it was. The simulated cameras' own cost is left out."""

    cameras: int
    cpu_ms: dict[str, float] = field(default_factory=dict)
    """Each process's CPU time for each camera and second."""
    memory_mb: list[float] = field(default_factory=list)
    """The memory of all processes, once a minute."""
    delays_s: list[float] = field(default_factory=list)
    """The time from each entry until the API showed it."""
    pairs: list[Pair] = field(default_factory=list)

    @property
    def total_ms(self) -> float:
        return sum(self.cpu_ms.values())

    def __str__(self) -> str:
        by_process = ", ".join(f"{name} {ms:.2f}" for name, ms in Counter(self.cpu_ms).most_common())
        memory = " ".join(f"{mb:.0f}" for mb in self.memory_mb)
        faults = Counter(pair.fault for pair in self.pairs if pair.fault)
        right = len(self.pairs) - faults.total()
        worst_error_s = max((pair.error_s or 0 for pair in self.pairs), default=0)
        delays_s = self.delays_s or [math.nan]
        return (
            f"{self.cameras} cameras: {self.total_ms:.2f} CPU ms a camera-second ({by_process})\n"
            f"  MB each minute: {memory}\n"
            f"  {right} of {len(self.pairs)} visits right {dict(faults) or ''}, ends within {worst_error_s:.1f} s; "
            f"{len(self.delays_s)} entries shown after {statistics.median(delays_s):.1f} s, at most {max(delays_s):.1f}"
        )


@contextmanager
def looped_barn(streams: Sequence[BenchmarkStream], cameras: int, cache: Path) -> Iterator[LoopedBarn]:
    """Yields a running barn whose cameras loop these streams in turn."""
    clips = [Clip(stream.whole(cache), stream.spliced_script(), stream.duration_s) for stream in streams]
    with tempfile.TemporaryDirectory() as scratch, LoopedBarn(clips, cameras, Path(scratch)) as barn:
        yield barn


def measure_system(barn: LoopedBarn, seconds: float) -> LiveMeasurement:
    """Runs all the servers and services on the barn, and measures them for so many seconds after a warm-up."""
    result = LiveMeasurement(len(_cameras(barn)))
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalSite(barn.site_path, Path(scratch)) as farm,
        api_client(farm.api, farm.token, timeout_s=30) as api,
    ):
        time.sleep(max(WARM_UP_S, FIRST_COUNTS_S * result.cameras))
        began = datetime.now(UTC)
        before_s = tree_cpu_s(farm.supervisor.pids)
        shown: set[tuple[str, datetime]] = set()
        while (elapsed_s := (datetime.now(UTC) - began).total_seconds()) < seconds:
            farm.poll()
            if elapsed_s >= 60 * len(result.memory_mb):
                result.memory_mb.append(_memory_mb(farm.supervisor.pids))
            result.delays_s += _new_entry_delays_s(barn, api, began, shown)
        ended = datetime.now(UTC)
        for name, after_s in tree_cpu_s(farm.supervisor.pids).items():
            result.cpu_ms[name] = 1000 * (after_s - before_s[name]) / elapsed_s / result.cameras
        result.memory_mb.append(_memory_mb(farm.supervisor.pids))
        time.sleep(SETTLE_S)
        pairs = pair_up(barn.truth(barn.began), read_visits(api.get("visits.csv").text))
    result.pairs = [pair for pair in pairs if _lies_between(pair, began, ended)]
    return result


def peer_ms(barn: LoopedBarn, make: Callable[[Camera], peers.Peer], cameras: int, seconds: float) -> float:
    """Returns a peer's CPU ms for each second of stream that it got through, on the first few cameras."""

    def measure_camera(camera: Camera, peer: peers.Peer) -> float:
        with av.open(camera.source or "", options={"rtsp_transport": "tcp"}, timeout=30) as container:
            container.streams.video[0].thread_count = 1
            frames = (frame for frame in container.decode(video=0) if frame.pts is not None)
            first_frame_s = next(frames).time
            before_s = time.thread_time()
            for frame in frames:
                peer(barn.began.timestamp() + frame.time, frame)
                if frame.time - first_frame_s >= seconds:
                    break
            return 1000 * (time.thread_time() - before_s) / (frame.time - first_frame_s)

    watched = _cameras(barn)[:cameras]
    with ThreadPoolExecutor(cameras) as pool:
        return statistics.mean(pool.map(measure_camera, watched, [make(camera) for camera in watched]))


def _cameras(barn: LoopedBarn) -> list[Camera]:
    return load_site(barn.site_path).barns[0].cameras


def _lies_between(pair: Pair, began: datetime, ended: datetime) -> bool:
    visit = pair.true or pair.recorded
    if visit is None:
        return False
    return began < visit.start and (visit.end or visit.start) < ended


def _new_entry_delays_s(
    barn: LoopedBarn, api: httpx.Client, began: datetime, shown: set[tuple[str, datetime]]
) -> list[float]:
    """Returns the delay of each entry that the API shows for the first time, and adds those entries to `shown`.

    It asks only about entries that are due, so that the asking adds little to the CPU that is measured.
    """
    now = datetime.now(UTC)
    delays_s = []
    for visit in barn.truth(now - timedelta(seconds=1)):
        if visit.start <= began or (visit.nest, visit.start) in shown:
            continue
        since = (visit.start - timedelta(seconds=5)).isoformat()
        found = api.get("visits", params={"nest": visit.nest, "since": since}).json()["items"]
        if found or (now - visit.start).total_seconds() > ENTRY_TIMEOUT_S:
            shown.add((visit.nest, visit.start))
            delays_s.append((datetime.now(UTC) - visit.start).total_seconds())
    return delays_s


def _memory_mb(pids: Mapping[str, int]) -> float:
    """Returns the processes' proportional set size (PSS), in which pages that several share are counted once."""
    total = 0
    for pid in pids.values():
        for process in process_tree(pid):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
    return total / 1e6
