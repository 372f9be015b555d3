"""`trapnest analyze` on ten-minute files, start-up included, beside the peers and beside looking at every frame."""

import tempfile
import time
from collections import Counter as Tally
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import av
import yaml

from benchmarks.cameras import peers
from benchmarks.cameras.streams import PIECE_S, Stream
from benchmarks.spending import run_trapnest
from trapnest import topics
from trapnest.messages import Detections
from trapnest.site import Site, load_site
from trapnest.topics import Event
from trapnest.vision.model import Model
from trapnest.visit_table import VisitTable
from trapnest_counter.counter import Counter
from trapnest_sim.checker import pair_up, read_visits
from trapnest_sim.script import ScriptedVisit

START = datetime(2026, 3, 1, 5, tzinfo=UTC)


def measure(streams: Sequence[Stream], cache: Path, yolo26n: Path | None) -> None:
    print("\nanalyze, in CPU ms for each second of stream, and as a share of each peer's")
    print("| Stream | Ours | Floor | Frigate-style | On a sub-stream | Every frame | Visits as with every frame |")
    print("|---|---|---|---|---|---|---|")
    for stream in streams:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"| {' | '.join(_row(stream, cache, yolo26n, Path(scratch)))} |", flush=True)


def _row(stream: Stream, cache: Path, yolo26n: Path | None, scratch: Path) -> list[str]:
    site = _write_site(stream, scratch / "site.yaml")
    ours_ms = 1000 * _analyze(stream.whole(cache), scratch) / stream.duration_s
    counter, table = Counter(site), VisitTable()

    def count(detections: Detections) -> None:
        table.add(counter.handle(Event(topics.DETECTIONS, "north", "cam1", detections)))

    def cost(peer: peers.Peer, of: Stream = stream) -> str:
        theirs_ms = _peer_ms(peer, of, cache)
        return f"{ours_ms / theirs_ms:.1%} of {theirs_ms:.0f}"

    def frigate(of: Stream) -> str:
        eggs = sum(nest.eggs for nest in stream.script.nests)
        return cost(peers.at_five_a_second(peers.FrigateStyle(yolo26n, eggs)), of) if yolo26n else "not run"

    costs = [cost(peers.floor), frigate(stream), frigate(stream.sub_stream())]
    costs.append(cost(peers.EveryFrame(Model.load(quick=True), site.barns[0].cameras[0], count)))
    table.add(counter.finish())
    _analyze(stream.source(cache), scratch)
    return [str(stream), f"{ours_ms:.1f}", *costs, _agreement(table, (scratch / "out/visits.csv").read_text())]


def _write_site(stream: Stream, path: Path) -> Site:
    nests = [{"id": nest, "polygon": [list(corner) for corner in shape]} for nest, shape in stream.polygons.items()]
    barn = {"id": "north", "cameras": [{"id": "cam1", "nests": nests}]}
    path.write_text(yaml.safe_dump({"timezone": "UTC", "barns": [barn]}))
    return load_site(path)


def _analyze(video: Path, scratch: Path) -> float:
    """The whole command's CPU seconds."""
    options = ["--site", scratch / "site.yaml", "--out", scratch / "out", "--start", START.isoformat()]
    return run_trapnest("analyze", video, *options).cpu_s


def _peer_ms(peer: peers.Peer, stream: Stream, cache: Path) -> float:
    """Each piece is timed once, and counted as often as it comes. The peer's start-up is left out."""
    piece_s: dict[int, float] = dict.fromkeys(stream.order, 0)
    with av.open(stream.source(cache)) as container:
        container.streams.video[0].thread_count = 1
        last_s = time.thread_time()
        for frame in container.decode(video=0):
            peer(START.timestamp() + frame.time, frame)
            now_s = time.thread_time()
            piece_s[int(frame.time // PIECE_S)] += now_s - last_s
            last_s = now_s
    return 1000 * sum(piece_s[piece] * times for piece, times in Tally(stream.order).items()) / stream.duration_s


def _agreement(every_frame: VisitTable, visits_csv: str) -> str:
    reference = [
        ScriptedVisit(v.barn, v.nest, "", v.start, v.end or v.start, v.eggs or 0) for v in every_frame.visits()
    ]
    pairs = pair_up(reference, read_visits(visits_csv))
    same = sum(not pair.fault for pair in pairs)
    within = f", within {max(pair.error_s or 0 for pair in pairs):.1f} s" if pairs else ""
    return f"{same} of {len(pairs)}{within}"
