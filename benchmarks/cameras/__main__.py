"""Runs the camera benchmarks: on files, live, and the peers on the same live streams."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2

from benchmarks.cameras import files, live, peers
from benchmarks.cameras.streams import BUSY, QUIET, REAL_STILLS, STREAMS
from benchmarks.yolo26n import export_yolo26n
from trapnest.site import Camera
from trapnest.vision.model import Model
from trapnest_sim.live import LoopedBarn

LAYING_DAY = (BUSY, QUIET)
"""Every second camera is busy: two visits for each nest in an hour, several times a real day's mean."""
PEER_CAMERAS = 8
SLOW_PEER_CAMERAS = 2  # for the peers that run a network on every sampled frame


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench cameras")
    parser.add_argument("--only", choices=("files", "live"))
    parser.add_argument("--cameras", type=int, nargs="+", default=[4, 32], help="a live run for each number")
    parser.add_argument("--minutes", type=float, default=10, help="of each live run; the streams repeat after 10")
    parser.add_argument("--peer-seconds", type=float, default=120, help="of each live peer; 0 leaves them out")
    parser.add_argument("--ultralytics", type=Path, help="from: pip install --target FOLDER ultralytics supervision")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir(), "trapnest-streams"),
        help="for about 1.1 GB of streams",
    )
    args = parser.parse_args()
    cv2.setNumThreads(0)
    args.cache.mkdir(parents=True, exist_ok=True)
    yolo26n = None
    if args.ultralytics:
        yolo26n = export_yolo26n(args.cache / "yolo26n.onnx", args.ultralytics)
    if args.only != "live":
        available = [stream for stream in STREAMS if REAL_STILLS.is_dir() or not stream.real]
        files.measure(available, args.cache, yolo26n)
    if args.only != "files":
        ours = _measure_live(args)
        if args.peer_seconds:
            _measure_live_peers(args, yolo26n, ours)


def _measure_live(args: argparse.Namespace) -> live.LiveMeasurement:
    """Measures the live system with each number of cameras, and returns the last measurement."""
    print(f"\nLive over RTSP, half the cameras on each of: {'; '.join(map(str, LAYING_DAY))}")
    measurements = []
    for cameras in args.cameras:
        with live.looped_barn(LAYING_DAY, cameras, args.cache) as barn:
            measurements.append(live.measure_system(barn, 60 * args.minutes))
            print(measurements[-1], flush=True)
    first = measurements[0]
    last = measurements[-1]
    if added := last.cameras - first.cameras:
        added_ms = (last.total_ms * last.cameras - first.total_ms * first.cameras) / added
        added_mb = (last.memory_mb[-1] - first.memory_mb[-1]) / added
        print(f"Each added camera: {added_ms:.2f} CPU ms a second, {added_mb:.1f} MB")
    return last


def _measure_live_peers(args: argparse.Namespace, yolo26n: Path | None, ours: live.LiveMeasurement) -> None:
    def compare(
        barn: LoopedBarn, name: str, make: Callable[[Camera], peers.Peer], cameras: int, seconds: float
    ) -> None:
        theirs_ms = live.peer_ms(barn, make, cameras, seconds)
        print(f"{name}, on {cameras} cameras: {theirs_ms:.0f} ms; ours is {ours.total_ms / theirs_ms:.1%}", flush=True)

    seconds = args.peer_seconds
    with live.looped_barn(LAYING_DAY, PEER_CAMERAS, args.cache) as barn:
        compare(barn, "Floor", lambda _: peers.decode_only, PEER_CAMERAS, seconds / 2)
        compare(barn, "Every frame", _every_frame_peer, SLOW_PEER_CAMERAS, seconds / 4)
        if yolo26n is None:
            return
        ultralytics = partial(_ultralytics_peer, args.ultralytics)
        frigate = partial(_frigate_peer, yolo26n)
        compare(barn, "Ultralytics with supervision", ultralytics, SLOW_PEER_CAMERAS, seconds / 4)
        compare(barn, "Frigate-style", frigate, PEER_CAMERAS, seconds)
    with live.looped_barn([stream.sub_stream() for stream in LAYING_DAY], PEER_CAMERAS, args.cache) as barn:
        compare(barn, "Frigate-style on a sub-stream", frigate, PEER_CAMERAS, seconds)


def _every_frame_peer(camera: Camera) -> peers.Peer:
    return peers.EveryFrame(Model.load(quick=True), camera)


def _frigate_peer(yolo26n: Path, _camera: Camera) -> peers.Peer:
    return peers.at_five_a_second(peers.FrigateStyle(yolo26n, BUSY.eggs_at_start))


def _ultralytics_peer(installed: Path, camera: Camera) -> peers.Peer:
    return peers.at_five_a_second(peers.UltralyticsWithZones(installed, camera, BUSY.encoding.size))


main()
